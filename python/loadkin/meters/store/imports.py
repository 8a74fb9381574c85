"""The list of imports.

An import's row is written first, and counts only once the commit of its readings has set a mark to match it.
So the list and the readings agree, wherever a writer is killed.
"""

import polars as pl

from loadkin.meters.runs import Tally
from loadkin.meters.store.delta.log import Log
from loadkin.meters.store.delta.state import SETTLED, State
from loadkin.meters.store.spec import TIME
from loadkin.meters.store.tables import Table

_COUNT = "loadkin/imports"
_LONGEST_SOURCE = 2000


def began_mark(number: int) -> str:
    """The name of the mark that holds the `received_at` of the import's segments."""
    return f"loadkin/import/{number}"


def undone_mark(number: int) -> str:
    return f"loadkin/undone/{number}"


class Imports:
    def __init__(self, table: Table, readings: Log) -> None:
        self._table, self._readings = table, readings

    def record(self, state: State, began: int, source: str, tally: Tally) -> tuple[int, dict[str, int]]:
        """The number that the import gets if it commits on `state`, and the marks that it must set."""
        number = state.marks.get(_COUNT, 0) + 1
        row = {
            "import": number,
            "at": began,
            "source": source[:_LONGEST_SOURCE].encode(errors="replace").decode(),
            "added": tally.new,
            "replaced": tally.corrected,
            "repeated": tally.repeated,
            "outdated": tally.outdated,
            "kwh": round(tally.kwh, 3),
        }
        self._table.append(pl.DataFrame([row]))
        return number, {_COUNT: number, began_mark(number): began}

    def frame(self) -> pl.DataFrame:
        """Oldest first, with `undone_at` and whether each is still `undoable`."""
        with self._readings.latest() as state:
            numbers, settled = range(1, state.marks.get(_COUNT, 0) + 1), state.marks.get(SETTLED, 0)
            rows = [(n, state.marks.get(began_mark(n)), state.marks.get(undone_mark(n))) for n in numbers]
        marks = pl.DataFrame(rows, dict.fromkeys(("import", "at", "undone_at"), pl.Int64), orient="row")
        marks = marks.with_columns(undoable=pl.col("undone_at").is_null() & (pl.col("at") > settled))
        described = self._table.read().unique(["import", "at"])
        listed = marks.cast({"at": TIME, "undone_at": TIME}).join(described, ["import", "at"], how="left")
        return listed.select(*described.columns, "undone_at", "undoable").sort("import")
