"""The reader's front door: files and frames in, runs and an account out."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pyarrow as pa

from loadkin.errors import InputError
from loadkin.meters.clock import MINUTES, Clock
from loadkin.meters.files.account import Account
from loadkin.meters.files.cells.zones import zone_of
from loadkin.meters.files.inputs import Found, Inputs, Nem12, Xml, blamed, contents, listed
from loadkin.meters.files.intake import Intake
from loadkin.meters.files.layouts import layout_for
from loadkin.meters.files.nem12 import nem12_rows
from loadkin.meters.files.overwrites import refuse_overwrites
from loadkin.meters.files.rows import Rows
from loadkin.meters.files.series.assembly import Assembly
from loadkin.meters.files.series.folds import unfold
from loadkin.meters.files.series.spool import Spool
from loadkin.meters.files.sheets.files import Document
from loadkin.meters.files.sheets.sheet import Sheet
from loadkin.meters.files.tables.sieve import SKIPPED_TIME
from loadkin.meters.files.tables.table import Table
from loadkin.meters.panel import Readings
from loadkin.meters.runs import Runs, now_micros
from loadkin.progress import progress
from loadkin.settings.checks import given_or_default
from loadkin.settings.reading import ReadSettings
from loadkin.threads import map_ahead

__all__ = ["Inputs", "Source", "natural_minutes"]

_SAMPLE_ROWS = 2_000_000


class Source:
    """Iterate for the runs, a block of whole meters at a time. After that, `account` is complete.

    `stored` shows which rows are corrections. Without `overwrite`, no guess about a file may replace it.
    """

    def __init__(
        self,
        inputs: Inputs,
        settings: ReadSettings | None,
        clock: Clock,
        stored: Readings | None = None,
        *,
        overwrite: bool = False,
    ) -> None:
        self._inputs, self._clock, self._stored = inputs, clock, stored
        self._overwrite = overwrite
        self._layout = layout_for(given_or_default(settings, ReadSettings))
        self._begin()

    @property
    def account(self) -> Account:
        return self._intake.account

    def __iter__(self) -> Iterator[Runs]:
        self._begin()
        account, slots, any_runs = self.account, [], False
        with closing(self._spooled()) as spool, progress("Storing", spool.count) as advance:
            for done in map_ahead(self._assembly(), spool.blocks()):
                account.absorb(done.account)
                slots += done.slots
                any_runs |= bool(done.runs)
                for runs in done.runs:
                    if self._stored is not None and not self._overwrite:
                        refuse_overwrites(runs, done.guesses, self._stored)
                    yield runs
                advance(done.account.intervals)
        if slots:
            account.span = self._clock.time(min(slots)), self._clock.time(max(slots))
        if not any_runs:
            reasons = account.reasons(account.rejections) + account.reasons(account.left_out)
            reasons += [f"{account.missing:,} blank or marked as missing"] * bool(account.missing)
            raise InputError(
                "\n  ".join([f"None of the {account.values:,} values read is a usable reading:", *reasons])
            )
        self._check_assumed_zone()

    def _check_assumed_zone(self) -> None:
        """Meters that go on reporting through the hour which the store's clock skips keep another clock."""
        account = self.account
        skipped = {why: rows for why, rows in account.rejections.items() if why.startswith(SKIPPED_TIME)}
        widespread = 2 * sum(rows.count for rows in skipped.values()) >= account.meters
        if (
            account.assumed_zone
            and skipped
            and widespread
            and account.intervals > 7 * self._clock.slots_per_day
        ):
            raise InputError(
                f"The times seem not to be on the clock of {self._clock.timezone}, which would put every "
                "summer reading an hour out. Name their zone with --file-timezone (often UTC, or an offset "
                f"such as +01:00) or with --layout. There are {account.reasons(skipped)[0]}"
            )

    def usual_seconds(self) -> int | None:
        """How long most of the first readings last."""
        lengths: Counter[int] = Counter()
        with closing(self._spooled(_SAMPLE_ROWS)) as spool:
            for parts in spool.blocks():
                if len(rows := unfold(Rows.merged(parts), Account())):
                    seconds, counts = np.unique(
                        self._assembly().timed(rows, Account())["seconds"], return_counts=True
                    )
                    lengths.update(dict(zip(seconds.tolist(), (seconds * counts).tolist(), strict=True)))
        return lengths.most_common(1)[0][0] if lengths else None

    def _begin(self) -> None:
        zone = zone_of(self._layout.settings.file_timezone or self._clock.timezone)
        self._intake = Intake(self._layout, zone, self._clock.step)
        self._orders: dict[tuple[str, ...], str | None] = {}
        self._items: list[Document | Sheet] = []

    def _assembly(self) -> Assembly:
        intake = self._intake
        return Assembly(
            self._clock,
            intake.meters.ids,
            intake.channels,
            now_micros(),
            intake.settings.cumulative,
            intake.wraps_at,
            intake.daily_lines,
            self._stored,
        )

    def _spooled(self, enough: float = np.inf) -> Spool:
        spool = Spool()
        with ExitStack() as stack, ExitStack() as on_failure:
            on_failure.callback(spool.close)
            self._items = listed(self._inputs, stack, self.account.note)
            advance = stack.enter_context(progress("Reading", len(self._items)))
            for item in self._items:
                with blamed(item.name):
                    for rows in self._rows(item):
                        spool.add(rows)
                        if spool.count >= enough:
                            break
                if spool.count >= enough:
                    break
                advance(1)
            on_failure.pop_all()
        pa.default_memory_pool().release_unused()
        return spool

    def _contents(self, item: Document | Sheet) -> Iterator[Found | Nem12 | Xml]:
        return contents(item, self._intake.settings, self.account.note, self._layout.header)

    def _rows(self, item: Document | Sheet) -> Iterator[Rows]:
        intake, layout = self._intake, self._intake.settings.layout
        for content in self._contents(item):
            if isinstance(content, Found):
                if layout in ("nem12", "greenbutton"):
                    raise InputError(f"it is {content.sheet.form}, not a file of the layout {layout}.")
                with blamed(content.sheet.name):
                    table = Table(content.sheet, content.header, intake, content.stem)
                    yield from table.rows(self._order_elsewhere)
            elif intake.settings.cumulative:
                raise InputError("it holds each interval's own energy, so --cumulative does not apply.")
            elif isinstance(content, Nem12):
                yield from nem12_rows(content.document, content.separator, intake)
            else:
                from loadkin.meters.files.greenbutton import greenbutton_rows

                yield from greenbutton_rows(content.document, intake)

    def _order_elsewhere(self, table: Table) -> str | None:
        """A day's file cannot settle 04/05, but the other files with its header can, if they agree."""
        names = tuple(column.name.text for column in table.header.columns)
        if names not in self._orders:
            intake, orders = replace(self._intake, account=Account()), set()
            for item in self._items:
                with blamed(item.name):
                    for found in self._contents(item):
                        if isinstance(found, Found) and names == tuple(
                            c.name.text for c in found.header.columns
                        ):
                            orders.add(Table(found.sheet, found.header, intake, found.stem).date_order())
            orders.discard(None)
            self._orders[names] = orders.pop() if len(orders) == 1 else None
        return self._orders[names]


def natural_minutes(inputs: Inputs, settings: ReadSettings | None, timezone: str) -> int:
    """The store interval that suits these files: their own, or the nearest that they fill exactly."""
    seconds = Source(inputs, settings, Clock(timezone, 30)).usual_seconds() or 1800
    if seconds in (60 * minutes for minutes in MINUTES):
        return seconds // 60
    return next((minutes for minutes in (15, 30) if 60 * minutes % seconds == 0), 60)
