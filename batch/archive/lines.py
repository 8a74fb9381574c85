"""Lines: runs with the same settings. One line is the default, which is shown where none is named."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

import polars as pl

from loadkin.meters.store import Store
from loadkin.meters.store.schemas.runs import LINES, RUNS

# A line has been given up when the readings of its last run end this long before those of another line.
_GIVEN_UP_DAYS = 7
_LONGEST_WORDS = 40
_WORDING = {
    "horizon_days": "{} days",
    "issue_time": "at {}",
    "data_delay": "delay {}",
    "grouping": "{}",
    "min_size": "at least {} meters",
    "quantiles": "quantiles {}",
    "training_days": "training {} days",
    "location": "location {}",
    "extra_holidays": "holidays {}",
    "experts": "with {}",
}


@dataclass(frozen=True)
class Recipe:
    """How a run is made."""

    settings: Mapping[str, Any]
    """`model`, and whatever else differs from the defaults, as JSON holds it."""
    name: str | None = None
    """The user's name for the line."""

    def line(self, store: Store, *, intraday: bool = False) -> str:
        """The user's name, or else the default line if that has these settings, or else one that says them.

        Intraday updates are a line of their own, named after the day-ahead one.
        """
        line = self.name or self._default_with_these_settings(store) or self._in_words()
        return intraday_line(line) if intraday else line

    def _default_with_these_settings(self, store: Store) -> str | None:
        if (line := default_line(store)) is None:
            return None
        of_line = (pl.col("line") == line) & ~pl.col("intraday")
        newest = store.table(RUNS).read(of_line, ["run", "settings"]).sort("run").tail(1)
        return line if len(newest) and json.loads(newest["settings"][0]) == self.settings else None

    def _in_words(self) -> str:
        parts = [self.settings["model"]]
        for name, wording in _WORDING.items():
            if (value := self.settings.get(name)) is not None:
                words = " ".join(map(str, value)) if isinstance(value, list) else str(value)
                if len(words) > _LONGEST_WORDS:
                    words = blake2b(words.encode(), digest_size=4).hexdigest()
                parts.append(wording.format(words))
        return ", ".join(parts)


def intraday_line(line: str) -> str:
    return f"{line}, intraday"


def line_names(store: Store) -> list[str]:
    """In the order of their first runs."""
    return (
        store.table(RUNS)
        .read(columns=["run", "line"])
        .sort("run")["line"]
        .unique(maintain_order=True)
        .to_list()
    )


def choose_default_line(store: Store, line: str) -> None:
    if _chosen(store, None) != line:
        store.table(LINES).append(pl.DataFrame({"chosen_at": [datetime.now(UTC)], "line": [line]}))


def default_line(store: Store, as_of: datetime | None = None) -> str | None:
    """The line that the service, or the user, chose last.

    Until then it is the oldest line still in use, so that a trial does not displace it. A line of other
    models or of a file's groups comes after the rest, and so does one day's try of some other option.
    """
    if chosen := _chosen(store, as_of):
        return chosen
    made = None if as_of is None else pl.col("made_at") <= as_of
    runs = store.table(RUNS).read(made, ["run", "line", "day", "data_until", "intraday", "settings"])
    lines = runs.group_by("line").agg(
        pl.min("run"), pl.max("data_until"), pl.first("intraday", "settings"), days=pl.n_unique("day")
    )
    line, data_until = pl.col("line"), pl.col("data_until")
    setting = pl.col("settings").str.json_path_match
    trial = (
        (setting("$.model") != "auto")
        | setting("$.experts").is_not_null()
        | setting("$.grouping").str.starts_with("groups ")
        # A run from format 1 says so in its kind.
        | setting("$.kind").str.ends_with(", own groups")
    )
    ranked = lines.sort(
        "intraday",
        trial.fill_null(False),
        data_until.max() - data_until > pl.duration(days=_GIVEN_UP_DAYS),
        (line != "auto") & (pl.col("days") == 1),
        "run",
    )
    return ranked["line"][0] if len(ranked) else None


def _chosen(store: Store, as_of: datetime | None) -> str | None:
    choices = store.table(LINES).read(None if as_of is None else pl.col("chosen_at") <= as_of)
    return choices.sort("chosen_at")["line"][-1] if len(choices) else None
