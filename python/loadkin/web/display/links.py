"""Links between pages. They are relative, so that the dashboard also works behind a proxy's path prefix."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

Query = Mapping[str, object]


@dataclass(frozen=True)
class Address:
    """A link to a page keeps the reader's choices, such as the line. None in `query` drops one of them."""

    page: str
    query: Query
    anchor: str = ""
    keeps_choices: bool = True

    def parameters(self, choices: Query) -> Query:
        given = {**choices, **self.query} if self.keeps_choices else self.query
        return {name: value for name, value in given.items() if value is not None}

    def url(self, choices: Query) -> str:
        query = urlencode(self.parameters(choices))
        return "".join([f"./{self.page}", query and f"?{query}", self.anchor and f"#{self.anchor}"])

    def changed(self, **query: object) -> "Address":
        return Address(self.page, {**self.query, **query}, self.anchor, self.keeps_choices)


@dataclass(frozen=True)
class Link:
    text: str
    target: Address
    current: bool = False


def address(page: str, anchor: str = "", /, **query: object) -> Address:
    return Address(page, query, anchor)


def download(name: str, /, **query: object) -> Link:
    return Link("Download CSV", Address(f"download/{name}.csv", query, keeps_choices=False))


def earlier(text: str, target: Address) -> Link:
    return Link(f"\N{LEFTWARDS ARROW} {text}", target)


def later(text: str, target: Address) -> Link:
    return Link(f"{text} \N{RIGHTWARDS ARROW}", target)
