"""Where a sheet's table begins, and how many rows its header has."""

from loadkin.errors import InputError
from loadkin.meters.files.cells.dates import Stamp, time_of_day
from loadkin.meters.files.engine.head import Head, header_cell
from loadkin.meters.files.inference.sample import NUMBER, is_date
from loadkin.meters.files.inference.vocabulary import KNOWN, name, words
from loadkin.meters.files.layouts.model import Layout
from loadkin.meters.files.layouts.options import ColumnOptions
from loadkin.meters.files.sheets.sheet import Sheet
from loadkin.meters.files.units import weather_unit

_Row = dict[int, str]
"""By place. Of thousands of cells, only the first and the last."""


def find_head(sheet: Sheet, layout: Layout, options: ColumnOptions) -> Head:
    table, places = layout.table, [at for at, row in enumerate(sheet.head) if any(map(header_cell, row))]
    if not places:
        raise InputError("it is empty.")
    inner = [sheet.head[at][: len(sheet.head[at]) - sheet.outer] for at in places]
    rows = [{n: header_cell(c) for n, c in enumerate(row) if not 24 <= n < len(row) - 8} for row in inner]
    find = _list_header if layout.kind in KNOWN["lists"] else _dated_header
    if table.header_rows != 0 and (found := find(rows, places, options)):
        return Head(sheet, places[found[0]], table.header_rows or places[found[1]] - places[found[0]] + 1)
    dated = [at for at, row in zip(places, rows, strict=True) if any(map(is_date, row.values()))]
    if table.names or table.header_rows == 0:
        return Head(sheet, (dated or places)[0], 0, table.names)
    raise InputError(
        "no table was found: it needs a row of column names above rows with a date and a value. It begins "
        f"{', '.join(rows[0].values())[:80]!r}. Give --column-names if it has no header, or else "
        "--time-column or a --layout."
        if dated or len(rows) > 1
        else "it has no rows of data."
    )


def _list_header(rows: list[_Row], places: list[int], options: ColumnOptions) -> tuple[int, int] | None:
    """The row that best names the meters' column, or else the first that is as full as one below it."""
    widths, keys = [sum(map(bool, row.values())) for row in rows], (options.meter_column, "series")
    full = [at for at in range(len(rows) - 1) if widths[at] >= min(widths[at + 1 : at + 4])] or [0]
    ranks = [(-1 if cell in keys else name(cell).meter_rank, at) for at in full for cell in rows[at].values()]
    best = min(((rank, at) for rank, at in ranks if rank is not None), default=(0, full[0]))[1]
    return best, best


def _dated_header(rows: list[_Row], places: list[int], options: ColumnOptions) -> tuple[int, int] | None:
    """The first and last row of names above rows that have dates. Of several, the best understood."""
    scores: dict[int, tuple[int, int]] = {}
    for at, row in enumerate(rows):
        if not (at - 1 in scores and _gives_units(row)) and (
            one := _scored(row, rows[at + 1 : at + 6], options)
        ):
            scores[at] = one
        if any(score == 3 and earlier < at for earlier, (score, _) in scores.items()):
            break
    if not scores:
        return None
    first = max(scores, key=lambda at: scores[at][0])
    while scores.get(first + 1, [-2])[0] == scores[first][0] and len(rows[first + 1]) >= len(rows[first]):
        first += 1
    last, dates = first, scores[first][1]

    def continues(row: _Row) -> bool:
        """It says nothing of the times, and has words for the columns after them."""
        return not any(map(row.get, range(dates + 1))) and bool(row.get(dates + 1)) and _is_wordy(row)

    while first and places[first - 1] + 1 == places[first] and continues(rows[first - 1]):
        first -= 1
    while last + 2 < len(rows) and (_gives_units(rows[last + 1]) or continues(rows[last + 1])):
        last += 1
    return first, last


def _scored(row: _Row, below: list[_Row], options: ColumnOptions) -> tuple[int, int] | None:
    """How much of a row is understood as a header, and its first column of dates."""
    if len(row) < 2 or any(map(is_date, row.values())):
        return None
    labels = {n: name("time" if cell == options.time_column else cell) for n, cell in row.items()}
    dated = [n for n, label in labels.items() if any(is_date(cells.get(n, ""), label) for cells in below)]
    dated = dated or [n for n, cell in row.items() if cell == options.time_column]
    parts = [[n for n, label in labels.items() if label.is_one_of(part)] for part in ("year", "month", "day")]
    if not dated or any(NUMBER.fullmatch(row[n]) for n in dated):
        return (3, parts[0][0]) if all(parts) and below else None
    valued = any(one.is_only_value or one.unit or time_of_day(one.text) != Stamp() for one in labels.values())
    is_title = bool(below) and len(row) < sum(map(bool, below[-1].values()))
    return 2 * any(labels[n].has("time") for n in dated) + valued or -is_title, dated[0]


def _is_wordy(row: _Row) -> bool:
    return not any(NUMBER.fullmatch(cell) or is_date(cell) for cell in row.values())


def is_unit(cell: str) -> bool:
    label = name(cell)
    return bool(
        cell in ("-", "$", "€", "£")
        or (label.unit and (len(label.words) == 1 or "/" in cell))
        or weather_unit(cell)
    )


def _gives_units(row: _Row) -> bool:
    labels, timely = [name(cell) for cell in row.values()], words("time") - words("utc")
    has_names = any(one.meter_rank is not None or timely.intersection(one.words) for one in labels)
    return any(map(is_unit, row.values())) and _is_wordy(row) and not has_names
