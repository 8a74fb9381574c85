"""What all pages share: the menu, the reader's choices, and how a failure is shown."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

from aiohttp import web
from pydantic import BeforeValidator

from loadkin.batch.population.groups import TOTAL
from loadkin.errors import LoadkinError, StoreError
from loadkin.web.asking import SIMULATED, VIEWS, Number, OfLine, asked
from loadkin.web.display.blocks import Section
from loadkin.web.display.html import document
from loadkin.web.display.links import Link, Query, address
from loadkin.web.failures import failure
from loadkin.web.views.cached import Cached
from loadkin.web.views.live import Views
from loadkin.web.views.runs import Archive

_MENU = {
    "": "Forecast",
    "day": "Days",
    "accuracy": "Accuracy",
    "overloads": "Overloads",
    "clusters": "Clusters",
    "households": "Households",
    "feed": "Feed",
}
# A page waits this long for a pass over all meters. Then it shows the one before, or says that it is working.
PATIENCE_SECONDS = 0.3
# An object store that is away keeps its client trying for minutes.
_UNANSWERED_SECONDS = 20
_FAILURES = {400: "This address has a mistake", 404: "Not found", 503: "The store cannot be read"}

Value = TypeVar("Value")


class Choices(OfLine):
    """Every page's parameters. Its links keep the line, the level and the series."""

    level: Annotated[str | None, BeforeValidator(lambda text: text or None)] = None
    series: str = TOTAL
    find: str = ""
    offset: Number = 0

    @property
    def kept(self) -> Query:
        return {
            "line": self.line,
            "level": self.level,
            "series": None if self.series == TOTAL else self.series,
        }


@dataclass(frozen=True)
class Draft:
    """A page whose views have been read. Its section is made off the event loop."""

    section: Callable[[], Section]
    status: int = 200


Given = TypeVar("Given", bound=Choices)
Gather = Callable[[Views, Given], Awaitable[Draft]]


def page(routes: web.RouteTableDef, name: str, kind: type[Given]) -> Callable[[Gather[Given]], Gather[Given]]:
    """Serves a function of the views and the checked parameters as the page of that name."""

    def add(gather: Gather[Given]) -> Gather[Given]:
        @routes.get(f"/{name}")
        async def handle(request: web.Request) -> web.Response:
            views = request.app[VIEWS]
            try:
                given = asked(request, kind)
                (await _archive(views)).line(given.line)
                draft = await gather(views, given)
                return await views.run(lambda: _response(request, draft.section(), given.kept, draft.status))
            except LoadkinError as error:
                return _failure_page(request, error)

        return gather

    return add


async def soon(view: Cached[Value]) -> Value | None:
    """None while the view is first being worked out."""
    held = await view.within(PATIENCE_SECONDS)
    return held.value if held else None


def no_such_page(request: web.Request) -> web.Response:
    section = Section(
        _FAILURES[404], links=[Link("Start again", address(""))], empty="There is no such page."
    )
    return _response(request, section, {}, 404)


async def _archive(views: Views) -> Archive:
    try:
        return await asyncio.wait_for(views.archive.get(), _UNANSWERED_SECONDS)
    except TimeoutError:
        raise StoreError(f"{views.store.location} has not answered for {_UNANSWERED_SECONDS} s.") from None


def _failure_page(request: web.Request, error: LoadkinError) -> web.Response:
    (status, sentence, headers), name = failure(error), request.path[1:]
    links = [Link("Start again", address(name))] if status < 500 else []
    if status == 404 and request.query.keys() & {"series", "level"}:
        rest = {key: request.query.get(key) for key in ("line", "date", "run")}
        links.insert(0, Link("Show the total", address(name, **rest)))
    response = _response(request, Section(_FAILURES[status], links=links, empty=sentence), {}, status)
    response.headers.update(headers)
    return response


def _response(request: web.Request, section: Section, choices: Query, status: int) -> web.Response:
    here, clock = request.path[1:], request.app[VIEWS].store.clock
    menu = [Link(title, address(name), name == here) for name, title in _MENU.items()]
    title, simulated = _MENU.get(here, section.title), request.app.get(SIMULATED, False)
    text = document(title, [section], clock, menu, choices, simulated=simulated)
    return web.Response(text=text, status=status, content_type="text/html")
