"""Green Button (ESPI): an Atom feed whose links tie interval blocks to a reading type and a usage point."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from loadkin.errors import InputError
from loadkin.meters.files.cells.zones import EARLIEST, LATEST
from loadkin.meters.files.intake import Intake
from loadkin.meters.files.rows import Rows
from loadkin.meters.files.series.channels import Channel
from loadkin.meters.files.sheets.files import Document, reading
from loadkin.meters.files.tables.labels import NOT_LOAD

# Codes of the ESPI schema.
_WATT_HOURS, _WATTS = "72", "38"
_ELECTRICITY_SERVICE, _ELECTRIC_COMMODITIES = "0", ("0", "1", "2")
_PER_INTERVAL = ("0", "4")
_FORWARD, _NET, _REVERSE = "1", "4", "19"


@dataclass
class _Entry:
    links: dict[str, list[str]]
    facts: dict[str, str]
    readings: "array[float]" = field(default_factory=lambda: array("d"))
    """Start, duration and value of each."""

    @property
    def own(self) -> str:
        return self.links.get("self", [""])[0]

    def owner(self, candidates: dict[str, "_Entry"], what: str) -> "_Entry":
        """The entry that links to this one or to its collection, or whose address this one's lies under."""
        parts = self.own.split("/")
        above = ("/".join(parts[:count]) for count in range(len(parts), 0, -1))
        for address in (*self.links.get("up", []), *above, *self.links.get("related", []), "only"):
            if address in candidates:
                return candidates[address]
        raise InputError(f"no link says which {what} the entry {self.own!r} belongs to.")


def greenbutton_rows(document: Document, intake: Intake) -> Iterator[Rows]:
    account, entries = intake.account, _entries(document)
    if not entries.get("IntervalBlock"):
        raise InputError("it is XML, but has no Green Button interval readings.")
    account.begin(document.name, "reading")
    account.describe(document.name, "Green Button; forward flow less reverse flow")
    points, streams = (
        _index(entries.get(kind, []), ("self", "related")) for kind in ("UsagePoint", "MeterReading")
    )
    types = _index(entries.get("ReadingType", []), ("self",))
    blocks = []
    for block in entries["IntervalBlock"]:
        stream = block.owner(streams, "meter reading") if streams else block
        blocks.append((block, stream.owner(points, "usage point"), stream.owner(types, "reading type").facts))
    forward = {id(point) for _, point, facts in blocks if _is_load(point, facts) and _flow(facts) == _FORWARD}

    count = 0
    for block, point, facts in blocks:
        start, seconds, value = np.array(block.readings).reshape(-1, 3).T
        line = account.lines(np.arange(count + 1, count + len(start) + 1))
        count += len(start)
        account.rows += len(start)
        account.values += len(start)
        if not _is_load(point, facts):
            account.reject(NOT_LOAD, line, sound=True)
            continue
        if _flow(facts) == _NET and id(point) in forward:
            account.reject("of net flow, which the forward and reverse flows give too", line, sound=True)
            continue
        seconds = np.where(np.isnan(seconds), _number(facts.get("intervalLength")), seconds)
        sound = (start >= EARLIEST) & (start < LATEST) & (seconds > 0) & (seconds < 1 << 30)
        account.reject("with no readable time from 1971 to 2099", line[~sound])
        account.missing += int((sound & np.isnan(value)).sum())
        power = _number(facts.get("powerOfTenMultiplier", "0"))
        if not abs(power) <= 12:
            raise InputError(f"the power of ten {facts['powerOfTenMultiplier']!r} cannot be used.")
        kwh = value * 10**power / 1000 * (seconds / 3600 if facts["uom"] == _WATTS else 1)
        channel = Channel("export", export=True) if _flow(facts) == _REVERSE else Channel("")
        named = intake.settings.meter if len(entries["UsagePoint"]) == 1 else None
        meter = named.replace("{file}", document.stem) if named else point.own.split("/resource/")[-1]
        if not meter.strip():
            raise InputError("its usage point has no address to name the meter by. Give --meter ID.")
        yield Rows(
            meter=np.full(sound.sum(), intake.meters.number(meter), np.int32),
            channel=np.full(sound.sum(), intake.channels.number(channel), np.int8),
            at=start[sound].astype(np.uint32),
            seconds=seconds[sound].astype(np.int32),
            value=kwh[sound],
            line=line[sound],
        )


def _flow(facts: dict[str, str]) -> str:
    return facts.get("flowDirection", "0").replace("0", _FORWARD)


def _is_load(point: _Entry, facts: dict[str, str]) -> bool:
    return (
        point.facts.get("kind", _ELECTRICITY_SERVICE) == _ELECTRICITY_SERVICE
        and facts.get("commodity", "0") in _ELECTRIC_COMMODITIES
        and _flow(facts) in (_FORWARD, _NET, _REVERSE)
        and (
            (facts.get("uom") == _WATT_HOURS and facts.get("accumulationBehaviour", "0") in _PER_INTERVAL)
            or (facts.get("uom") == _WATTS and facts.get("dataQualifier") == "2")  # The mean, not the peak.
        )
    )


def _index(entries: list[_Entry], relations: tuple[str, ...]) -> dict[str, _Entry]:
    index = {"only": entries[0]} if len(entries) == 1 else {}
    return index | {
        link: e for relation in reversed(relations) for e in entries for link in e.links.get(relation, [])
    }


def _entries(document: Document) -> dict[str, list[_Entry]]:
    entries: dict[str, list[_Entry]] = {}
    readings = array("d")
    try:
        with reading(document.name), document.open() as file:
            for _, element in iterparse(file):
                if element.tag.endswith("IntervalReading"):
                    facts = _facts(element)
                    readings.extend(_number(facts.get(part)) for part in ("start", "duration", "value"))
                    element.clear()
                elif _tag(element) == "entry":
                    links: dict[str, list[str]] = {}
                    for link in element.iterfind("{*}link"):
                        links.setdefault(link.get("rel", ""), []).append(link.get("href", "").rstrip("/"))
                    if (content := element.find("{*}content/*")) is not None:
                        entries.setdefault(_tag(content), []).append(_Entry(links, _facts(content), readings))
                    readings = array("d")
                    element.clear()
    except DefusedXmlException:
        raise InputError("it declares XML entities, which are never expanded.") from None
    except (ParseError, LookupError) as error:
        raise InputError(f"it is not well-formed XML: {error}.") from None
    return entries


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _facts(element: Element) -> dict[str, str]:
    return {_tag(inner): inner.text.strip() for inner in element.iter() if inner.text and inner.text.strip()}


def _number(text: str | None) -> float:
    try:
        return float(text or "nan")
    except ValueError:
        raise InputError(f"{(text or '')[:40]!r} is not a number.") from None
