"""What became of every row."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar

import numpy as np
import polars as pl

from loadkin.arrays import Bools
from loadkin.errors import InputError
from loadkin.meters.files.rows import Array, Rows
from loadkin.meters.runs import Tally
from loadkin.phrases import first_few

_PLACES_KEPT, _SHOWN = 20, 8
_COLLISIONS_KEPT = 500
"""Of each block of meters."""


@dataclass
class Rejection:
    """The values that were rejected, or left out, for one reason."""

    count: int = 0
    lines: list[int] = field(default_factory=list)
    """The first few, counted through all the files: `Account.places` names them."""
    example: str = ""


@dataclass
class Account:
    """Each value is missing, repeated, corrected, left out, rejected, or part of a stored interval."""

    PREVIEW_ROWS: ClassVar[int] = 6

    rows: int = 0
    """Rows of data: not titles, headers or blank lines."""
    values: int = 0
    """The values in those rows, of which a wide row has many."""
    missing: int = 0
    estimated: int = 0
    """Values that the files flag as estimates or substitutes. They are taken."""
    repeated: int = 0
    corrected: int = 0
    """Replaced by a later value in the same files."""
    left_out: dict[str, Rejection] = field(default_factory=dict)
    """Sound values that are not electrical load."""
    rejections: dict[str, Rejection] = field(default_factory=dict)
    jumps: int = 0
    """Intervals left missing because a register was swapped, fell to zero or strayed."""
    intervals: int = 0
    totals: int = 0
    """Registers' totals that are stored as they are. An interval lies between two."""
    meters: int = 0
    kwh: float = 0.0
    span: tuple[datetime, datetime] | None = None
    lengths: Counter[int] = field(default_factory=Counter)
    """How many values last each number of seconds."""
    set_aside_by_screening: str = ""
    """Which of the stored readings screening keeps out of forecasts and clusters, in words."""
    unused: dict[str, None] = field(default_factory=dict)
    """The names of the columns that were left out, in order."""
    preview: pl.DataFrame | None = None
    """The first readings or rows, as they were understood."""
    collisions: list[tuple[int, int]] = field(default_factory=list)
    """A sample of the lines whose value another line replaced, each with that line."""
    noun: str = "new intervals"
    """What `intervals` counts."""
    readings: dict[str, list[str]] = field(default_factory=dict)
    """Each way of reading, with the files that were read so."""
    assumed_zone: bool = False
    """Some time had no offset and nothing named the files' zone, so the store's was used."""
    notes: list[str] = field(default_factory=list)
    last_line: int = 0
    _bases: list[int] = field(default_factory=list)
    _labels: list[str] = field(default_factory=list)

    @property
    def rejected(self) -> int:
        return sum(rejection.count for rejection in self.rejections.values())

    def begin(self, name: str, word: str = "line") -> None:
        """Number the lines of another file."""
        self._bases.append(self.last_line)
        self._labels.append(f"{name} {word}")

    def lines(self, in_file: Array) -> Array:
        """Rising line numbers of the current file, counted on from the files before it."""
        last = self._bases[-1] + int(in_file[-1] if len(in_file) else 0)
        self.last_line = max(self.last_line, last)
        return in_file.astype(np.uint32 if last < 1 << 32 else np.int64) + self._bases[-1]

    def describe(self, name: str, how: str) -> None:
        self.readings.setdefault(how, []).append(name)

    def note(self, text: str) -> None:
        if text not in self.notes[:_PLACES_KEPT]:
            self.notes.append(text)

    def reject(self, reason: str, lines: Array, example: str = "", *, sound: bool = False) -> None:
        """Count a value for each of `lines`."""
        if len(lines):
            kind = self.left_out if sound else self.rejections
            rejection = kind.setdefault(reason, Rejection(example=example[:40]))
            rejection.count += len(lines)
            rejection.lines = sorted({*rejection.lines, *np.unique(lines)[:_PLACES_KEPT].tolist()})
            del rejection.lines[_PLACES_KEPT:]

    def set_aside(self, rows: Rows, faulty: Bools, reason: str, *, sound: bool = False) -> Rows:
        """Reject some rows and return the others. A missing value has been counted already."""
        if faulty.any():
            self.reject(reason, rows["line"][faulty & ~np.isnan(rows["value"])], sound=sound)
        return rows.without(faulty)

    def collide(self, lines: Array, later: Array) -> None:
        every = len(lines) // _COLLISIONS_KEPT + 1
        self.collisions += zip(lines[::every].tolist(), later[::every].tolist(), strict=True)

    def nothing_usable(self, what: str) -> InputError:
        reasons = self.reasons(self.rejections) + self.reasons(self.left_out)
        if self.missing:
            reasons.append(f"{self.missing:,} blank or marked as missing")
        return InputError(
            "\n  ".join([f"None of the {self.values:,} values read is a usable {what}:", *reasons])
        )

    def absorb(self, other: "Account") -> None:
        """Take in what another thread counted for a block of meters."""
        self.intervals += other.intervals
        self.totals += other.totals
        self.meters += other.meters
        self.kwh += other.kwh
        self.jumps += other.jumps
        self.lengths += other.lengths
        self.collisions += other.collisions
        self.preview = other.preview if self.preview is None else self.preview
        self.repeated += other.repeated
        self.corrected += other.corrected
        for mine, theirs in (self.rejections, other.rejections), (self.left_out, other.left_out):
            for reason, more in theirs.items():
                rejection = mine.setdefault(reason, Rejection())
                rejection.count += more.count
                rejection.lines = sorted({*rejection.lines, *more.lines})[:_PLACES_KEPT]

    def places(self, lines: list[int]) -> str:
        """Such as `a.csv lines 4, 5; b.csv line 9`."""
        files: dict[int, list[str]] = {}
        for line in lines[:_SHOWN]:
            file = bisect_left(self._bases, line) - 1
            files.setdefault(file, []).append(str(line - self._bases[file]))
        parts = [f"{_counted(len(found), self._labels[f])} {', '.join(found)}" for f, found in files.items()]
        return "; ".join(parts) + (", ..." if len(lines) > _SHOWN else "")

    def reasons(self, rejections: dict[str, Rejection]) -> list[str]:
        texts = []
        for reason, one in rejections.items():
            example = f", such as {one.example!r}" if one.example else ""
            texts.append(f"{one.count:,} {reason}{example}: {self.places(one.lines)}")
        return texts

    def report(self, tally: Tally | None = None, *, dry_run: bool = False) -> str:
        """The account in words, together with what the store made of the readings."""
        text = [f"{_some(names, 3)}: {how}" for how, names in list(self.readings.items())[:_SHOWN]]
        if self.unused:
            text.append(f"Columns left out: {_some([*map(repr, self.unused)], 40)}")
        if self.lengths:
            lengths = (f"{count:,} of {seconds / 60:g} min" for seconds, count in self.lengths.most_common(4))
            text.append(f"Lengths of the readings: {', '.join(lengths)}")
        if dry_run and self.preview is not None:
            text += ["It begins:", *(f"    {line}" for line in _aligned(self.preview))]
        text += self._counts(tally or Tally(new=self.intervals), "would store" if dry_run else "stored")
        if self.set_aside_by_screening:
            text.append(self.set_aside_by_screening)
        if self.meters and self.corrected >= max(self.values / 3, 10):
            text.append("note: many values replace others of the same meter and time")
        text += [f"note: {note}" for note in self.notes[:_PLACES_KEPT]]
        if tally and tally.import_id is not None:
            text.append(f"This is import {tally.import_id}; `loadkin undo {tally.import_id}` takes it back.")
        return "\n".join(text)

    def _counts(self, tally: Tally, stored: str) -> list[str]:
        text: list[str] = []

        def count(
            label: str, number: int, words: str = "", reasons: Iterable[str] = (), *, always: bool = True
        ) -> None:
            if number or always:
                text.append(f"{label:<12}{number:>14,}  {words}".rstrip())
                text.extend(f"    {reason}" for reason in reasons)

        what = (
            f"new values, with registers' totals, which give {self.intervals:,} intervals"
            if self.totals
            else self.noun
        )
        if self.meters:
            what += f" for {self.meters:,} {_counted(self.meters, 'meter')}"
        if self.span:
            what += " from {:%Y-%m-%dT%H:%MZ} to {:%Y-%m-%dT%H:%MZ}".format(*self.span)
        count("rows read", self.rows, f"with {self.values:,} values" if self.values != self.rows else "")
        count(stored, tally.new, what)
        count("repeated", self.repeated + tally.repeated)
        count("corrected", self.corrected + tally.corrected)
        count("outdated", tally.outdated, "older than what the store holds", always=False)
        count("erased", tally.erased, "of households that were erased, and not stored", always=False)
        count("expired", tally.expired, "older than the store keeps readings, and not stored", always=False)
        count(
            "estimated",
            self.estimated,
            "of the values are flagged as estimates, and were taken",
            always=False,
        )
        count("missing", self.missing)
        count("rejected", self.rejected, reasons=self.reasons(self.rejections))
        left_out = sum(one.count for one in self.left_out.values())
        count("left out", left_out, reasons=self.reasons(self.left_out), always=False)
        count(
            "jumps",
            self.jumps,
            "intervals missing at a register's swap, false zero or stray total",
            always=False,
        )
        if self.meters:
            text.append(f"{'total kWh':<12}{self.kwh:>18,.3f}")
        return text

    def __str__(self) -> str:
        return self.report()


def _counted(count: int, noun: str) -> str:
    return f"{noun}s" if count > 1 else noun


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)


def _some(names: list[str], most: int) -> str:
    return first_few([*map(_printable, names)], most)


def _aligned(frame: pl.DataFrame) -> list[str]:
    def written(cell: object) -> str:
        if isinstance(cell, datetime):
            return f"{cell:%Y-%m-%dT%H:%M:%SZ}"
        return "" if cell is None else f"{cell:.6g}" if isinstance(cell, float) else _printable(str(cell))

    columns = [[written(cell) for cell in (column.name, *column)] for column in frame]
    padded = [[cell.ljust(max(map(len, cells))) for cell in cells] for cells in columns]
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
