"""The parts that pages and reports are made of. Their text is always escaped; reports leave out links."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from loadkin.web.display.charts import Chart
from loadkin.web.display.links import Address, Link


@dataclass(frozen=True)
class Stat:
    label: str
    value: str | Link
    hint: str = ""


@dataclass(frozen=True)
class Verdict:
    """How far what follows can be trusted, and the facts that this rests on."""

    grade: Literal["good", "doubtful", "bad"]
    headline: str
    reasons: Sequence[str]
    facts: Sequence[Stat]


@dataclass(frozen=True)
class Field:
    """A form of one field, which goes to `target` with the field's value under its `name`."""

    label: str
    name: str
    value: str
    target: Address
    kind: Literal["search", "date", "select"] = "search"
    options: Mapping[str, str] = field(default_factory=dict)
    """For a `select`: the text for each value."""


@dataclass(frozen=True)
class Bar:
    """A table's cell with a bar beside its text."""

    text: str
    share: float


@dataclass(frozen=True)
class Shade:
    """A table's cell whose colour is stronger for a higher `level`, from 0 to 1."""

    text: str
    level: float


Cell = str | Link | Bar | Shade


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    text_columns: int = 1
    """So many columns are set to the left. The others hold numbers."""
    form: Literal["records", "columns", "matrix"] = "records"
    """On a phone, each of the `records` is laid out over several lines. The other forms scroll sideways."""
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
    anchor: str = ""
    points: Sequence[Address | None] = ()
    """For a chart: where a click on each of its points leads."""


@dataclass(frozen=True)
class Section:
    title: str
    lead: str = ""
    stats: Sequence[Stat] = ()
    cards: Sequence[Card] = ()
    notes: Sequence[str] = ()
    """Here and in other sentences, commands are set in backticks."""
    fields: Sequence[Field] = ()
    links: Sequence[Link] = ()
    verdict: Verdict | None = None
    terms: Mapping[str, str] = field(default_factory=dict)
    """The meanings of the technical words that it uses."""
    empty: str = ""
    """Why there is nothing to show, and what to do about it."""
    pending: bool = False
    """More is being worked out, so the page should soon ask again."""
