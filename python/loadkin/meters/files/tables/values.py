"""Which columns hold load, and in what unit."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from loadkin.errors import InputError
from loadkin.meters.files.cells import names
from loadkin.meters.files.cells.names import UNITS, Name, Unit, name
from loadkin.meters.files.layouts import Layout
from loadkin.meters.files.series.channels import Channel
from loadkin.meters.files.tables.header import Column, Header
from loadkin.meters.files.tables.when import Moment
from loadkin.settings.reading import ReadSettings

_UNIT_SUFFIX = "(?i)" + names.UNIT_SUFFIX.replace("(?<![a-z])", "(?<![a-z0-9])")
_WAYS = names.IMPORT | names.EXPORT | names.GENERATION | {"consumption", "peak", "shoulder", "day", "night"}
_WAY = (
    r"(?:(?<![A-Za-z])|(?=[A-Z][a-z]))"
    rf"(?i:(?:{'|'.join(sorted(_WAYS))}|o(?:n|ff)[ _-]?peak)(?:[ _-]?t\d)?)(?![a-z])[\W_]*"
)
_REACTIVE = frozenset({"reactive", "kvarh", "varh", "kvar", "kvah", "kva"})
_NOT_METERS = (
    names.NOT_LOAD | names.TIME | {"total", "sum", "mean", "average", "year", "month", "weekday", "row"}
)


@dataclass(frozen=True)
class Value:
    column: Column
    unit: Unit | None
    """None where a column gives each row's."""
    meter: str | None = None
    channel: Channel | None = None


def meter_columns(
    numeric: list[Column], time: Moment, header: Header, settings: ReadSettings, *, named: bool
) -> list[Value]:
    """The columns, if each is a meter's. `named` says that the file may be one meter's."""
    listed = settings.import_channels + settings.export_channels
    if settings.meter or any(column.name.text in listed for column in numeric):
        return []
    columns = [
        column for column in numeric if not (column.name.words and _NOT_METERS.issuperset(column.name.words))
    ]
    columns = [column for column in columns if not column.name.has(_REACTIVE)]
    if named and all(re.fullmatch(r"[ebl]\d(k?wh?)?", "".join(column.name.words)) for column in columns):
        return []
    # T1 and T2 may be transformers, unless there is nothing else.
    tariffs = all(column.name.is_tariff for column in columns)
    quantities = sum(
        c.name.is_only_value or tariffs or (c.name.has(_WAYS) and c.name.is_tariff) for c in columns
    )
    stamps = list(zip(*(column.sample for column in time.columns), strict=True))
    filled = [cells for cells in stamps if cells[0].strip()]
    if 3 * quantities >= len(columns) or 3 * len(set(filled)) < 2 * len(filled):
        return []
    if len(columns) == 1 and (named or columns[0].name.has(names.VALUE)):
        return []
    ids = [re.sub(_UNIT_SUFFIX, "", column.name.text) for column in columns]
    if not all(ids) or not all(column.name.unit for column in columns):
        ids = [column.name.text for column in columns]
    if len(set(ids)) < len(ids):
        raise InputError(f"two columns are both named {next(id for id in ids if ids.count(id) > 1)!r}.")
    owners: dict[str, list[Column]] = {}
    for column, meter in zip(columns, ids, strict=True):
        owners.setdefault(_owner(meter), []).append(column)
    if len(owners) == len(columns) and not all(c.name.has(names.IMPORT | names.EXPORT) for c in columns):
        return [Value(column, None, meter) for column, meter in zip(columns, ids, strict=True)]
    if "" in owners:
        return []
    return [
        replace(value, meter=owner)
        for owner, own in owners.items()
        for value in load_columns([_without(owner, column) for column in own], header, settings)
    ]


def _owner(label: str) -> str:
    """The meter in `A import kWh` or `Import A`."""
    if not name(label).has(_WAYS | {"offpeak"}):
        return label
    label = re.sub(_UNIT_SUFFIX, "", label)
    owner, found = re.subn(f"(?:{_WAY})+$", "", label)
    return (owner if found else re.sub(f"^(?:{_WAY})+", "", label)).strip(" _-.:/()[]")


def _without(owner: str, column: Column) -> Column:
    """`A import kWh` as `import kWh`."""
    words = [*column.name.words]
    for word in name(owner).words:
        if word in words and word not in UNITS:
            words.remove(word)
    return replace(column, name=name(" ".join(words) or "value"))


def channel_of(column: Column, settings: ReadSettings) -> Channel | None:
    text = column.name.text
    if text in settings.import_channels or text in settings.export_channels:
        return Channel(text, text in settings.export_channels, optional=True)
    return Channel("export", export=True, optional=True) if column.name.flow == "export" else None


def load_columns(numeric: list[Column], header: Header, settings: ReadSettings) -> list[Value]:
    """One column of load, or of import and of export, or one for each of their tariffs."""
    if listed := [c for c in numeric if c.name.text in settings.import_channels + settings.export_channels]:
        return [Value(column, None, channel=channel_of(column, settings)) for column in listed]
    found = [column for column in numeric if column.name.is_value or column.name.is_tariff]
    found = found or [column for column in numeric if not column.name.has(names.NOT_LOAD)]
    preferences: list[Callable[[Name], object]] = [
        lambda label: label.unit and not label.unit.power,
        lambda label: label.has(names.TOTALS) == bool(settings.cumulative),
        lambda label: "net" in label.words,
    ]
    for better in preferences:
        # An export column in another unit, or in none, is still export.
        kept = [column for column in found if better(column.name)]
        if kept and not any("net" in column.name.words or column.name.flow == "export" for column in kept):
            kept += [column for column in found if column.name.flow == "export"]
        found = kept or found
    if all(any(column.name.has(way) for column in found) for way in (names.IMPORT, names.EXPORT)):
        # What the grid's meter shows already allows for what the house generated and consumed.
        found = [column for column in found if column.name.has(names.IMPORT | names.EXPORT)]
    elif any(column.name.has(names.IMPORT) for column in found):
        found = [column for column in found if not column.name.has(names.GENERATION)]
    exports = [column for column in found if column.name.flow == "export"]
    ways = exports, [column for column in found if column.name.flow != "export"]
    tariffs = [column for way in ways if len(way) > 1 for column in way]
    kinds = {(c.name.flow, *sorted((names.TARIFF | {"off"}).intersection(c.name.words))) for c in tariffs}
    if not found or len(kinds) < len(tariffs) or not all(column.name.is_tariff for column in tariffs):
        which = " or ".join(column.label for column in found[:6])
        raise InputError(
            f"the load may be in {which}. Give --value-column, or --import-channels and --export-channels."
            if found
            else f"no column holds electrical load. {header.listing} Give --value-column."
        )
    channels = {c.index: Channel(" ".join(c.name.words), c in exports, optional=True) for c in tariffs}
    return [Value(c, None, channel=channels.get(c.index) or channel_of(c, settings)) for c in found]


def unit_of(column: Column, stated: Unit | None, layout: Layout) -> Unit:
    said, given = column.name.unit or stated, layout.settings.unit
    if said and given and said.name != given:
        raise InputError(f"it gives {column.label} in {said.name}, but --unit says {given}.")
    unit = said or UNITS.get((given or layout.usual_unit or "").lower())
    if unit is None:
        raise InputError(f"the unit of {column.label} is not stated. Give --unit kWh, Wh, kW or W.")
    if unit.power and layout.settings.cumulative:
        raise InputError(f"a register counts energy, but {column.label} is in {unit.name}.")
    return unit
