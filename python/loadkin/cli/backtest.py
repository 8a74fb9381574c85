"""`loadkin backtest`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.cluster import ClusterOptions
from loadkin.cli.forecast import ForecastOptions, GroupsOption
from loadkin.cli.options import OutOption, StoreOption
from loadkin.errors import SettingError
from loadkin.settings.forecasting import BACKTEST_RECLUSTER_DAYS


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
    groups: GroupsOption = None,
    recluster_every: Annotated[
        int, Parameter(help="Days between reclusterings, or 0 to cluster once. The service's default is 7.")
    ] = BACKTEST_RECLUSTER_DAYS,
    forecasting: ForecastOptions = None,
    clustering: ClusterOptions = None,
) -> None:
    """Forecast past days from what was known before each, and print the scores.

    The forecasts go to --out and the scores to standard output. Without --out, the forecasts go to standard
    output and the scores to standard error.
    """
    from loadkin.api.backtest import backtest
    from loadkin.meters.output import check_target, write_table
    from loadkin.meters.store import Store

    check_target(out)
    if report and not report.parent.is_dir():
        raise SettingError(f"Cannot write {report}: the folder {report.parent} does not exist.")
    opened = Store.open(store)
    result = backtest(
        opened, start, end, forecasting, clustering, groups=groups, recluster_every=recluster_every
    )
    write_table(result.forecasts, out)
    print(result, file=sys.stdout if out else sys.stderr)
    if report:
        from loadkin.web.report import write_backtest_report

        write_backtest_report(result, opened.clock, report)
