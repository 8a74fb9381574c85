"""`loadkin backtest`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.cluster import ClusterOptions
from loadkin.cli.forecast import (
    EncodingOption,
    ForecastOptions,
    GroupsOption,
    MarketOptions,
    RatingsOption,
    check_ratings,
    check_targets,
)
from loadkin.cli.options import OutOption, StoreOption
from loadkin.errors import SettingError
from loadkin.settings.forecasting import BACKTEST_RECLUSTER_DAYS
from loadkin.settings.market import MarketSettings


def backtest(
    *,
    store: StoreOption,
    start: Annotated[
        str, Parameter(name="--from", help="The first local day to forecast, such as 2024-07-01.")
    ],
    end: Annotated[
        str | None, Parameter(name="--to", help="The last. By default, the last complete day.")
    ] = None,
    out: OutOption = None,
    report: Annotated[
        Path | None, Parameter(help="An .html file to write, with the scores and charts.")
    ] = None,
    summary: Annotated[
        Path | None, Parameter(help="A file for each day's energy and peak, beside what happened.")
    ] = None,
    groups: GroupsOption = None,
    ratings: RatingsOption = None,
    encoding: EncodingOption = None,
    recluster_every: Annotated[
        int, Parameter(help="Days between reclusterings, or 0 to cluster once. The service's default is 7.")
    ] = BACKTEST_RECLUSTER_DAYS,
    forecasting: ForecastOptions = None,
    clustering: ClusterOptions = None,
    market: MarketOptions = None,
) -> None:
    """Forecast past days from what was known before each, and print the scores.

    The forecasts go to --out and the scores to standard output. Without --out, the forecasts go to standard
    output and the scores to standard error.
    """
    from loadkin.api.backtest import backtest
    from loadkin.meters.output import write_table
    from loadkin.meters.store import Store

    check_targets(out, summary, report=report)
    check_ratings(ratings, summary)
    if report and market not in (None, MarketSettings()):
        raise SettingError(
            "--report shows every series in kWh, so it does not go with the options for the output."
        )
    opened = Store.open(store)
    result = backtest(
        opened,
        start,
        end,
        forecasting,
        clustering,
        groups=groups,
        recluster_every=recluster_every,
        summary=summary is not None,
        ratings=ratings,
        market=market,
        encoding=encoding,
    )
    write_table(result.forecasts, out)
    if summary and result.summary is not None:
        write_table(result.summary, summary)
    print(result, file=sys.stdout if out else sys.stderr)
    if report:
        from loadkin.web.report import write_backtest_report

        write_backtest_report(result, opened.clock, report)
