"""The entries of a Green Button (ESPI) feed, which is Atom whose links tie the entries together."""

from array import array
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from loadkin.errors import InputError
from loadkin.meters.files.sheets.files import Document, reading

READING_PARTS = "start", "duration", "value", "quality", "tou"
PROJECTED = 12
"""The quality of a forecast."""


@dataclass(eq=False)
class Entry:
    links: dict[str, list[str]]
    facts: dict[str, str]
    identity: tuple[str, str]
    """Its Atom ID and title."""
    readings: "array[float]" = field(default_factory=lambda: array("d"))
    """The `READING_PARTS` of each, with NaN for those that it lacks."""

    @property
    def own(self) -> str:
        return self.links.get("self", [""])[0]

    def owner(self, candidates: dict[str, "Entry"], what: str) -> "Entry":
        """The entry that links to this one or to its collection, or whose address this one's lies under."""
        parts = self.own.split("/")
        above = ("/".join(parts[:count]) for count in range(len(parts), 0, -1))
        for address in (*self.links.get("up", []), *above, *self.links.get("related", []), "only"):
            if address in candidates:
                return candidates[address]
        raise InputError(f"no link says which {what} the entry {self.own!r} belongs to.")


def by_link(entries: list[Entry], *relations: str) -> dict[str, Entry]:
    index = {"only": entries[0]} if len(entries) == 1 else {}
    return index | {
        link: e for relation in reversed(relations) for e in entries for link in e.links.get(relation, [])
    }


def read_entries(document: Document) -> dict[str, list[Entry]]:
    """By the kind of their content, such as `UsagePoint`."""
    entries: dict[str, list[Entry]] = {}
    readings = array("d")
    try:
        with reading(document.name), document.open() as file:
            for _, element in iterparse(file):
                if element.tag.endswith("IntervalReading"):
                    facts = _facts(element)
                    # A reading may have several qualities.
                    if "quality" in facts and str(PROJECTED) in _texts(element, "quality"):
                        facts["quality"] = str(PROJECTED)
                    readings.extend(number(facts.get(part)) for part in READING_PARTS)
                    element.clear()
                elif _tag(element) == "entry":
                    links: dict[str, list[str]] = {}
                    for link in element.iterfind("{*}link"):
                        links.setdefault(link.get("rel", ""), []).append(link.get("href", "").rstrip("/"))
                    if (content := element.find("{*}content/*")) is not None:
                        identity = (
                            element.findtext("{*}id", "").strip(),
                            element.findtext("{*}title", "").strip(),
                        )
                        entries.setdefault(_tag(content), []).append(
                            Entry(links, _facts(content), identity, readings)
                        )
                    readings = array("d")
                    element.clear()
    except DefusedXmlException:
        raise InputError("it declares XML entities, which are never expanded.") from None
    except (ParseError, LookupError) as error:
        raise InputError(f"it is not well-formed XML: {error}.") from None
    return entries


def number(text: str | None) -> float:
    try:
        return float(text or "nan")
    except ValueError:
        raise InputError(f"{(text or '')[:40]!r} is not a number.") from None


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _facts(element: Element) -> dict[str, str]:
    return {_tag(inner): inner.text.strip() for inner in element.iter() if inner.text and inner.text.strip()}


def _texts(element: Element, tag: str) -> list[str]:
    return [(inner.text or "").strip() for inner in element.iter() if _tag(inner) == tag]
