"""How each table of an import was read: for the account, for `--save-layout`, and for a second look."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from loadkin.errors import InputError, SettingError
from loadkin.meters.files.account import Account
from loadkin.meters.files.cells.distinct import Distinct, taken, trimmed
from loadkin.meters.files.engine.describe import described
from loadkin.meters.files.engine.head import LEFT_OUT, Field, Fields, Head
from loadkin.meters.files.inputs import blamed
from loadkin.meters.files.layouts.model import Column, Layout
from loadkin.meters.files.layouts.toml import as_toml
from loadkin.meters.files.rows import Array
from loadkin.meters.files.sheets.files import Document
from loadkin.meters.files.sheets.sheet import Batch, Sheet, Wanted
from loadkin.meters.files.state import ImportState

BY_TITLE = "--meter '{sheet}' if each is a meter, or their names as --import-channels and --export-channels"
_TOLD_APART_BY = {
    "readings": "--channel-column {} with --import-channels if they are channels, --meter-column if meters",
    "weather": "--station-column {} if they are places, a --layout if they are variables or times of issue",
    "inputs": "a --layout in which {} has the role channel if they are series",
}


@dataclass(frozen=True)
class _Unused:
    """The columns of one table that might tell apart rows of one time."""

    item: Document | Sheet
    sheet: str
    lines: range
    """Counted through the import, from the one before the table's first."""
    fields: list[Field]
    wanted: Wanted


class Record:
    def __init__(
        self, state: ImportState, save_to: Path | None, sheet_again: Callable[[Document | Sheet, str], Sheet]
    ) -> None:
        self._state, self._save_to, self._sheet_again = state, save_to and Path(save_to), sheet_again
        self._unused: list[_Unused] = []
        self._kept: Layout | None = None
        self._tables: list[tuple[int, Document | Sheet, str]] = []
        """Each table's line before its first, its file and its title."""

    def add(self, item: Document | Sheet, head: Head, layout: Layout, line_before: int) -> None:
        account, fields = self._state.account, Fields(head, layout)
        account.describe(head.sheet.name, described(head, fields, layout))
        self._tables.append((line_before, item, head.sheet.title))
        for field in fields.every(*LEFT_OUT):
            if head.names[field.index] or any(map(str.strip, head.samples[field.index])):
                account.unused[field.key] = None
        if unused := [field for field in fields.every("unused", "flow") if field.constant is None]:
            wanted = Wanted(head.first_row, len(head.names), {field.index: None for field in unused})
            self._unused.append(
                _Unused(item, head.sheet.name, range(line_before, account.last_line), unused, wanted)
            )
        self.keep(layout)

    def keep(self, layout: Layout) -> None:
        """Files of one layout may each show other labels, or settle a spelling that another leaves open."""
        if not self._save_to:
            return
        kept = self._kept or layout
        if any(_bare(getattr(kept, part)) != _bare(getattr(layout, part)) for part in ("columns", "above")):
            raise InputError(
                "--save-layout saves one layout, and this file's is not that of the files before it."
            )
        columns, above = (
            {key: replace(one, labels=new[key].labels | one.labels) for key, one in old.items()}
            for old, new in ((kept.columns, layout.columns), (kept.above, layout.above))
        )
        time = replace(
            layout.time, **{key: said for key, said in vars(kept.time).items() if said is not None}
        )
        path = kept.table.path if kept.table.path == layout.table.path else None
        table = replace(kept.table, path=path, decimal=kept.table.decimal or layout.table.decimal)
        self._kept = replace(kept, columns=columns, above=above, time=time, table=table)

    def confirm(self, last_check: Callable[[Account], None] | None = None) -> None:
        """Once all is read: look again at rows that gave one time different values, and save the layout."""
        pairs = np.array(self._state.account.collisions, np.int64).reshape(-1, 2)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        for table in self._unused if len(pairs) else ():
            if len(own := pairs[((pairs > table.lines.start) & (pairs <= table.lines.stop)).all(axis=1)]):
                own -= table.lines.start
                with blamed(table.sheet):
                    batches = self._sheet_again(table.item, table.sheet).batches(table.wanted)
                    _refuse_hidden_series(
                        [_only(batch, own) for batch in batches], table.fields, own, self._state.kind
                    )
        if self._state.kind == "readings":
            self._refuse_rival_sheets(pairs)
        if last_check:
            last_check(self._state.account)
        if self._kept:
            self._save(self._kept)
            self._state.account.note(f"the layout was saved as {self._save_to}")

    def _refuse_rival_sheets(self, pairs: Array) -> None:
        """A sheet that replaces much of another is no correction: only its title says what it holds."""
        account = self._state.account
        if 4 * account.corrected < account.values - account.missing or account.corrected < 3:
            return
        places = np.searchsorted([line for line, _, _ in self._tables], pairs) - 1
        for first, second in np.unique(places[(places >= 0).all(axis=1)], axis=0).tolist():
            (_, item, title), (_, other_item, other) = self._tables[first], self._tables[second]
            if item is other_item and title != other:
                raise InputError(
                    f"{item.name}: the sheets {title!r} and {other!r} give one meter different values for "
                    f"the same times. Give {BY_TITLE}, or --sheet to read one."
                )

    def save_draft(self, layout: Layout) -> str:
        """For a file that is refused. It replaces no file, and gives the sentence to add to the refusal."""
        if not self._save_to or self._save_to.exists():
            return ""
        self._save(layout)
        return f" What was understood is saved as {self._save_to}, to finish and to give as --layout."

    def _save(self, layout: Layout) -> None:
        assert self._save_to
        try:
            self._save_to.write_text(as_toml(layout), "utf-8")
        except OSError as error:
            raise SettingError(f"The layout cannot be saved as {self._save_to}: {error.strerror}.") from None


def _bare(columns: dict[str, Column]) -> dict[str, Column]:
    return {key: replace(column, labels={}) for key, column in columns.items()}


def _only(batch: Batch, lines: Array) -> Batch:
    rows = np.flatnonzero(np.isin(batch.lines, lines))
    return Batch({index: taken(column, rows) for index, column in batch.columns.items()}, batch.lines[rows])


def _refuse_hidden_series(batches: list[Batch], fields: list[Field], pairs: Array, kind: str) -> None:
    """Rows that give one time different values are corrections, unless an unused column tells them apart.

    `pairs` are the lines of such rows, and `batches` have just those.
    """
    places = np.searchsorted(np.concatenate([batch.lines for batch in batches]), pairs)
    for field in fields:
        columns, labels = [Distinct.of(field.cells(batch)) for batch in batches], field.column.labels
        texts = np.array([trimmed(text) for one in columns for text in one.texts.gather(one.codes)], object)
        for (one, other), (line, later) in zip(texts[places].tolist(), pairs.tolist(), strict=True):
            if one != other and labels.get(one) == labels.get(other):
                option = _TOLD_APART_BY[kind].format(repr(field.key))
                raise InputError(
                    f"lines {line} and {later} give one time different values, and {field.key!r} tells them "
                    f"apart: {one!r} and {other!r}. Give {option}, or --ignore-columns {field.key!r} if the "
                    "later row is a correction."
                )
