"""A layout in words, for the account."""

from collections.abc import Sequence

from loadkin.meters.files.engine.head import Field, Fields, Head
from loadkin.meters.files.layouts.model import Layout, Role
from loadkin.phrases import count

_LABELS: dict[Role, str] = {"channel": "channels", "flow": "directions", "unit": "units", "flag": "flags"}
_OTHERS: dict[Role, str] = {
    "length": "lengths",
    "scale": "scales",
    "updated": "updates",
    "issued": "issue times",
}


def described(head: Head, fields: Fields, layout: Layout) -> str:
    sheet, values, words = head.sheet, fields.every("value"), [head.sheet.form]
    by_day = bool(values) and (values[0].column.at is not None or values[0].column.period is not None)
    if values and layout.kind == "readings":
        words.append(
            "a day a row" if by_day else "a meter a column" if values[0].column.meter else "a reading a row"
        )
    if head.skip:
        words.append(f"{count(head.skip, sheet.word)} above the table")
    words += [f"{field.column.role}s in {field.key!r}" for field in fields.every("meter", "station")]
    if values:
        words += _times(fields, layout, by_day)
        words += _values(values, layout)
    words += [
        f"{field.column.name or field.key} in {field.key!r}"
        for field in fields.every("text", "date", "number")
    ]
    words += [f"{what} in {_keys(found)}" for role, what in _OTHERS.items() if (found := fields.every(role))]
    for role, what in _LABELS.items():
        if found := fields.every(role):
            labels = (layout.above | layout.columns)[found[0].key].labels.items()
            meant = [
                f"{text!r} is {meaning}" for text, meaning in labels if meaning not in ("", "valid", text)
            ]
            words.append(f"{what} in {_keys(found)}" + (f" ({', '.join(meant[:6])})" if meant else ""))
    if layout.table.decimal == "comma":
        words.append("decimal commas")
    return "; ".join(words)


def _times(fields: Fields, layout: Layout, by_day: bool) -> list[str]:
    time, ends = layout.time, fields.every("end", "end_time_of_day")
    edge = "ends" if time.stamps == "end" and not ends else "starts"
    edge = "times" if layout.values.cumulative or layout.kind == "weather" else edge
    zone = fields.one("zone")
    clock = [f"on the clock in {zone.key!r}" if zone else f"{time.zone} unless they have an offset"]
    clock = clock if zone or time.zone else ["with their own offsets"]
    clock += [f"{time.order} first"] if time.order else []
    clock += ["hours counted from midnight"] if time.hours == "counted" else []
    parts = fields.every("time", "year", "month", "day", "time_of_day", "hour", "minute", "period")
    words = [
        f"{'dates' if by_day else edge} in {' + '.join(repr(f.key) for f in parts)} ({', '.join(clock)})"
    ]
    words += [f"{edge} in the header"] if by_day and fields.every("value")[0].column.at else []
    return words + ([f"ends in {' + '.join(repr(field.key) for field in ends)}"] if ends else [])


def _values(values: list[Field], layout: Layout) -> list[str]:
    """Columns that are read alike are named together."""
    alike: dict[tuple[str, str], list[Field]] = {}
    for field in values:
        column = field.column
        what = "totals" if layout.values.cumulative else "export" if column.sign == "export" else "values"
        how = f" as {unit}" if (unit := column.unit or layout.values.unit) else ""
        how += f" times {column.scale:g}" if column.scale else ""
        how += f", the mean {column.covers} its time" if column.covers in ("before", "after") else ""
        alike.setdefault((column.name or what if layout.kind == "weather" else what, how), []).append(field)
    return [f"{what} in {_keys(found)}{how}" for (what, how), found in alike.items()]


def _keys(fields: Sequence[Field]) -> str:
    if len(fields) > 6:
        return f"{len(fields):,} columns, {fields[0].key!r} to {fields[-1].key!r}"
    return " and ".join(repr(field.key) for field in fields)
