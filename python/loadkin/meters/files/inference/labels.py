"""Which columns label the values with a unit, channel, direction or flag, and what their texts mean."""

import re

from loadkin.errors import InputError
from loadkin.meters.files.cells.numbers import BLANKS
from loadkin.meters.files.draft import Draft
from loadkin.meters.files.engine.head import TITLE, Field
from loadkin.meters.files.engine.labels import CHANNEL_OPTIONS
from loadkin.meters.files.inference.sample import Sample
from loadkin.meters.files.inference.vocabulary import NOT_LOAD, OF_LOAD, Name, name, words
from loadkin.meters.files.inference.zones import zone_meant
from loadkin.meters.files.units import weather_unit

_FLAGS = {word: meaning for meaning in ("valid", "estimated", "missing") for word in words(meaning)}
_PLAIN_FLAGS = {"actual", "missing", "invalid", "nodata", *words("estimated")} - {"e", "s", "es", "est"}
"""These are flags under any name."""


def propose_flags(draft: Draft) -> None:
    draft.take("flag", lambda one: (one.name.has("flag") and not one.name.unit) or _shows_flags(one), None)


def attach_flags(draft: Draft) -> None:
    """A flag is of the values that it names or follows, of its whole row, or of something else."""
    flags, values = draft.having("flag") if draft.layout.is_open else [], draft.having("value")
    owners, repeated = {_stem(one.name): one for one in values}, len({one.name for one in flags}) < len(flags)
    for place, one in enumerate(flags):
        paired = len(flags) == len(values) > 1 and (repeated or _stem(one.name))
        if owner := owners.get(_stem(one.name)) or (values[place] if paired else None):
            draft.assign(one, "flag", of=owner.key)
        elif not (one.name.has_only(f"{OF_LOAD} flag record") or _shows_flags(one)):
            draft.assign(one, "unused")


def propose_channels(draft: Draft) -> None:
    title = draft.head.sheet.title
    if title in draft.label_signs and not any(draft.label_signs.keys() & one.rows for one in draft.samples):
        draft.take("flow", lambda one: one.key == TITLE, outer=True)
    said = draft.having("flow") or draft.options.signs or not draft.layout.is_open
    if draft.head.sheet.path and name(title).flow in ("export", "ignore") and not said:
        raise InputError(
            f"its rows are under {title!r}, and so may be no load. Give --import-channels {title!r} if they "
            f"are, or --export-channels {title!r} if they are export."
        )
    draft.take("unit", _holds_units, outer=True)
    draft.take("channel", _holds_channels, 3)
    draft.take("channel", lambda one: draft.label_signs.keys() & one.cells and not _holds_kinds(one))
    draft.take(
        "flow",
        lambda one: _holds_kinds(one) or (draft.is_outer(one) and one.name.is_one_of("channel quantity")),
        6,
        outer=True,
    )


class Meanings:
    """Answers the engine about texts that the layout does not list."""

    def __init__(self, draft: Draft, store_zone: str) -> None:
        self._draft, self._given, self._store_zone, self._seen = draft, draft.layout, store_zone, set[Name]()

    def __call__(self, each: Field, text: str) -> str:
        draft, label, role = self._draft, name(text), each.column.role
        others = draft.samples[each.index].cells if each.index >= 0 else []
        if role == "zone":
            said = " / ".join(sorted({text, *filter(str.isalpha, others if text.isalpha() else ())}))
            return zone_meant(said, self._given.time.zone, self._store_zone) if text else ""
        if role == "flag":
            # N and F are null and final beside A for actual, and may be anything elsewhere.
            known = _FLAGS | {"n": "missing", "f": "estimated"} if "A" in others else _FLAGS
            meaning = known.get(label.whole) or ("valid" if text.lower() in BLANKS else "")
            listed = draft.options.missing_flags
            return "missing" if text in listed else "valid" if listed and meaning != "estimated" else meaning
        if draft.layout.kind != "readings":
            return (weather_unit(text) or "") if role == "unit" else ""
        if role == "unit":
            flow = "ignore" if label.is_not_load or text in ("V", "A") else None
        elif role == "flow":
            flow = draft.label_signs.get(text) or (label.flow if each.index < 0 else _kind_meaning(label))
        else:
            flow = draft.label_signs.get(text, "ignore") if draft.label_signs else self._flow(each, label)
        return "ignore" if flow == "ignore" else " ".join(filter(None, (flow, label.unit)))

    def _flow(self, each: Field, label: Name) -> str | None:
        if each.column.labels and not self._given.is_open:
            raise InputError(
                f"it does not fit the layout, which has no channel {label.text!r} in {each.key!r}."
            )
        self._seen.add(label)
        if {True, False} == {one.has("export") for one in self._seen if one.has("export generation")}:
            raise InputError(f"{each.key!r} has export and generation, which overlap. {CHANNEL_OPTIONS}")
        return label.flow


def _stem(label: Name) -> frozenset[str]:
    return frozenset(name(re.sub(r"[(\[].*", "", label.text)).words) - words("flag filler")


def _shows_flags(one: Sample) -> bool:
    return not (one.holds_numbers and one.cells) and any(name(c).whole in _PLAIN_FLAGS for c in set(one.rows))


def _holds_units(one: Sample) -> bool:
    if one.name.is_one_of("unit_column"):
        return any(name(cell).unit or name(cell).is_not_load for cell in one.cells)
    return one.index >= 0 and one.mostly(re.compile(r"(?i)[km]wh?|wh").fullmatch)


def _holds_channels(one: Sample) -> bool:
    """A column called `register` may hold the register's name or its total."""
    named = one.name.is_one_of("channel") or one.name.words == ["i", "e"]
    if one.holds_numbers:
        return named and all(re.fullmatch(r"\d{1,2}|[\d.]+\.\d\.\d", cell) for cell in one.cells)
    if named or _holds_kinds(one) or not all(name(cell).is_only_value for cell in one.cells):
        return named or (one.name.has("import") and one.name.has("export"))
    # `Received` or `export` alone may say how a row came to be in the file.
    cells = {name(cell) for cell in one.rows}
    both = {"import", "export"} <= {cell.flow for cell in cells}
    return both or any(cell.unit or {"import", "consumption"} & {*cell.words} for cell in cells)


def _holds_kinds(one: Sample) -> bool:
    """The kind of reading, and not the kind of customer or of heating."""
    named = one.name.has("kind channel") and one.name.has_only("kind channel value record")
    return named and one.index >= 0 and not one.holds_numbers


def _kind_meaning(label: Name) -> str | None:
    """A `type` may describe the customer, so `Water works` is not water and `Solar` need not be export."""
    if label.whole in ("solar", "pv"):
        raise InputError(
            f"rows of the type {label.text!r} may be load or the panels' output. {CHANNEL_OPTIONS}"
        )
    if not label.has_only(f"{OF_LOAD} {NOT_LOAD}", "natural"):
        return _FLAGS.get(label.whole) if len(label.whole) > 3 else None
    return None if label.flow == "import" and not label.has("import") else label.flow
