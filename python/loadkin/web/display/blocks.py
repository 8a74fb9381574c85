"""The parts that pages and reports are made of. Their text is always escaped; reports leave out links."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from loadkin.web.display.charts import Chart


@dataclass(frozen=True)
class Link:
    text: str
    target: str
    current: bool = False


def address(page: str, **query: object) -> str:
    """Relative, so that the dashboard also works behind a proxy's path prefix."""
    given = {name: value for name, value in query.items() if value is not None}
    return f"./{page}?{urlencode(given)}" if given else f"./{page}"


@dataclass(frozen=True)
class Stat:
    label: str
    value: str
    hint: str = ""


@dataclass(frozen=True)
class Bar:
    """A table's cell with a bar beside its text."""

    text: str
    share: float


@dataclass(frozen=True)
class Shade:
    """A table's cell that is darker for a higher `level`, from 0 to 1."""

    text: str
    level: float


Cell = str | Link | Bar | Shade


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    text_columns: int = 1
    """So many columns are set to the left. The others hold numbers."""
    matrix: bool = False
    chosen: int | None = None
    """A row to pick out."""


@dataclass(frozen=True)
class Tile:
    title: str | Link
    detail: str
    chart: Chart


@dataclass(frozen=True)
class Tiles:
    """Small charts with one legend."""

    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Card:
    title: str
    caption: str
    body: Chart | Tiles | Table | str
    """Text stands in for content that there is none of yet."""
    links: Sequence[Link] = ()
    half: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    lead: str = ""
    stats: Sequence[Stat] = ()
    cards: Sequence[Card] = ()
    notes: Sequence[str] = ()
    choices: Sequence[Link | str] = ()
    empty: str = ""
    """Why there is nothing to show, and what to do about it. Commands are set in backticks."""
    pending: bool = False
    """More is being worked out, so the page should soon ask again."""
    search: str | None = None
    """What the box for a meter's ID holds, if there is one."""
