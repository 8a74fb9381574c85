"""Which columns hold the meter and its load, with what sign and in what unit."""

import re
from collections.abc import Callable

from loadkin.errors import InputError
from loadkin.meters.files.draft import Draft
from loadkin.meters.files.inference.labels import propose_channels
from loadkin.meters.files.inference.sample import Sample
from loadkin.meters.files.inference.vocabulary import Name, name, words
from loadkin.meters.files.inference.wide import meter_columns

WHICH = "Give --value-column, or --import-channels and --export-channels."
_WHOSE = "Give --meter-column, or --meter ID for a file of one meter, or --wide if each column is a meter."


def propose_meter(draft: Draft) -> None:
    free = [] if draft.options.wide else draft.free(outer=not draft.layout.values.meter)
    ids = [one for one in free if one.name.meter_rank is not None and _holds_ids(one, draft.having("time"))]
    best = min(ids, key=lambda one: (draft.is_outer(one), not one.cells, one.name.meter_rank), default=None)
    draft.take("meter", lambda one: one is best, outer=True)
    ids_given = {*best.rows} if best and not draft.options.meter_column else set()
    if draft.layout.kind == "readings" and len(ids_given) > 1 and ids_given & words("whole"):
        raise InputError(
            "the IDs seem to be a house and its circuits. Give --meter-column if each is a meter, or else "
            "--meter ID with --channel-column and --import-channels."
        )


def _holds_ids(one: Sample, times: list[Sample]) -> bool:
    """A column called `House` may hold a house's readings, and one called `id` the rows' numbers."""
    if one.name.whole == "id" and one.holds_numbers and len(one.cells) > 2 and times:
        return any(len(set(each.cells)) < len(each.cells) for each in (one, *times))
    decimals = any(re.fullmatch(r"-?\d{1,4}[.,]\d*[1-9]", cell) for cell in one.cells)
    return not decimals or not {"id", "meter"}.isdisjoint(one.name.words)


def propose_readings(draft: Draft) -> None:
    propose_meter(draft)
    draft.take("updated", lambda one: one.name.has("updated") and (one.holds_dates or not one.cells))
    for one in draft.having("updated"):
        draft.assign(one, "updated", zone="UTC" if one.name.has("utc") else None)
    draft.take_named("length")
    propose_channels(draft)
    for one in draft.free(outer=True):
        factors = one.name.is_one_of("scale") and one.holds_numbers
        if factors and not all(re.fullmatch(r" *(1([.,]0*)?)? *", cell) for cell in one.rows):
            raise InputError(
                f"{one.key!r} may scale the values. Give --ignore-columns, or a --layout with its role."
            )
    free = [one for one in draft.free() if one.name.text and not one.numbers_rows]
    only = draft.layout.values.meter
    if not (draft.having("value") or only) and all(map(draft.is_outer, draft.having("meter"))):
        for meter, columns in meter_columns(free, draft).items():
            _assign(columns, draft, meter)
    if any(column.meter for column in draft.columns.values()):
        for one in draft.having("meter"):
            draft.assign(one, "ignore")
    elif not (draft.having("meter") or only):
        raise draft.question("no column names the meter.", _WHOSE)
    elif not draft.having("value"):
        numeric = [one for one in free if (one.holds_numbers or one.name.unit) and not one.holds_codes]
        _assign({one: one.name for one in numeric}, draft, None)
    for one in draft.having("value"):
        _complete(one, draft)


def _assign(columns: dict[Sample, Name], draft: Draft, meter: str | None) -> None:
    chosen = columns if meter and not any(one.words for one in columns.values()) else _load(columns, draft)
    for one, label in chosen.items():
        tariff = " ".join(label.words) if label.is_tariff else None
        draft.assign(one, "value", meter=meter, sign=_sign(label), name=tariff)


def _sign(label: Name) -> str:
    return "export" if label.flow == "export" else "import" if label.has("import") else "net"


def _load(found: dict[Sample, Name], draft: Draft) -> dict[Sample, Name]:
    """One column of load, or of import and of export, or one for each of their tariffs."""

    def where(holds: Callable[[Name], object]) -> dict[Sample, Name]:
        return {one: label for one, label in found.items() if holds(label)}

    found = where(lambda label: label.is_value or label.is_tariff) or where(
        lambda label: not label.is_not_load
    )
    preferences: list[Callable[[Name], object]] = [
        lambda label: (label.unit or "").endswith("h"),
        lambda label: label.has("totals") == bool(draft.layout.values.cumulative),
        lambda label: "net" in label.words,
    ]
    for better in preferences:
        # An export column in another unit, or in none, is still export.
        if (kept := where(better)) and not any("net" in n.words or n.flow == "export" for n in kept.values()):
            kept |= where(lambda label: label.flow == "export")
        found = kept or found
    if where(lambda label: label.has("import")):
        # What the grid's meter shows already allows for what the house generated and consumed.
        both = where(lambda label: label.has("export"))
        found = where(lambda label: label.has("import export") if both else not label.has("generation"))
    ways = where(lambda label: label.flow == "export"), where(lambda label: label.flow != "export")
    tariffs = [label for way in ways if len(way) > 1 for label in way.values()]
    kinds = {(label.flow, (words("tariff") | {"off"}).intersection(label.words)) for label in tariffs}
    if not found:
        raise draft.question("no column holds electrical load.", "Give --value-column.")
    if len(kinds) < len(tariffs) or not all(label.is_tariff for label in tariffs):
        raise InputError(f"the load may be in {' or '.join([repr(one.key) for one in found][:6])}. {WHICH}")
    return found


def _complete(one: Sample, draft: Draft) -> None:
    labels = draft.having("unit", "channel", "flow")
    said = one.name.unit or name(one.suffix or "").unit
    above = next((name(each.rows[0]).unit for each in labels if each.index < 0), None)
    by_row = (draft.columns[each].labels or any(name(cell).unit for cell in each.cells) for each in labels)
    draft.state_unit(one, said or above, "kWh, Wh, kW or W", by_row=any(by_row))
    draft.assign(one, "value", sign=_sign(one.name))
    if draft.layout.values.cumulative is None and one.name.has("totals"):
        raise InputError(f"{one.key!r} sounds like a running total. Give --cumulative or --no-cumulative.")
