"""Where a sheet's table begins, and how many rows its header has."""

from loadkin.errors import InputError
from loadkin.meters.files.engine.head import Head, header_cell
from loadkin.meters.files.inference.sample import kind_of
from loadkin.meters.files.inference.vocabulary import KNOWN, name
from loadkin.meters.files.layouts.model import Layout
from loadkin.meters.files.layouts.options import ColumnOptions
from loadkin.meters.files.sheets.sheet import Sheet


def find_head(sheet: Sheet, layout: Layout, options: ColumnOptions) -> Head:
    table, places = layout.table, [at for at, row in enumerate(sheet.head) if any(map(header_cell, row))]
    if not places:
        raise InputError("it is empty.")
    inner = (sheet.head[at][: len(sheet.head[at]) - sheet.outer] for at in places)
    # Of thousands of columns, the times are among the first or the last.
    rows = [list(map(header_cell, row[:24] + row[24:][-8:])) for row in inner]
    find = _list_header if layout.kind in KNOWN["lists"] else _dated_header
    if table.header_rows != 0 and (found := find(rows, places, options)):
        return Head(sheet, places[found[0]], table.header_rows or places[found[1]] - places[found[0]] + 1)
    dated = [at for at, row in zip(places, rows, strict=True) if "date" in map(kind_of, row)]
    if table.names or table.header_rows == 0:
        return Head(sheet, (dated or places)[0], 0, table.names)
    if not dated and len(rows) == 1:
        raise InputError("it has no rows of data.")
    raise InputError(
        "no table was found: it needs a row of column names above rows with a date and a value. It begins "
        f"{', '.join(rows[0])[:80]!r}. Give --column-names if it has none, --time-column or a --layout."
    )


def _list_header(rows: list[list[str]], places: list[int], options: ColumnOptions) -> tuple[int, int] | None:
    """The row that best names the meters' column, or else the first that is as full as one below it."""
    widths, keys = [sum(map(bool, row)) for row in rows], (options.meter_column, "series")
    full = [at for at in range(len(rows) - 1) if widths[at] >= min(widths[at + 1 : at + 4])] or [0]
    ranks = [(-1 if cell in keys else name(cell).meter_rank, at) for at in full for cell in rows[at]]
    best = min(((rank, at) for rank, at in ranks if rank is not None), default=(0, full[0]))[1]
    return best, best


def _dated_header(rows: list[list[str]], places: list[int], options: ColumnOptions) -> tuple[int, int] | None:
    """Tries each row as the names of the rows below it, and gives the first and last row of the best."""
    first, best, times = -1, -2, 0
    for at, row in enumerate(rows):
        if best == 3 and at > first + 1:
            break
        # Units stand below a header. With none above them, they are names themselves, as in `Aika,kWh`.
        found = None if first >= 0 and _gives_units(row) else _tried(row, rows[at + 1 : at + 6], options)
        # Of two rows that are understood as well, the upper is a title.
        if found and found[0] + (at == first + 1 and len(row) >= len(rows[first])) > best:
            first, (best, times) = at, found
    if (last := first) < 0:
        return None

    def continues(row: list[str]) -> bool:
        """It says nothing of the times, and has words for the columns after them."""
        return not any(row[: times + 1]) and any(row[times + 1 : times + 2]) and _is_wordy(row)

    while first and places[first - 1] + 1 == places[first] and continues(rows[first - 1]):
        first -= 1
    while last + 2 < len(rows) and (_gives_units(rows[last + 1]) or continues(rows[last + 1])):
        last += 1
    return first, last


def _tried(row: list[str], below: list[list[str]], options: ColumnOptions) -> tuple[int, int] | None:
    """How much of a row is understood as a header, from -1 to 3, and its first column of dates."""
    if len(row) < 2 or not below or "date" in map(kind_of, row):
        return None
    labels = [name("time" if cell == options.time_column else cell) for cell in row]
    cells = ((n, cell) for cells in below for n, cell in enumerate(cells[: len(row)]))
    dated = sorted(n for n, cell in cells if kind_of(cell, timely=labels[n].is_timely) == "date")
    dated = dated or [n for n, cell in enumerate(row) if cell == options.time_column]
    if not dated or any(kind_of(row[n]) == "number" for n in dated):
        parts = [[n for n, one in enumerate(labels) if one.is_one_of(k)] for k in ("year", "month", "day")]
        return (3, parts[0][0]) if all(parts) else None
    valued = any(one.is_only_value or one.unit or kind_of(one.text) == "clock" for one in labels)
    is_title = len(row) < sum(map(bool, below[-1]))
    return 2 * any(labels[n].has("time") for n in dated) + valued or -is_title, dated[0]


def _is_wordy(row: list[str]) -> bool:
    return {"number", "date"}.isdisjoint(map(kind_of, row))


def _gives_units(row: list[str]) -> bool:
    labels = [*map(name, row)] if _is_wordy(row) else []
    has_names = any(n.meter_rank is not None or (n.has("time") and not n.has_only("utc")) for n in labels)
    return any(one.is_unit for one in labels) and not has_names
