"""Green Button: which of a usage point's streams make up its load, each part of it once."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from loadkin.errors import InputError
from loadkin.meters.files.cells.zones import EARLIEST, LATEST
from loadkin.meters.files.engine.labels import NOT_LOAD
from loadkin.meters.files.espi import PROJECTED, READING_PARTS, Entry, by_link, number, read_entries
from loadkin.meters.files.rows import Rows
from loadkin.meters.files.series.channels import Channel
from loadkin.meters.files.series.steps import LONGEST
from loadkin.meters.files.sheets.files import Document
from loadkin.meters.files.state import ImportState

# Codes of the ESPI schema.
_WATT_HOURS, _WATTS = "72", "38"
_ELECTRICITY_SERVICE, _ELECTRIC_COMMODITIES = "0", ("0", "1", "2")
_PER_INTERVAL = ("0", "4")
_FORWARD, _NET, _REVERSE = "1", "4", "19"
_ESTIMATES = 8, 9
_SINGLE_PHASES = {"128": "a", "129": "a", "64": "b", "65": "b", "32": "c", "33": "c"}
_SINGLE_PHASES |= {"512": "s1", "513": "s1", "256": "s2", "257": "s2"}

UsagePoints = dict[str, tuple[str, tuple[str, str], pl.DataFrame]]
"""For each address met in an import: its first file, its identity there, and that file's readings."""


def greenbutton_rows(document: Document, state: ImportState, seen: UsagePoints) -> Iterator[Rows]:
    account, entries = state.account, read_entries(document)
    if not entries.get("IntervalBlock"):
        raise InputError("it is XML, but has no Green Button interval readings.")
    account.begin(document.name, "reading")
    account.describe(document.name, "Green Button; net flow, or else forward less reverse flow")
    points, streams = (
        by_link(entries.get(kind, []), "self", "related") for kind in ("UsagePoint", "MeterReading")
    )
    types, parts, count = (
        by_link(entries.get("ReadingType", []), "self"),
        dict[Entry, list[pl.DataFrame]](),
        0,
    )
    for block in entries["IntervalBlock"]:
        stream = block.owner(streams, "meter reading") if streams else block
        point, facts = stream.owner(points, "usage point"), stream.owner(types, "reading type").facts
        frame = pl.DataFrame(
            np.array(block.readings).reshape(-1, len(READING_PARTS)), list(READING_PARTS), orient="row"
        )
        frame = frame.with_columns(line=account.lines(np.arange(count + 1, count + len(frame) + 1)))
        count += len(frame)
        if _is_load(point, facts):
            parts.setdefault(point, []).append(_in_kwh(frame, facts, stream.own if streams else ""))
        else:
            account.reject(NOT_LOAD, frame["line"].to_numpy(), sound=True)
    account.rows += count
    account.values += count
    named = state.layout.values.meter if len(entries["UsagePoint"]) == 1 else None
    for point, frames in parts.items():
        frame = _load(pl.concat(frames), state)
        meter = state.meters.number(
            named.replace("{file}", document.stem) if named else point.own.split("/resource/")[-1]
        )
        if meter < 0:
            raise InputError("its usage point has no address to name the meter by. Give --meter ID.")
        if not named:
            _refuse_another_home(state.meters.ids[meter], document.name, point, frame, seen)
            state.guesses.setdefault("address", set()).add(state.meters.ids[meter])
        for (part, flow), own in frame.group_by("part", "flow", maintain_order=True):
            channel = (
                Channel(f"export {part}".strip(), export=True) if flow == _REVERSE else Channel(str(part))
            )
            yield Rows(
                meter=np.full(len(own), meter, np.int32),
                channel=np.full(len(own), state.channels.number(channel), np.int8),
                at=own["start"].to_numpy().astype(np.uint32),
                seconds=own["duration"].to_numpy().astype(np.int32),
                value=own["value"].to_numpy(),
                line=own["line"].to_numpy(),
            )


def _in_kwh(frame: pl.DataFrame, facts: dict[str, str], stream: str) -> pl.DataFrame:
    power = number(facts.get("powerOfTenMultiplier", "0"))
    if not abs(power) <= 12:
        raise InputError(f"the power of ten {facts['powerOfTenMultiplier']!r} cannot be used.")
    duration, in_watts = (
        pl.col("duration").fill_nan(number(facts.get("intervalLength"))),
        facts["uom"] == _WATTS,
    )
    return frame.with_columns(
        pl.col("quality").fill_nan(number(facts.get("defaultQuality"))),
        pl.col("tou").fill_nan(number(facts.get("tou", "0"))).cast(pl.Int64, strict=False),
        duration=duration,
        value=pl.col("value") * 10**power / 1000 * (duration / 3600 if in_watts else 1),
        tier=pl.lit(facts.get("consumptionTier", "0")),
        flow=pl.lit(_flow(facts)),
        phase=pl.lit(_SINGLE_PHASES.get(facts.get("phase", ""), "")),
        in_watts=in_watts,
        stream=pl.lit(stream),
    )


def _load(frame: pl.DataFrame, state: ImportState) -> pl.DataFrame:
    """The readings of one usage point that add up to its load, each with the `part` of it that it is."""
    account = state.account

    def without(faulty: pl.Expr, reason: str, *, sound: bool = True) -> pl.DataFrame:
        account.reject(reason, frame.filter(faulty)["line"].to_numpy(), sound=sound)
        return frame.filter(~faulty)

    timed = pl.col("start").is_between(EARLIEST, LATEST - 1) & pl.col("duration").is_between(1, 1 << 30)
    frame = without(~timed, "with no readable time from 1971 to 2099", sound=False)
    frame = without(pl.col("quality") == PROJECTED, "projections, which are not readings")
    frame = without(
        (pl.col("duration") > LONGEST) & (pl.min("duration") <= LONGEST), "totals over days or months"
    )

    def known(which: pl.Expr, *within: str) -> pl.Expr:
        return (which & pl.col("value").is_not_nan()).any().over("start", *within)

    twice = "of energy that other streams of the usage point give too"
    tariff = (pl.col("tou") != 0) | (pl.col("tier") != "0")
    # A whole comes before its parts, and energy before mean power.
    for lesser in pl.col("in_watts"), pl.col("phase") != "", tariff:
        frame = without(lesser & known(~lesser, "flow"), twice)
    is_net = pl.col("flow") == _NET
    frame = without(is_net & known(pl.col("flow") == _FORWARD) & known(pl.col("flow") == _REVERSE), twice)
    frame = without(~is_net & known(is_net), twice)
    frame = frame.with_columns(
        part=pl.concat_str(
            "phase", pl.when(tariff).then(pl.format("t{}-{}", "tou", "tier")), ignore_nulls=True
        )
    )
    rivals = frame.group_by("part", "flow", "start", "duration").agg(pl.n_unique("stream", "value"))
    if not rivals.filter(pl.col("stream") > 1, pl.col("value") > 1).is_empty():
        raise InputError(
            "two streams of one usage point give different values for one time, and neither a phase nor a "
            "time of use tells them apart. Remove one stream's entries, or save the data as CSV."
        )
    account.missing += int(frame["value"].is_nan().sum())
    account.estimated += int(frame["quality"].is_in([float(code) for code in _ESTIMATES]).sum())
    return frame


def _refuse_another_home(
    address: str, name: str, point: Entry, frame: pl.DataFrame, seen: UsagePoints
) -> None:
    """Many utilities give every customer's download the same address, such as `UsagePoint/1`."""
    own = frame.select("part", "flow", "start", "value")
    other, identity, earlier = seen.setdefault(address, (name, point.identity, own))
    shared = (
        own.join(earlier, ["part", "flow", "start"])
        if other != name
        else own.clear().with_columns(value_right="value")
    )
    differing = (shared["value"] != shared["value_right"]).sum()
    if 2 * differing > len(shared) or (shared.is_empty() and identity != point.identity):
        raise InputError(
            f"its usage point has the address {address!r}, as that of {other} has, but seems to be another "
            "home. Give --meter '{file}' to name each home by its file, or --meter ID if they are all one."
        )


def _flow(facts: dict[str, str]) -> str:
    return _FORWARD if (flow := facts.get("flowDirection", "0")) == "0" else flow


def _is_load(point: Entry, facts: dict[str, str]) -> bool:
    return (
        point.facts.get("kind", _ELECTRICITY_SERVICE) == _ELECTRICITY_SERVICE
        and facts.get("commodity", "0") in _ELECTRIC_COMMODITIES
        and _flow(facts) in (_FORWARD, _NET, _REVERSE)
        and (
            (facts.get("uom") == _WATT_HOURS and facts.get("accumulationBehaviour", "0") in _PER_INTERVAL)
            or (facts.get("uom") == _WATTS and facts.get("dataQualifier") == "2")  # The mean, not the peak.
        )
    )
