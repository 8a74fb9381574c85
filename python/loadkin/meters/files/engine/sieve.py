"""Counts the cells of a batch, and lets through those that are readings."""

import numpy as np
import pyarrow as pa

from loadkin.arrays import Bools
from loadkin.errors import InputError
from loadkin.meters.files.account import Account
from loadkin.meters.files.cells.distinct import Distinct, as_text
from loadkin.meters.files.cells.numbers import Numbers
from loadkin.meters.files.rows import Array, Rows
from loadkin.meters.files.sheets.sheet import Batch

SKIPPED_TIME = "at a time that the day does not have, as when the clocks go forward"


class Sieve:
    """Arrays given to it have a place for each row, or broadcast to rows x value columns."""

    def __init__(
        self, batch: Batch, numbers: Numbers, width: int, account: Account, *, by_row: bool = False
    ) -> None:
        self._numbers, self._account = numbers, account
        self._shape, self._by_row = (len(batch.lines), width), by_row
        self.values = numbers.values.reshape(self._shape, order="F")
        self._lines = account.lines(batch.lines)
        self._kept: Bools | None = None
        further_items = 0 if batch.places is None else int(np.count_nonzero(batch.places))
        account.rows += len(batch.lines) - further_items + len(batch.malformed)
        account.values += self.values.size + len(batch.malformed)
        account.reject("in rows that do not fit the table's columns", account.lines(batch.malformed))

    def drop_blank_rows(self, meterless: Bools | None, dates: pa.Array) -> None:
        written = Distinct.of(dates)
        blank = written.spread((written.texts.str.strip_chars(' \t\0\x1a"#') == "").to_numpy())
        blank &= (np.isnan(self.values) & ~self._unreadable()).all(axis=1)
        if meterless is not None:
            blank &= meterless
        self._account.rows -= int(blank.sum())
        self._account.values -= len(self._drop(blank))

    def reject(
        self, reason: str, faulty: Bools | None, quoted: pa.Array | None = None, *, sound: bool = False
    ) -> None:
        """`quoted` is the column from which to take an example."""
        if faulty is not None and faulty.any() and len(rows := self._drop(faulty)):
            example = "" if quoted is None else as_text(quoted[rows[0] : rows[0] + 1])[0].as_py()
            self._account.reject(reason, self._lines[rows], example or "", sound=sound)

    def reject_skipped(self, skipped: Bools | None) -> None:
        """Files with a fixed number of cells a day fill the hour that does not exist with blanks or zeros."""
        if skipped is not None and skipped.any():
            filler = self._cells(skipped) & ~(np.abs(self.values) > 0)
            self.reject("filling in for times that the day does not have", filler, sound=True)
            self.reject(f"{SKIPPED_TIME} (if the file keeps another clock, give --file-timezone)", skipped)

    def rows_left(self) -> Bools:
        return np.ones(self._shape[0], bool) if self._kept is None else np.asarray(self._kept.any(axis=1))

    def rows(self, **columns: Array | None) -> Rows:
        """An unreadable value goes on as a gap, since its time still shows how long the others last."""
        rows = Rows(
            **{name: self._flat(c) for name, c in (columns | {"line": self._lines}).items() if c is not None}
        )
        kept = None if self._kept is None else self._flat(self._kept)
        rows = rows if kept is None else rows.take(kept)
        if "estimate" in rows:
            self._account.estimated += int((rows["estimate"] & np.isfinite(rows["value"])).sum())
        if not (finite := np.isfinite(rows["value"])).all():
            unreadable = self._flat(self._unreadable())[slice(None) if kept is None else kept]
            infinite = np.isinf(rows["value"])
            self._account.reject("not a number", rows["line"][unreadable | infinite], self._numbers.example)
            self._account.missing += int((~(finite | unreadable | infinite)).sum())
            rows = rows.replace(value=np.where(infinite, np.nan, rows["value"])) if infinite.any() else rows
        return rows

    def _unreadable(self) -> Bools:
        unreadable = self._numbers.unreadable
        return (
            np.zeros(self._shape, bool) if unreadable is None else unreadable.reshape(self._shape, order="F")
        )

    def _cells(self, array: Array) -> Array:
        return np.broadcast_to(array[:, None] if array.ndim == 1 else array, self._shape)

    def _flat(self, array: Array) -> Array:
        return self._cells(array).ravel("C" if self._by_row else "F")

    def _drop(self, faulty: Bools) -> Array:
        """The row of each cell that this drops."""
        if self._kept is None:
            self._kept = np.ones(self._shape, bool)
        dropped = self._cells(faulty) & self._kept
        self._kept &= ~dropped
        return np.nonzero(dropped)[0]


def refuse_assumed_zone(account: Account, timezone: str, series: int) -> None:
    """If most series go on through the hour that the store's clock skips, they keep another clock."""
    skipped = {why: rows for why, rows in account.rejections.items() if why.startswith(SKIPPED_TIME)}
    if account.assumed_zone and skipped and 2 * sum(rows.count for rows in skipped.values()) >= series:
        raise InputError(
            f"The times seem not to be on the clock of {timezone}, which would put summer's an hour "
            "out. Name their zone with --file-timezone (often UTC, or an offset such as +01:00) or with "
            f"--layout. There are {account.reasons(skipped)[0]}"
        )
