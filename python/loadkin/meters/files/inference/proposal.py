"""From a table's first rows, and what the user has said, to a whole layout."""

from loadkin.meters.files.draft import Draft
from loadkin.meters.files.inference.labels import attach_flags, propose_flags
from loadkin.meters.files.inference.readings import propose_meter, propose_readings
from loadkin.meters.files.inference.sample import Sample
from loadkin.meters.files.inference.start import is_unit
from loadkin.meters.files.inference.times import propose_stamps, propose_times
from loadkin.meters.files.inference.vocabulary import KNOWN
from loadkin.meters.files.inference.weather import propose_weather
from loadkin.meters.files.inference.zones import propose_zone
from loadkin.meters.files.state import ImportState


def propose(draft: Draft, state: ImportState) -> None:
    """A doubt raises an error that names an option."""
    if state.kind in KNOWN["lists"]:
        return _list(draft, state.kind)
    propose_times(draft)
    propose_zone(draft, state.timezone)
    propose_stamps(draft)
    if state.kind == "inputs":
        return _inputs(draft)
    propose_flags(draft)
    if state.kind == "readings":
        propose_readings(draft)
    else:
        propose_weather(draft, state.account.note)
    return attach_flags(draft)


def _inputs(draft: Draft) -> None:
    """Each column of numbers, or of yes and no, is a series, unless a column names each row's."""
    draft.take("channel", lambda one: one.name.is_one_of("series") and not one.holds_numbers)
    draft.take("value", _holds_series, None)
    if not (values := draft.having("value")) or (draft.having("channel") and len(values) > 1):
        raise draft.question("it is not clear which columns hold the series.", "Give --value-column.")
    # A row of units is no part of a series' name, unless that alone tells two apart.
    names = [" ".join(parts[:1] + [p for p in parts[1:] if not is_unit(p)]) for parts in draft.head.parts]
    for one in values:
        if names[one.index] != one.name.text and names.count(names[one.index]) == 1:
            draft.assign(one, "value", name=names[one.index])


def _holds_series(one: Sample) -> bool:
    numeric = one.holds_numbers and not (one.numbers_rows or one.holds_dates)
    return bool(one.name.text) and (
        numeric or one.mostly(lambda c: c.lower() in ("true", "false", "yes", "no"))
    )


def _list(draft: Draft, kind: str) -> None:
    if kind != "ratings":
        propose_meter(draft)
        if not draft.having("meter"):
            raise draft.question("no column names the meter.", "Call it meter_id, or give --meter-column.")
    rest = [one for one in draft.free() if one.name.text and (one.cells or kind == "register")]
    known = {one: k for k in KNOWN["lists"][kind] for one in rest if one.name.whole == k.replace("_", "")}
    if kind == "groups":
        for one in [] if draft.having("text") else [*known][:1] or (rest if len(rest) == 1 else []):
            draft.assign(one, "text", name="group")
        return
    for one in rest if kind == "register" else known:
        draft.assign(one, KNOWN["lists"][kind].get(known.get(one), "text"), name=known.get(one))
