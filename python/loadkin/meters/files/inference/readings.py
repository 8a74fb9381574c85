"""Which columns hold load: of which meter, with what sign and in what unit."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import chain

from loadkin.errors import InputError
from loadkin.meters.files.draft import Draft
from loadkin.meters.files.inference.sample import Sample
from loadkin.meters.files.inference.times import written_times
from loadkin.meters.files.inference.vocabulary import KNOWN, NOT_LOAD, UNIT_SUFFIX, Name, name, words

WHICH = "Give --value-column, or --import-channels and --export-channels."
WHOSE = "Give --meter-column, or --meter ID for a file of one meter, or --wide if each column is a meter."
_UNITS = re.compile(f"(?i)(?:{UNIT_SUFFIX.replace('(?<![a-z])', '(?<![a-z0-9])')})+$")
_ONE = re.compile(r" *(1([.,]0*)?)? *")
_WAYS = "|".join([*words("import export generation"), "consumption|shoulder|day|night|(?:on|off)?[ _-]?peak"])
_WAY = rf"(?:(?:(?<![A-Za-z])|(?=[A-Z][a-z]))(?i:(?:{_WAYS})(?:[ _-]?t\d)?)(?![a-z])[\W_]*)+"
MOST_CHANNELS = 100
"""No logger has more for one meter."""


def propose_load(draft: Draft) -> None:
    for one in draft.having("infer"):
        is_scale = one.name.is_one_of("scale") or one.name.whole.endswith("multiplier")
        if is_scale and one.holds == "number" and not all(map(_ONE.fullmatch, one.rows)):
            raise InputError(f"{one.key!r} may scale the values. Give --ignore-columns, or a --layout.")
    free, only = [c for c in draft.free() if c.name.text and not c.numbers_rows], draft.layout.values.meter
    if not (draft.having("value") or only) and all(one.is_outer for one in draft.having("meter")):
        _meter_columns(free, draft)
    if any(column.meter for column in draft.columns.values()):
        draft.assign(draft.having("meter"), "ignore")
    elif not (draft.having("meter") or only):
        raise draft.question("no column names the meter.", WHOSE)
    elif not draft.having("value"):
        numeric = [one for one in free if (one.holds == "number" or one.name.unit) and not one.holds_codes]
        _load({one: one.name for one in numeric}, draft, None)
    labels = draft.having("unit", "channel", "flow")
    above = next((name(each.rows[0]).unit for each in labels if each.index < 0), None)
    by_row = any(draft.columns[each].labels or any(name(cell).unit for cell in each.cells) for each in labels)
    by_row = by_row or bool(draft.having("unit"))
    for one in draft.having("value"):
        draft.state_unit(one, one.name.unit or name(one.suffix or "").unit or above, by_row=by_row)
        if not draft.columns[one].sign:
            draft.assign([one], "value", sign=one.name.sign)
        unscaled = not (draft.options.scale or draft.columns[one].scale)
        if unscaled and re.search(KNOWN["scaled"], one.key):
            raise InputError(f"{one.key!r} may be scaled. Give --scale: the factor to {one.name.unit}, or 1.")
        if unscaled and draft.layout.is_open and one.name.sign == "import" and one.is_negative:
            raise InputError(f"{one.key!r} is negative. Give --scale -1 if that is load, or else --scale 1.")
        if draft.layout.values.cumulative is None and one.name.has("totals"):
            raise InputError(f"{one.key!r} sounds like a total. Give --cumulative or --no-cumulative.")
    if draft.layout.is_open and not (draft.options.signs or draft.having("flow", "channel")):
        _refuse_other_subject(draft)


def _refuse_other_subject(draft: Draft) -> None:
    """Only a title, or the key of a JSON table, may say that the values are generation, export or gas."""
    sheet, values = draft.head.sheet, draft.having("value")
    keyed = sheet.path and name(sheet.title).flow in ("export", "ignore")
    cells = chain(*sheet.head[: draft.head.skip], (one.rows[0] for one in draft.samples if one.is_outer))
    titles = [cell for cell in cells if re.fullmatch(KNOWN["subject"], cell.strip())]
    if not (keyed or (titles and len(values) == 1 and values[0].name.sign == "net")):
        return
    said, given = (sheet.title, sheet.title) if keyed else (titles[0], values[0].key)
    raise InputError(
        f"its rows are under {said!r}, and so may be no load. Give --import-channels {given!r} if they are, "
        f"or --export-channels {given!r} if they are export."
    )


def _load(found: dict[Sample, Name], draft: Draft, meter: str | None) -> None:
    """A meter has one column of load, or of import and of export, or one for each of their tariffs."""

    def where(holds: Callable[[Name], object]) -> dict[Sample, Name]:
        return {one: label for one, label in found.items() if holds(label)}

    found = rivals = where(lambda n: n.is_value or n.is_tariff) or where(lambda n: not n.is_not_load)
    preferences: list[Callable[[Name], object]] = [
        lambda label: not label.has("comparison"),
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
    # A name such as `pv_size_kw` or `eac_kwh` sounds like a reading, but its values are not.
    fixed = any(one.is_steady for one in where(lambda n: not (n.is_only_value or n.is_tariff)))
    fixed = fixed and not all(one.is_steady for one in rivals)
    # kWh alone do not make `Gaz (kWh)` the load, beside a column that is called `usage`.
    plain = any(n.is_only_value and not (n.unit or n.has("totals")) for n in rivals.values())
    outbid = fixed or (plain and all(label.has_unknown_subject for label in found.values()))
    if outbid or len(kinds) < len(tariffs) or not all(label.is_tariff for label in tariffs):
        keys = [repr(one.key) for one in (rivals if outbid else found)]
        raise InputError(f"the load may be in {' or '.join(keys[:6])}. {WHICH}")
    for one, label in found.items():
        tariff = " ".join(label.words) if label.is_tariff else None
        draft.assign([one], "value", meter=meter, sign=label.sign, name=tariff)


def _meter_columns(free: list[Sample], draft: Draft) -> None:
    """Gives each column a meter, if the names allow. They could also be the channels and prices of one."""
    sure, is_stored, ids = draft.options.wide, draft.state.meters.is_stored, {}
    # A column whose name has the shape of a meter's is one too: M3 beside M2 is no cubic metres.
    shapes = {one: re.sub(r"\d|^\w$", "0", one.key) for one in free}
    usual = {shapes[one] for one in free[:50] if one.holds == "number" and not _is_no_meter(one.name)}
    for one in free:
        label, written = one.name, draft.head.parts[one.index][0]
        numeric = one.holds == "number" or label.unit
        if shapes[one] in usual or (numeric and (sure or not _is_no_meter(label))):
            # An ID is without its unit, unless the store has the meter with it.
            bare = _UNITS.sub("", label.text) if label.unit else label.text
            ids[one] = written if name(written).unit and is_stored(written) else bare
    if twice := [meter for meter, count in Counter(ids.values()).items() if count > 1 and meter]:
        raise InputError(f"two columns are both named {twice[0]!r}. Give --ignore-columns, or --meter ID.")
    owners: dict[str, dict[Sample, Name]] = {}
    for one, text in ids.items():
        owner = text if sure or not one.name.has("import export generation tariff value") else _owner(text)
        owners.setdefault(owner, {})[one] = name(one.name.text.replace(owner, " ", 1))
    if sure or (len(owners) == len(ids) and not all(one.name.has("import export") for one in ids)):
        owners = {text: {one: name("")} for one, text in ids.items()}
    if owners and all(owners) and (sure or _are_meters([*ids], [*map(name, owners)], draft)):
        draft.assumed |= set() if sure else {"meters"}
        for meter, columns in owners.items():
            if len(columns) == 1 and not any(label.words for label in columns.values()):
                draft.assign(columns, "value", meter=meter, sign="net")
            else:
                _load(columns, draft, meter)


def _is_no_meter(label: Name) -> bool:
    return label.has("reactive") or (bool(label.words) and label.has_only(f"{NOT_LOAD} time summary"))


def _owner(label: str) -> str:
    """The meter in `A import` or `Import A`."""
    owner, found = re.subn(f"{_WAY}$", "", label)
    return (owner if found else re.sub(f"^{_WAY}", "", label)).strip(" _-.:/()[]")


def _are_meters(columns: list[Sample], owners: list[Name], draft: Draft) -> bool:
    labels = [one.name for one in columns if _UNITS.sub("", one.key).lower() not in ("m3", "co2")]
    flows = {one.flow if len(one.text) < 3 else None for one in owners}
    shared = set.intersection(*({*one.words} for one in owners)) if len(owners) > 1 else set()
    own = {one: {*one.words} - shared for one in owners}
    times, quantities = written_times(draft), 3 * sum(_says_what(n, own[n]) for n in owners) >= len(owners)
    doubts = (
        # Times repeat, or a column looks like IDs: the meter is in a column whose name is not known.
        3 * len(set(times)) < 2 * len(times),
        len(columns) < 5 and any(one.holds_codes for one in draft.free()),
        # The names are those of tariffs, or codes for both directions such as E1 and B1.
        all(one.name.is_tariff for one in columns) or flows == {"import", "export"},
        # A line above the table names the meter.
        draft.having("meter") and (len(columns) == 1 or None not in flows),
        # One is the whole of the others, a register's code, or a price or the like.
        any(one.has("whole measure") or re.search(KNOWN["register"], one.text) for one in labels),
        any(one.is_not_load and not one.has("other") for one in labels),
        quantities and len(owners) > 1,
    )
    # Other words than places and codes may name meters, or channels in a language that is not known.
    placed = sum(n.is_place or any(len(w) == 1 or not w.isalpha() for w in own[n]) for n in owners)
    alike = len({not (one.name.unit or one.suffix) for one in columns}) == 1
    shown = alike and not quantities and (2 * placed >= len(owners) or not 1 < len(owners) <= MOST_CHANNELS)
    return not any(doubts) and (shown or are_stored([one.text for one in owners], draft))


def are_stored(ids: list[str], draft: Draft) -> bool:
    return 2 * sum(map(draft.state.meters.is_stored, ids)) >= len(ids)


def _says_what(label: Name, own: set[str]) -> bool:
    """`own` has the words that not every column has. `Gas 1` is a quantity, and `Gas Street` is not."""
    other = own & words("other") and not label.has("where")
    quantity = other or own & words("value import export generation")
    return bool(quantity or label.has("circuit") or re.fullmatch(KNOWN["terminal"], label.text))
