"""What the texts in a column of units, channels, directions, flags or zones mean."""

from loadkin.errors import InputError
from loadkin.meters.files.cells.numbers import BLANKS
from loadkin.meters.files.draft import Draft
from loadkin.meters.files.engine.head import Field
from loadkin.meters.files.engine.labels import CHANNEL_OPTIONS
from loadkin.meters.files.inference.times import zone_meant
from loadkin.meters.files.inference.vocabulary import NOT_LOAD, OF_LOAD, Name, name, words
from loadkin.meters.files.units import weather_unit

_FLAGS = {word: meaning for meaning in ("valid", "estimated", "missing") for word in words(meaning)}


class Meanings:
    """Answers the engine about texts that the layout does not list."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._given, self._channels = draft, draft.layout, set[Name]()

    def __call__(self, each: Field, text: str) -> str:
        draft, label, role = self._draft, name(text), each.column.role
        others = draft.samples[each.index].cells if each.index >= 0 else []
        if role == "zone":
            said = " / ".join(sorted({text, *filter(str.isalpha, others if text.isalpha() else ())}))
            return zone_meant(said, self._given.time.zone, draft.state.timezone) if text else ""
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
            flow = draft.label_signs.get(text, "ignore") if draft.label_signs else self._channel(each, label)
        return "ignore" if flow == "ignore" else " ".join(filter(None, (flow, label.unit)))

    def _channel(self, each: Field, label: Name) -> str | None:
        if each.column.labels and not self._given.is_open:
            raise InputError(f"it does not fit the layout, whose {each.key!r} has no channel {label.text!r}.")
        self._channels.add(label)
        if {True, False} == {one.has("export") for one in self._channels if one.has("export generation")}:
            raise InputError(f"{each.key!r} has export and generation, which overlap. {CHANNEL_OPTIONS}")
        return label.flow


def _kind_meaning(label: Name) -> str | None:
    """A `type` may describe the customer, so `Water works` is not water and `Solar` need not be export."""
    if label.whole in ("solar", "pv"):
        raise InputError(f"rows of the type {label.text!r} may be load or solar output. {CHANNEL_OPTIONS}")
    if not label.has_only(f"{OF_LOAD} {NOT_LOAD}", "natural"):
        return _FLAGS.get(label.whole) if len(label.whole) > 3 else None
    return None if label.flow == "import" and not label.has("import") else label.flow
