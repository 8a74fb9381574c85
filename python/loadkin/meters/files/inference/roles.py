"""From a table's first rows, and what the user has said, to the role of each column."""

import re
from collections.abc import Callable

from loadkin.errors import InputError
from loadkin.meters.files.draft import Draft
from loadkin.meters.files.engine.head import TITLE
from loadkin.meters.files.inference.readings import propose_load
from loadkin.meters.files.inference.sample import Sample
from loadkin.meters.files.inference.times import propose_times
from loadkin.meters.files.inference.vocabulary import KNOWN, OF_LOAD, Name, name, words
from loadkin.meters.files.inference.weather import propose_weather
from loadkin.meters.files.layouts.model import Role

_PLAIN_FLAGS = {"actual", "missing", "invalid", "nodata", *words("estimated")} - {"e", "s", "es", "est"}
"""These are flags under any name."""


def _shows_flags(one: Sample) -> bool:
    texts = () if one.holds == "number" and one.cells else {*one.rows}
    return any(name(text).whole in _PLAIN_FLAGS for text in texts)


def _holds_units(one: Sample) -> bool:
    if one.name.is_one_of("unit_column"):
        return any(name(cell).unit or name(cell).is_not_load for cell in one.cells)
    return one.index >= 0 and one.holds == "text" and one.mostly(re.compile(r"(?i)[km]wh?|wh").fullmatch)


def _holds_channels(one: Sample) -> bool:
    """A column called `register` may hold the register's name or its total."""
    named = one.name.is_one_of("channel") or one.name.words == ["i", "e"]
    if one.holds != "text":
        return named and all(re.fullmatch(r"\d{1,2}|[\d.]+\.\d\.\d", cell) for cell in one.cells)
    if named or _holds_flows(one) or not all(name(cell).is_only_value for cell in one.cells):
        return named or (one.name.has("import") and one.name.has("export"))
    # `Received` or `export` alone may say how a row came to be in the file.
    cells = {name(cell) for cell in one.rows}
    both = {"import", "export"} <= {cell.flow for cell in cells}
    return both or any(cell.unit or {"import", "consumption"} & {*cell.words} for cell in cells)


def _holds_flows(one: Sample) -> bool:
    """The kind of reading, and not the kind of customer or of heating."""
    named = one.name.has("kind channel") and one.name.has_only("kind channel value record")
    within = named and one.index >= 0 and one.holds != "number"
    return within or (one.is_outer and one.name.is_one_of("channel quantity"))


_ROLES: list[tuple[Role, str, int | None, Callable[[Sample], object]]] = [
    ("flag", "readings weather", None, lambda c: (c.name.has("flag") and not c.name.unit) or _shows_flags(c)),
    ("updated", "readings", 1, lambda c: c.name.has("updated") and (c.holds == "date" or not c.cells)),
    ("length", "readings", 1, lambda c: c.name.is_one_of("length") and c.mostly(str.isdecimal)),
    ("unit", "readings outer", 1, _holds_units),
    ("channel", "readings", 3, _holds_channels),
    ("flow", "readings outer", 6, _holds_flows),
    ("station", "weather outer", 1, lambda c: c.name.is_one_of("station")),
    ("issued", "weather outer", 1, lambda c: c.name.has("issued") and (c.holds == "date" or not c.cells)),
    ("channel", "inputs", 1, lambda c: c.name.is_one_of("series") and c.holds != "number"),
]
"""Each role, where it occurs, how many columns may have it, and the test of one. The earlier goes first."""


def propose(draft: Draft) -> None:
    """A doubt raises an error that names an option."""
    kind = draft.state.kind
    if kind in KNOWN["lists"]:
        return _list(draft, kind)
    propose_times(draft)
    if kind == "readings":
        _meter(draft)
    for role, where, most, fits in _ROLES:
        columns = [] if kind not in where else draft.having("infer") if "outer" in where else draft.free()
        draft.take(role, sorted(filter(fits, columns), key=lambda one: not one.cells), most)
    for one in draft.having("updated"):
        draft.assign([one], "updated", zone="UTC" if one.name.has("utc") else None)
    _listed_channels(draft)
    {"readings": propose_load, "weather": propose_weather, "inputs": _inputs}[kind](draft)
    return _attach_flags(draft)


def _meter(draft: Draft) -> None:
    def holds_ids(one: Sample) -> bool:
        """A column called `House` may hold a house's readings, and one called `id` the rows' numbers."""
        if one.name.whole == "id" and one.holds == "number" and len(one.cells) > 2 and draft.having("time"):
            return any(len(set(each.cells)) < len(each.cells) for each in (one, *draft.having("time")))
        decimals = any(re.fullmatch(r"-?\d{1,4}[.,]\d*[1-9]", cell) for cell in one.cells)
        return not decimals or not {"id", "meter"}.isdisjoint(one.name.words)

    free = [] if draft.options.wide else draft.free() if draft.layout.values.meter else draft.having("infer")
    ids = [one for one in free if one.name.meter_rank is not None and holds_ids(one)]
    ids.sort(key=lambda one: (one.is_outer, not one.cells, one.name.meter_rank))
    given = {*ids[0].rows} if ids and draft.state.kind == "readings" and not draft.having("meter") else set()
    if len(given) > 1 and given & words("whole"):
        raise InputError(
            "the IDs seem to be a house and its circuits. Give --meter-column if each is a meter, or else "
            "--meter ID with --channel-column and --import-channels."
        )
    draft.take("meter", ids)


def _listed_channels(draft: Draft) -> None:
    """The options may list the texts of any column, or the titles of sheets."""
    listed = draft.label_signs.keys()
    if listed and not any(listed & one.rows for one in draft.having("channel", "flow")):
        found = [one for one in draft.having("infer") if listed & map(str.strip, one.rows)]
        for one in [one for one in found if not one.is_outer or one.key == TITLE][:1]:
            draft.assign([one], "flow" if one.is_outer else "channel")


def _attach_flags(draft: Draft) -> None:
    """A flag is of the values that it names or follows, of its whole row, or of something else."""

    def stem(label: Name) -> frozenset[str]:
        return frozenset(name(re.sub(r"[(\[].*", "", label.text)).words) - words("flag filler")

    flags, values = draft.having("flag") if draft.layout.is_open else [], draft.having("value")
    owners = {stem(one.name): one for one in values if flags}
    repeated = len({one.name for one in flags}) < len(flags)
    for place, one in enumerate(flags):
        paired = len(flags) == len(values) > 1 and (repeated or stem(one.name))
        if owner := owners.get(stem(one.name)) or (values[place] if paired else None):
            draft.assign([one], "flag", of=owner.key)
        elif not (one.name.has_only(f"{OF_LOAD} flag record") or _shows_flags(one)):
            draft.assign([one], "unused")


def _inputs(draft: Draft) -> None:
    """Each column of numbers, or of yes and no, is a series, unless a column names each row's."""
    truth = re.compile("(?i)true|false|yes|no").fullmatch
    series = [c for c in draft.free() if (c.holds == "number" and not c.numbers_rows) or c.mostly(truth)]
    draft.take("value", [one for one in series if one.name.text], None)
    if not (values := draft.having("value")) or (draft.having("channel") and len(values) > 1):
        raise draft.question("it is not clear which columns hold the series.", "Give --value-column.")
    # A row of units is no part of a series' name, unless that alone tells two apart.
    names = [" ".join(p[:1] + [part for part in p[1:] if not name(part).is_unit]) for p in draft.head.parts]
    for one in values:
        if names[one.index] != one.name.text and names.count(names[one.index]) == 1:
            draft.assign([one], "value", name=names[one.index])


def _list(draft: Draft, kind: str) -> None:
    if kind != "ratings":
        _meter(draft)
        if not draft.having("meter"):
            raise draft.question("no column names the meter.", "Call it meter_id, or give --meter-column.")
    rest = [one for one in draft.free() if one.name.text and (one.cells or kind == "register")]
    known = {one: k for k in KNOWN["lists"][kind] for one in rest if one.name.whole == k.replace("_", "")}
    if kind == "groups" and not draft.having("text"):
        draft.assign([*known][:1] or (rest if len(rest) == 1 else []), "text", name="group")
    for one in {"register": rest, "ratings": known}.get(kind, ()):
        draft.assign([one], KNOWN["lists"][kind].get(known.get(one), "text"), name=known.get(one))
