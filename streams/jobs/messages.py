"""The messages that say what the jobs found. docs/runs.md gives their JSON."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from loadkin.batch.archive.runs import Run
from loadkin.batch.forecasting.result import Forecast, quantile_name
from loadkin.meters.clock import day_date

SCHEMA_VERSION = 1
# Up to this many series, as with clusters, each message lists them all. A longer list would dwarf the rest.
_LISTED_SERIES = 32

Message = tuple[bytes, bytes | None]


def forecast_messages(run: Run, forecast: Forecast, kind: str) -> Iterator[Message]:
    """One for each series and local day, which keeps the largest within a broker's default limit."""
    clock, slots, trust = forecast.clock, forecast.slots, run.trust
    of_run: dict[str, Any] = {
        "schema": SCHEMA_VERSION,
        "run": run.number,
        "line": run.line,
        "kind": "intraday" if run.intraday else kind,
        "model": run.model,
        "made_at": f"{run.made_at:%FT%TZ}",
        "origin": f"{clock.time(run.origin):%FT%TZ}",
        "data_until": f"{clock.time(trust.data_until):%FT%TZ}",
        "reported_share": trust.reported_share,
        "silent_share": trust.silent_share,
        "set_aside": dict(trust.set_aside),
        "minutes": clock.minutes,
    }
    few = len(forecast.series) <= _LISTED_SERIES
    prefix = "intraday/" if run.intraday else ""
    for day in range(run.day, clock.day_of(slots.stop - 1) + 1):
        first = max(clock.midnight(day), slots.start)
        columns = slice(first - slots.start, clock.midnight(day + 1) - slots.start)
        of_day: dict[str, Any] = {
            "day": day_date(day).isoformat(),
            "days_ahead": 0 if run.intraday else day - run.day + 1,
            "timestamp": f"{clock.time(first):%FT%TZ}",
        }
        present = np.flatnonzero(~np.isnan(forecast.load[:, columns.start])).tolist()
        of_day["series_count"] = len(present)
        if few:
            of_day["all_series"] = [forecast.series[row] for row in present]
        for row in present:
            series = forecast.series[row]
            bands = zip(forecast.levels, forecast.quantiles[:, row, columns], strict=True)
            fields = {
                "series": series,
                "name": forecast.names.get(series),
                "meters": forecast.meters[row],
                "sound": series not in forecast.unsound,
                "forecast": forecast.load[row, columns].round(4).tolist(),
                **{quantile_name(level): band.round(4).tolist() for level, band in bands},
                "notes": forecast.notes if few or row == 0 else (),
            }
            yield f"{prefix}{of_day['day']}/{series}".encode(), _encoded(of_run | of_day | fields)


def assignment_messages(rows: pl.DataFrame, names: Mapping[int, str], *, joined: bool) -> Iterator[Message]:
    for meter, cluster, version in rows.select("meter_id", "cluster", "version").iter_rows():
        fields = {"meter_id": meter, "cluster": cluster, "name": names.get(cluster), "clustering": version}
        yield meter.encode(), _encoded({"schema": SCHEMA_VERSION, **fields, "joined": joined})


def _encoded(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode()
