"""Text files in blocks of whole lines, and CSV with its line numbers kept.

A Rust kernel reads a block whose lines are all regular. Arrow reads any other, to the same columns.
"""

import csv
import io
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from loadkin import _core
from loadkin.errors import InputError
from loadkin.meters.files.sheets.files import Document, reading
from loadkin.meters.files.sheets.kernel_columns import as_arrow
from loadkin.meters.files.sheets.sheet import HEAD_ROWS, Batch, Wanted
from loadkin.threads import map_ahead

BLOCK_BYTES = 8 << 20
BLOCK_ROWS = 1000
LONGEST_LINE = 32 << 20
_MOST_CELLS = 1 << 27
"""In a block. Short lines are padded, so blank ones under a wide header could fill any memory."""
TEXT = pa.dictionary(pa.int32(), pa.string())

# A comma counts for less because it may be a decimal mark, and a space because stamps hold one.
_SEPARATORS = {"\t": 1.0, ";": 1.0, "|": 1.0, ",": 0.7, " ": 0.001}
_BLANKS = ["", "NaN", "nan", "NULL", "Null", "null", "NA"]


def blocks(
    document: Document,
    encoding: str | None,
    size: int | None = None,
    spare: list[bytearray] | None = None,
    longest_line: int | None = None,
) -> Iterator[bytearray]:
    """UTF-8, cut at the ends of lines. Bytes that are not text become U+FFFD, which no meter ID may hold.

    Blocks that are put in `spare` are filled again, as fresh memory costs more than the reading does.
    """
    # The function is JSON's, but it reads any text's byte-order mark.
    encoding = encoding or json.detect_encoding(document.first_bytes)
    size, longest_line = size or BLOCK_BYTES, longest_line or LONGEST_LINE
    with reading(document.name), document.open() as file:
        plain = encoding == "utf-8"
        text = None if plain else io.TextIOWrapper(file, encoding, "replace", newline="")
        rest, length = bytearray(), min(size, 1 << 16)
        while True:
            if text:
                block = rest + text.read(length).encode()
            else:
                block = spare.pop() if spare else bytearray()
                if len(block) < len(rest) + length // 2 + 1:
                    block = bytearray(len(rest) + length)
                block[: len(rest)] = rest
                with memoryview(block) as view:
                    filled = len(rest) + file.readinto(view[len(rest) :])  # type: ignore[attr-defined]
                del block[filled:]
            ended = len(block) == len(rest)
            cut = len(block) if ended else _cut(block)
            rest = block[cut:]
            del block[cut:]
            if len(rest) > longest_line:
                raise InputError(f"{document.name} has a line of more than {longest_line >> 20} MB.")
            if block:
                yield block if block.isascii() else bytearray(block.decode("utf-8-sig", "replace").encode())
            if ended:
                return
            length = max(min(16 * length, size), len(rest))


def _cut(block: bytearray) -> int:
    """The end of the last whole line that is not inside quotes."""
    end = b"\n" if b"\n" in block else b"\r"
    last = cut = block.rfind(end, 0, len(block) - (end == b"\r")) + 1
    if b'"' in block:
        quotes = np.count_nonzero(np.frombuffer(block, np.uint8, cut) == ord('"'))
        for _ in range(100):
            if quotes % 2 == 0:
                return cut
            earlier = block.rfind(end, 0, cut - 1) + 1
            quotes, cut = quotes - block.count(b'"', earlier, cut), earlier
    return last


def head_lines(document: Document, encoding: str | None, longest_line: int | None = None) -> list[str]:
    lines: list[str] = []
    size = 0
    for block in blocks(document, encoding, 1 << 20, longest_line=longest_line):
        lines += islice(io.StringIO(block.decode(), newline=""), HEAD_ROWS - len(lines))
        size += len(block)
        if len(lines) == HEAD_ROWS or (size > 1 << 21 and len(lines) >= 16):
            break
    return lines


class CsvSheet:
    """Without a `separator`, it is the commonest. A space can be one only with `spaces`."""

    word = "line"
    path: str | None = None
    title = ""
    outer = 0

    def __init__(
        self,
        document: Document,
        encoding: str | None,
        lines: list[str],
        separator: str | None,
        *,
        spaces: bool,
    ) -> None:
        self.name, self._document, self._encoding, self._lines = document.name, document, encoding, lines
        sample = [line[:2000].rstrip() for line in lines]
        marks = [mark for mark in _SEPARATORS if spaces or mark != " "]
        self._mark = separator or max(marks, key=lambda mark: _SEPARATORS[mark] * _cuts(sample, mark))
        self.separator: str | None = self._mark
        self.form = f"text separated by {self._mark!r}"
        self.head: list[list[str]] = []
        self._starts = [0]
        reader = csv.reader(lines, delimiter=self._mark)
        with suppress(csv.Error):
            for row in reader:
                self.head.append(row)
                self._starts.append(reader.line_num)
        if len(self.head) == 2 and len(lines) > 2 and "".join(lines[self._starts[-2] :]).count('"') % 2:
            raise InputError(f"line {self._starts[-2] + 1} opens a quotation that is not closed.")

    def batches(self, wanted: Wanted) -> Iterator[Batch]:
        line = self._starts[wanted.first_row]
        # Arrow spends time on each column of each block, so a wide table needs many rows to a block.
        size = min(max(BLOCK_BYTES, BLOCK_ROWS * len(self._lines[-1])), 4 * BLOCK_BYTES)
        spare: list[bytearray] = []
        above = len("".join(self._lines[:line]).encode())

        def parse(block: bytearray) -> tuple[Batch, int]:
            parsed = self._parse_regular(block, wanted) or self._parse(block, wanted)
            spare.append(block)
            return parsed

        for batch, count in map_ahead(
            parse, _after(blocks(self._document, self._encoding, size, spare), above)
        ):
            if count < 0:
                raise InputError(f"{self.name} line {line - count} opens a quotation that is not closed.")
            yield replace(batch, lines=batch.lines + line, malformed=batch.malformed + line)
            line += count

    def _parse_regular(self, block: bytearray, wanted: Wanted) -> tuple[Batch, int] | None:
        types = [str(wanted.types[at]) if at in wanted.types else None for at in range(wanted.width)]
        marks = ord(self._mark), ord(wanted.decimal)
        if not (read := _core.csv_columns(np.frombuffer(block, np.uint8), types, *marks, _BLANKS)):
            return None
        columns = {
            at: as_arrow(parts, wanted.types[at])
            for at, parts in zip(sorted(wanted.types), read[0], strict=True)
        }
        return Batch({at: columns[at] for at in wanted.types}, np.arange(1, read[1] + 1)), read[1]

    def _parse(self, block: bytearray, wanted: Wanted) -> tuple[Batch, int]:
        """The batch and its number of lines, or minus the line at which it cannot be parsed."""
        if wanted.width > 8 and count_lines(block) * wanted.width > _MOST_CELLS:
            raise InputError(
                f"it has a great many lines that are far shorter than its {wanted.width:,} columns."
            )
        quoted = b'"' in block
        typed = {str(column): kind or TEXT for column, kind in wanted.types.items()}
        try:
            table, malformed = self._read(block, wanted, typed, quoted=quoted)
        except pa.ArrowInvalid:
            table, malformed = self._read(block, wanted, dict.fromkeys(typed, TEXT), quoted=quoted)
        count = len(table) + len(malformed)
        lines = np.arange(1, count + 1, dtype=np.int64)
        if quoted and (count != count_lines(block) or block.count(b'"', block.rfind(b"\n", 0, -1) + 1) % 2):
            ends = [0]
            reader = csv.reader(io.StringIO(block.decode(), newline=""), delimiter=self._mark, strict=True)
            try:
                ends.extend(reader.line_num for _ in reader)
            except csv.Error:
                return Batch({}, lines), -ends[-1] - 1
            lines, count = np.array(ends[:-1]) + 1, ends[-1]
        columns = dict(zip(wanted.types, map(_whole, table.columns), strict=True))
        return Batch(columns, np.delete(lines, malformed) if malformed else lines, lines[malformed]), count

    def _read(
        self, block: bytearray, wanted: Wanted, types: dict[str, pa.DataType], *, quoted: bool
    ) -> tuple[pa.Table, list[int]]:
        malformed: list[int] = []

        def skip(row: arrow_csv.InvalidRow) -> str:
            malformed.append(row.number - 1)
            return "skip"

        table = arrow_csv.read_csv(
            pa.py_buffer(block),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=len(block) + 1, column_names=list(map(str, range(wanted.width)))
            ),
            arrow_csv.ParseOptions(
                delimiter=self._mark,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=skip,
                pad_short_rows=True,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                include_columns=list(types),
                null_values=_BLANKS,
                decimal_point=wanted.decimal,
            ),
        )
        return table, malformed


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _cuts(lines: list[str], separator: str) -> int:
    """How often a separator occurs outside quotes."""
    return sum(part.count(separator) for line in lines for part in line.split('"')[::2])


def count_lines(block: bytearray) -> int:
    end = b"\n" if b"\n" in block else b"\r"
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(end))) + (not block.endswith(end))


def _after(data: Iterator[bytearray], skipped: int) -> Iterator[bytearray]:
    for block in data:
        if skipped < (length := len(block)):
            yield block[skipped:] if skipped else block
        skipped = max(skipped - length, 0)
