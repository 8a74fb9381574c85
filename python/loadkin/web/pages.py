"""The dashboard's pages. `add_routes` also adds its downloads and JSON routes."""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from datetime import UTC, datetime

from aiohttp import web

from loadkin.batch.population.groups import TOTAL
from loadkin.meters.store import Store
from loadkin.web import downloads, openapi, queries
from loadkin.web.asking import VIEWS, date_of, listing_of
from loadkin.web.display.blocks import Link, Section, address
from loadkin.web.display.html import document
from loadkin.web.sections.accuracy import accuracy_section
from loadkin.web.sections.clusters import clusters_section
from loadkin.web.sections.feed import feed_section
from loadkin.web.sections.forecast import WORKING, forecast_section
from loadkin.web.sections.household import household_section, listing_section, unknown_section
from loadkin.web.sections.intake import intake_cards
from loadkin.web.views.live import Views

routes = web.RouteTableDef()

_PAGES = {
    "": "Forecast",
    "accuracy": "Accuracy",
    "clusters": "Clusters",
    "households": "Households",
    "feed": "Feed",
}
# A page waits this long for a pass over all meters. Then it shows the one before, or says that it is working.
_PATIENCE_SECONDS = 0.4
_LISTED = 50


def add_routes(app: web.Application, store: Store, kind: str | None = None) -> None:
    """Call it before the application starts. The routes show households or their sums: guard them all.

    A service gives its own `kind` of forecast, so that a trial with other settings does not displace it.
    """
    views = app[VIEWS] = Views(store)

    async def warm(_: web.Application) -> AsyncIterator[None]:
        async with views.kept_warm():
            yield

    app.cleanup_ctx.append(warm)
    app.add_routes([*routes, *downloads.routes, *queries.routes, *openapi.routes])


@routes.get("/")
async def forecast(request: web.Request) -> web.Response:
    views, series, until = request.app[VIEWS], request.query.get("series", TOTAL), date_of(request, "until")
    newest, past = await asyncio.gather(views.forecast.get(), views.past.within(_PATIENCE_SECONDS))
    return await _page(request, lambda: forecast_section(newest, past.value if past else None, series, until))


@routes.get("/accuracy")
async def accuracy(request: web.Request) -> web.Response:
    views, series = request.app[VIEWS], request.query.get("series", TOTAL)
    past = await views.past.within(_PATIENCE_SECONDS)
    return await _page(
        request, lambda: accuracy_section(past.value if past else None, views.store.clock, series)
    )


@routes.get("/clusters")
async def clusters(request: web.Request) -> web.Response:
    views = request.app[VIEWS]
    held = await views.clusters.within(_PATIENCE_SECONDS)
    if held is None:
        return await _working(request)
    return await _page(request, lambda: clusters_section(held.value, views.store.clock))


@routes.get("/households")
async def households(request: web.Request) -> web.Response:
    views = request.app[VIEWS]
    if (meter_id := request.query.get("id")) is None:
        listing, members = listing_of(request, _LISTED), await views.members.get()
        return await _page(
            request,
            lambda: listing_section(listing.page(listing.chosen(members)) if members else None, listing),
        )
    if (home := await views.household(meter_id)) is None:
        return await _page(request, lambda: unknown_section(meter_id), status=404)
    return await _page(request, lambda: household_section(home, views.store.clock))


@routes.get("/feed")
async def feed(request: web.Request) -> web.Response:
    views, clock = request.app[VIEWS], request.app[VIEWS].store.clock
    held, intake = await asyncio.gather(
        views.feed.within(_PATIENCE_SECONDS), views.intake.within(_PATIENCE_SECONDS)
    )
    if held is None or intake is None:
        return await _working(request)

    def section() -> Section:
        stored = feed_section(held.value, clock, datetime.now(UTC))
        return replace(stored, cards=[*stored.cards, *intake_cards(intake.value, clock)])

    return await _page(request, section)


async def _working(request: web.Request) -> web.Response:
    return await _page(request, lambda: Section(_PAGES[request.path[1:]], empty=WORKING, pending=True))


async def _page(request: web.Request, section: Callable[[], Section], status: int = 200) -> web.Response:
    views, here = request.app[VIEWS], request.path[1:]
    pages = [Link(name, address(path), path == here) for path, name in _PAGES.items()]
    text = await views.run(lambda: document(_PAGES[here], [section()], views.store.clock, pages))
    return web.Response(text=text, status=status, content_type="text/html")
