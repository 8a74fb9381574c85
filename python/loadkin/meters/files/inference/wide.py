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


def meter_columns(free: list[Sample], draft: Draft) -> dict[str, dict[Sample, Name]]:
    """Each meter's columns, with what their names say besides the meter. Empty if that is not borne out."""
    sure, shapes = draft.options.wide, {re.sub(r"\d", "0", one.key) for one in free[:50] if one.holds_numbers}
    columns = [
        one for one in free if one.holds_numbers or one.name.unit or re.sub(r"\d", "0", one.key) in shapes
    ]
    columns = [one for one in columns if sure or not _is_no_meter(one.name)]
    ids = [_UNITS.sub("", one.name.text) if one.name.unit else one.name.text for one in columns]
    if twice := [meter for meter, count in Counter(ids).items() if count > 1 and meter]:
        raise InputError(f"two columns are both named {twice[0]!r}. Give --ignore-columns, or --meter ID.")
    owners = [meter if sure else _owner(meter) for meter in ids]
    if len(set(owners)) == len(ids) and not all(one.name.has("import export") for one in columns):
        owners = ids
    found: dict[str, dict[Sample, Name]] = {}
    for one, owner in zip(columns, owners, strict=True):
        found.setdefault(owner, {})[one] = name("" if owners is ids else one.name.text.replace(owner, " ", 1))
    return found if found and all(owners) and (sure or _are_meters(columns, set(owners), free, draft)) else {}


def _is_no_meter(label: Name) -> bool:
    return label.has("reactive") or (bool(label.words) and label.has_only(f"{NOT_LOAD} time summary"))


def _owner(label: str) -> str:
    """The meter in `A import` or `Import A`."""
    if _WAYS.isdisjoint(name(label).words):
        return label
    owner, found = re.subn(f"(?:{_WAY})+$", "", label)
    return (owner if found else re.sub(f"^(?:{_WAY})+", "", label)).strip(" _-.:/()[]")


def _is_often_idle(one: Sample) -> bool:
    cells = [cell.strip() for cell in one.rows if cell.strip()]
    return len(cells) >= 24 and 4 * sum(not cell.strip("0.,") for cell in cells) >= len(cells)


def _are_meters(columns: list[Sample], owners: set[str], free: list[Sample], draft: Draft) -> bool:
    labels, named = [one.name for one in columns], bool(draft.having("meter"))
    stamps = [
        row for row in zip(*(one.rows for one in draft.having(*TIME_ROLES)), strict=True) if row[0].strip()
    ]
    measured = [words(f"value import export {NOT_LOAD}").intersection(name(one).words) for one in owners]
    shared = frozenset.intersection(*measured) if len(owners) > 1 else frozenset()
    letters = {owner[0].lower() if re.fullmatch(r"(?i)[ebqkl]\d", owner) else "" for owner in owners}
    in_words = all(re.fullmatch(r"\D{5,}", owner) for owner in owners)
    doubts = (
        # Times repeat, or a column looks like IDs: the meter is in a column whose name is not known.
        3 * len(set(stamps)) < 2 * len(stamps) or (len(columns) < 5 and any(one.holds_codes for one in free)),
        # The names differ in what is measured, in the tariff or in the phase, and not in where.
        3 * sum(bool(own - shared) for own in measured) >= len(owners)
        or all(one.is_tariff for one in labels),
        3 * sum(n.is_only_value or (n.is_tariff and not _WAYS.isdisjoint(n.words)) for n in labels)
        >= len(labels),
        "" not in letters and (named or letters == {"l"} or letters >= {"e", "b"}),
        all(re.search(r"(?i)phase|fase", owner) for owner in owners) or (named and len(columns) == 1),
        # One is the whole of the others, or has a register's OBIS code, or a sign for its direction.
        any(one.has("whole") or _REGISTER.search(one.text) for one in labels),
        # Of a few names in unknown words, one may be that of solar panels, which are idle much of the time.
        1 < len(columns) < 4 and in_words and any(map(_is_often_idle, columns)),
        # Some are prices or the like, or lack the unit that the others have.
        any(one.has("measure") or (one.is_not_load and not one.has("other")) for one in labels),
        len({not (one.name.unit or one.suffix) for one in columns}) > 1,
    )
    return not any(doubts)
