"""Whether each column of a table is a meter. They could also be the channels, prices and gas of one meter."""

import re
from collections import Counter

from loadkin.errors import InputError
from loadkin.meters.files.draft import Draft
from loadkin.meters.files.inference.sample import Sample
from loadkin.meters.files.inference.vocabulary import NOT_LOAD, UNIT_SUFFIX, Name, name, words
from loadkin.meters.files.layouts.model import TIME_ROLES

_UNITS = re.compile(f"(?i)(?:{UNIT_SUFFIX.replace('(?<![a-z])', '(?<![a-z0-9])')})+$")
_WAYS = words("import export generation") | {"consumption", "peak", "offpeak", "shoulder", "day", "night"}
_WAY_WORDS = "|".join(sorted(_WAYS))
_WAY = (
    rf"(?:(?<![A-Za-z])|(?=[A-Z][a-z]))(?i:(?:{_WAY_WORDS}|o(?:n|ff)[ _-]?peak)(?:[ _-]?t\d)?)(?![a-z])[\W_]*"
)
_REGISTER = re.compile(r"(?<![\d.])[12]\.(?:[89]|29)\.\d\b|(?<!\w)(?:[+-]A|A[+-])(?!\w)")
_CLAMP = re.compile(r"(?i)(l|ch|ct|channel|kanal|phase|fase|appliance)[ _]?\d\d?")
_MOST_CHANNELS = 20


def meter_columns(free: list[Sample], draft: Draft) -> dict[str, dict[Sample, Name]]:
    """Each meter's columns, with what their names say besides the meter. Empty if that is not borne out."""
    sure, shapes = draft.options.wide, {re.sub(r"\d", "0", one.key) for one in free[:50] if one.holds_numbers}
    columns = [
        one for one in free if one.holds_numbers or one.name.unit or re.sub(r"\d", "0", one.key) in shapes
    ]
    columns = [one for one in columns if sure or not _is_no_meter(one.name)]
    ids = [_id(one, draft) for one in columns]
    if twice := [meter for meter, count in Counter(ids).items() if count > 1 and meter]:
        raise InputError(f"two columns are both named {twice[0]!r}. Give --ignore-columns, or --meter ID.")
    owners = [meter if sure else _owner(meter) for meter in ids]
    if len(set(owners)) == len(ids) and not all(one.name.has("import export") for one in columns):
        owners = ids
    found: dict[str, dict[Sample, Name]] = {}
    for one, owner in zip(columns, owners, strict=True):
        found.setdefault(owner, {})[one] = name("" if owners is ids else one.name.text.replace(owner, " ", 1))
    borne_out = found and all(owners) and (sure or _are_meters(columns, [*map(name, found)], free, draft))
    return found if borne_out else {}


def _id(one: Sample, draft: Draft) -> str:
    """Without its unit, unless the store has the meter with it."""
    written: str = draft.head.parts[one.index][0]
    if name(written).unit and draft.is_stored(written):
        return written
    return _UNITS.sub("", one.name.text) if one.name.unit else one.name.text


def _is_no_meter(label: Name) -> bool:
    return label.has("reactive") or (bool(label.words) and label.has_only(f"{NOT_LOAD} time summary"))


def _owner(label: str) -> str:
    """The meter in `A import` or `Import A`."""
    if _WAYS.isdisjoint(name(label).words):
        return label
    owner, found = re.subn(f"(?:{_WAY})+$", "", label)
    return (owner if found else re.sub(f"^(?:{_WAY})+", "", label)).strip(" _-.:/()[]")


def _are_meters(columns: list[Sample], owners: list[Name], free: list[Sample], draft: Draft) -> bool:
    labels, flows = [one.name for one in columns], {one.flow if len(one.text) < 3 else None for one in owners}
    times = zip(*(one.rows for one in draft.having(*TIME_ROLES)), strict=True)
    stamps = [row for row in times if row[0].strip()]
    doubts = (
        # Times repeat, or a column looks like IDs: the meter is in a column whose name is not known.
        3 * len(set(stamps)) < 2 * len(stamps) or (len(columns) < 5 and any(one.holds_codes for one in free)),
        # The names are those of tariffs, or codes for both directions such as E1 and B1.
        all(one.is_tariff for one in labels) or flows == {"import", "export"},
        # A line above the table names the meter.
        draft.having("meter") and (len(columns) == 1 or None not in flows),
        # One is the whole of the others, a register's code, or a price or the like.
        any(one.has("whole measure") or _REGISTER.search(one.text) for one in labels),
        any(one.is_not_load and not one.has("other") for one in labels),
    )
    shared = set.intersection(*({*one.words} for one in owners)) if len(owners) > 1 else set()
    own = {one: name(" ".join(word for word in one.words if word not in shared)) for one in owners}
    measuring = 3 * sum(_says_what(one, own[one]) for one in owners) >= len(owners)
    if any(doubts) or (measuring and len(owners) > 1):
        return False
    placed = 2 * sum(_says_where(one, own[one]) for one in owners) >= len(owners)
    alike = len({not (one.name.unit or one.suffix) for one in columns}) == 1
    shown = alike and not measuring and (placed or not 1 < len(owners) <= _MOST_CHANNELS)
    # Unknown words may name places, or channels in another language. Only the store can tell.
    return shown or 2 * sum(draft.is_stored(one.text) for one in owners) >= len(owners)


def _says_what(label: Name, own: Name) -> bool:
    """`own` has the words that not every column has. `Gas 1` is a quantity, and `Gas Street` is not."""
    quantity = own.has("value import export generation") or (own.has("other") and not label.has("where"))
    return quantity or label.has("circuit") or bool(_CLAMP.fullmatch(label.text))


def _says_where(label: Name, own: Name) -> bool:
    return label.has("device place where") or any(len(word) == 1 or not word.isalpha() for word in own.words)
