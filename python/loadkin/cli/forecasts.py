"""`loadkin forecasts`."""

from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.forecast import MarketOptions, MoreFiles, MoreFilesOptions
from loadkin.cli.options import OutOption, StoreOption
from loadkin.errors import SettingError
from loadkin.settings.market import MarketSettings


def forecasts(
    *,
    store: StoreOption,
    out: OutOption = None,
    day: Annotated[
        str | None, Parameter(help="Only the runs that start on this day: a date, today or tomorrow.")
    ] = None,
    line: Annotated[str | None, Parameter(help="Only the runs of this line.")] = None,
    as_of: Annotated[
        str | None,
        Parameter(help="Only the run that was current at this time, such as 2024-03-14T10:00:00Z."),
    ] = None,
    run: Annotated[int | None, Parameter(help="Give this run's rows, in the columns of `forecast`.")] = None,
    scores: Annotated[
        bool, Parameter(negative=(), help="Give the errors of each line, day and series, in percent.")
    ] = False,
    make_default: Annotated[
        bool, Parameter(negative=(), help="Show --line wherever no line is named, as on the dashboard.")
    ] = False,
    files: MoreFilesOptions = None,
    market: MarketOptions = None,
) -> None:
    """List forecast runs, oldest first, with what each was made from. Or give one, or their scores."""
    from loadkin.api import forecasts as api
    from loadkin.meters.output import write_table

    files = files or MoreFiles()
    files.check(out)
    if run is None and files != MoreFiles():
        raise SettingError("--summary, --explain and --generation need --run.")
    if run is None and market not in (None, MarketSettings()):
        raise SettingError("--unit, --hourly, --local-time and --series need --run.")
    if run is not None and (scores or (day, line, as_of) != (None, None, None)):
        raise SettingError("--run names one run, so it does not go with --day, --line, --as-of or --scores.")
    if scores and as_of is not None:
        raise SettingError("--scores takes each day's scored run, so it does not go with --as-of.")
    if make_default:
        if line is None:
            raise SettingError("--make-default needs --line.")
        api.make_default(store, line)
    if run is not None:
        files.write(api.read_run(store, run, market), out)
    elif scores:
        write_table(api.forecast_scores(store, day=day, line=line), out)
    else:
        write_table(api.forecasts(store, day=day, line=line, as_of=as_of), out)
