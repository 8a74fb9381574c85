"""The pages' tables as CSV files. Times are in UTC, and no cell runs as a formula in a spreadsheet.

A file has nowhere to say that it lacks something, so each is whole or is refused.
"""

import io
from collections.abc import Callable

import polars as pl
from aiohttp import web

from loadkin.batch.evaluation.outcomes import FIRST_SERIES
from loadkin.errors import SettingError, StoreError
from loadkin.meters.output import write_csv
from loadkin.meters.panel import long_frame
from loadkin.web.asking import VIEWS, Asked, Number, OfLine, asked, run_asked
from loadkin.web.views.absent import found
from loadkin.web.views.feed import MeterList
from loadkin.web.views.intake import all_rejected
from loadkin.web.views.past import scores_by
from loadkin.web.views.runs import Shown, read_overloads

routes = web.RouteTableDef()


class OfRun(OfLine):
    run: Number | None = None
    series: str | None = None
    level: str | None = None


class OfMeters(Asked):
    id: str = ""
    cluster: Number | None = None
    moved: bool = False
    meters: MeterList | None = None
    reason: str | None = None


@routes.get("/download/forecast.csv")
async def forecast(request: web.Request) -> web.Response:
    (given, shown), store = await _run(request), request.app[VIEWS].store
    return await _csv(request, lambda: shown.forecast_of(store, given.series).frame())


@routes.get("/download/explanation.csv")
async def explanation(request: web.Request) -> web.Response:
    (given, shown), store = await _run(request), request.app[VIEWS].store
    return await _csv(request, lambda: shown.explanation(store, given.series))


@routes.get("/download/overloads.csv")
async def overloads(request: web.Request) -> web.Response:
    (given, shown), store = await _run(request), request.app[VIEWS].store
    unwanted = ["position", "name", "level", "risk_rank"]
    return await _csv(request, lambda: read_overloads(store, shown, given.level).drop(unwanted))


@routes.get("/download/outcomes.csv")
async def outcomes(request: web.Request) -> web.Response:
    rows = await _whole_past(request)
    return await _csv(request, lambda: rows.select(pl.exclude("run", "day"), "run"))


@routes.get("/download/accuracy.csv")
async def accuracy(request: web.Request) -> web.Response:
    rows = await _whole_past(request)
    return await _csv(request, lambda: scores_by(rows, "day", "series"))


@routes.get("/download/clusters.csv")
async def clusters(request: web.Request) -> web.Response:
    given, members = asked(request, OfMeters), found(await request.app[VIEWS].members.get(), "clustering")
    return await _csv(request, lambda: members.chosen(given.cluster, moved=given.moved))


@routes.get("/download/readings.csv")
async def readings(request: web.Request) -> web.Response:
    views = request.app[VIEWS]
    home = found(await views.household(asked(request, OfMeters).id), "reading from that meter")
    return await _csv(request, lambda: long_frame(home.readings, views.store.clock))


@routes.get("/download/feed.csv")
async def feed(request: web.Request) -> web.Response:
    which, health = asked(request, OfMeters).meters, found(await request.app[VIEWS].feed.get(), "reading")
    return await _csv(request, lambda: health.listed(which) if which else health.meters)


@routes.get("/download/rejected.csv")
async def rejected(request: web.Request) -> web.StreamResponse:
    views = request.app[VIEWS]
    parts = all_rejected(views.store, asked(request, OfMeters).reason)

    def next_part(*, first: bool = False) -> bytes | None:
        if (rows := next(parts, None)) is None:
            return None
        return _as_csv(rows) if first else _as_csv(rows).partition(b"\n")[2]

    part, response = await views.run(next_part, first=True), web.StreamResponse(headers=_headers(request))
    await response.prepare(request)
    try:
        while part is not None:
            await response.write(part)
            part = await views.run(next_part)
    except StoreError:
        # It is too late for a status. Breaking off tells the browser that the file is not whole.
        request.protocol.force_close()
    return response


async def _run(request: web.Request) -> tuple[OfRun, Shown]:
    given = asked(request, OfRun)
    return given, found(
        await run_asked(request.app[VIEWS], run=given.run, line=given.line), "forecast to show"
    )


async def _whole_past(request: web.Request) -> pl.DataFrame:
    views, given = request.app[VIEWS], asked(request, OfRun)
    shown = await run_asked(views, line=given.line)
    if shown and given.series is None and shown.run.series > FIRST_SERIES:
        raise SettingError(
            f"This line has over {FIRST_SERIES} series. Name one with series=, or score them all with "
            "`loadkin forecasts --scores`."
        )
    view = await views.past_asked(given.line, shown, given.series)
    while (past := await view.get()).unsummed:
        pass
    return past.of(given.series)


async def _csv(request: web.Request, table: Callable[[], pl.DataFrame]) -> web.Response:
    return web.Response(
        body=await request.app[VIEWS].run(lambda: _as_csv(table())), headers=_headers(request)
    )


def _as_csv(table: pl.DataFrame) -> bytes:
    write_csv([table], file := io.BytesIO())
    return file.getvalue()


def _headers(request: web.Request) -> dict[str, str]:
    name = request.path.rpartition("/")[2]
    return {
        "Content-Type": "text/csv; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{name}"',
    }
