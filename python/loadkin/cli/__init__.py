"""The `loadkin` command. Each subcommand imports its work only when it runs."""

import logging
import os
import sys
from io import TextIOWrapper

from cyclopts import App, Group
from cyclopts.config import Env

from loadkin.cli.lean import lean
from loadkin.errors import LoadkinError

# By task, each command's function and summary.
_TASKS = {
    "First result": {
        "demo": ("demo:demo", "Simulate households, stream them, cluster and forecast."),
        "run": ("run:run", "Go from meter files to clusters, a forecast and a report."),
        "simulate": ("simulate:simulate", "Make a realistic population of households."),
    },
    "Fill a store": {
        "init": ("store:init", "Make a store."),
        "import": ("importing:import_", "Add readings from files and account for every row."),
        "weather": ("weather:weather", "Add weather, observed or forecast."),
        "inputs": ("weather:inputs", "Add other series that are known ahead, such as prices."),
        "meters": ("meters:meters", "Add to the register of meters: who is on supply, and where."),
    },
    "Forecast": {
        "forecast": ("forecast:forecast", "Forecast a day, and keep the run."),
        "forecasts": ("forecasts:forecasts", "List forecast runs, or give one of them."),
        "backtest": ("backtest:backtest", "Forecast past days and score the result."),
        "exclude": ("exclusions:exclude", "Keep a period out of what is learnt and scored."),
        "include": ("exclusions:include", "Overrule screening or an exclusion."),
    },
    "Know the households": {
        "cluster": ("cluster:cluster", "Recluster the active meters."),
        "profiles": ("profiles:profiles", "Segment households by daily shape, and validate the segments."),
    },
    "Run live": {
        "serve": ("serve:serve", "Run the live service."),
        "dashboard": ("dashboard:dashboard", "Show a store's dashboard without taking readings."),
        "replay": ("replay:replay", "Stream files in time order to agents, a broker or a service."),
    },
    "Look after a store": {
        "configure": ("store:configure", "Show a store's settings, or change them."),
        "export": ("store:export", "Write out the stored readings or weather."),
        "imports": ("upkeep:imports", "List the imports."),
        "undo": ("upkeep:undo", "Take back an import, or the live messages of a span."),
        "forget": ("upkeep:forget", "Erase households from a store."),
        "verify": ("upkeep:verify", "Check a store's files and logs, and repair them."),
        "backup": ("upkeep:backup", "Copy a store, also while it is in use."),
        "compact": ("store:compact", "Merge a store's small files and delete replaced ones."),
    },
}


def _version() -> str:
    from importlib.metadata import version

    return version("loadkin")


app = App(
    name="loadkin",
    help="Smart-meter readings in, household clusters and day-ahead load forecasts out.",
    help_format="plaintext",
    version=_version,
    config=Env("LOADKIN_", command=False),
    result_action="return_value",
)
for _task, _commands in _TASKS.items():
    _group = Group.create_ordered(_task)
    for _place, (_name, (_target, _summary)) in enumerate(_commands.items()):
        app.command(f"loadkin.cli.{_target}", name=_name, help=_summary, group=_group, sort_key=_place)


def main() -> None:
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    logging.getLogger("loadkin").setLevel(logging.INFO)
    if isinstance(sys.stdout, TextIOWrapper):
        # The account of work that is done must not fail on a name that the terminal cannot show.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with lean():
            app(sys.argv[1:])
    except BrokenPipeError:
        # The reader has gone, as after `| head`; Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (LoadkinError, OSError) as error:
        about_file = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        sys.exit(f"error: {about_file or error}")
