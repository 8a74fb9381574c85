"""The front door for readings: files and frames in, runs and an account out."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from loadkin.errors import InputError, SettingError
from loadkin.meters.clock import MINUTES, Clock
from loadkin.meters.files.account import Account
from loadkin.meters.files.engine.sieve import refuse_assumed_zone
from loadkin.meters.files.future import without_future
from loadkin.meters.files.inputs import Inputs, Nem12, Xml, blamed
from loadkin.meters.files.layouts.options import ColumnOptions
from loadkin.meters.files.layouts.toml import named_layouts
from loadkin.meters.files.nem12 import Nem12Reader
from loadkin.meters.files.overwrites import refuse_overwrites
from loadkin.meters.files.rows import Rows
from loadkin.meters.files.series.assembly import Assembly
from loadkin.meters.files.series.folds import unfold
from loadkin.meters.files.series.spool import Spool
from loadkin.meters.files.sheets.files import Document
from loadkin.meters.files.walk import Item, Walk
from loadkin.meters.panel import Readings
from loadkin.meters.runs import Runs, now_micros
from loadkin.progress import progress
from loadkin.settings.checks import given_or_default
from loadkin.settings.reading import ReadSettings
from loadkin.threads import map_ahead

if TYPE_CHECKING:
    from loadkin.meters.files.greenbutton import UsagePoints

__all__ = ["Inputs", "Source", "natural_minutes"]

_SAMPLE_ROWS = 2_000_000
_DAY = 86400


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
        self._settings, self._overwrite = given_or_default(settings, ReadSettings), overwrite
        self._begin()
        values = self._walk.state.layout.values
        if values.wraps_at and not values.cumulative:
            raise SettingError("--wraps-at applies to registers: give --cumulative too.")

    @property
    def account(self) -> Account:
        return self._walk.state.account

    def __iter__(self) -> Iterator[Runs]:
        self._begin()
        account, slots, any_runs = self.account, [], False
        with self._spooled() as spool, progress("Storing", spool.count) as advance:
            for done in map_ahead(self._assembly(), spool.blocks()):
                account.absorb(done.account)
                slots += done.slots
                any_runs |= bool(done.runs)
                for runs in done.runs:
                    if self._stored is not None and not self._overwrite:
                        said = {
                            k: [*ids.intersection(runs.meters)] for k, ids in self._walk.state.guesses.items()
                        }
                        refuse_overwrites(runs, done.guesses | said, self._stored)
                    yield runs
                advance(done.account.intervals)
            if slots:
                account.span = self._clock.time(min(slots)), self._clock.time(max(slots))
            if not any_runs:
                raise account.nothing_usable("reading")
            refuse_assumed_zone(account, self._clock.timezone, account.meters)
            self._walk.record.confirm()

    def usual_seconds(self) -> int | None:
        """How long most of the first readings last."""
        lengths: Counter[int] = Counter()
        with self._spooled(_SAMPLE_ROWS) as spool:
            for parts in spool.blocks():
                if len(rows := unfold(Rows.merged(parts), Account())):
                    seconds, counts = np.unique(
                        self._assembly().timed(rows, Account())["seconds"], return_counts=True
                    )
                    lengths.update(dict(zip(seconds.tolist(), (seconds * counts).tolist(), strict=True)))
        return lengths.most_common(1)[0][0] if lengths else None

    def _begin(self) -> None:
        self._walk = Walk(
            "readings", self._settings, self._clock.timezone, self._clock.step, self._stored_ids
        )
        self._nem12 = Nem12Reader(self._walk.state, ColumnOptions.of(self._settings).signs)
        self._usage_points: UsagePoints = {}

    def _stored_ids(self) -> Collection[str]:
        return () if self._stored is None else self._stored.latest(self._stored.span.start).meters

    def _assembly(self) -> Assembly:
        state = self._walk.state
        return Assembly(
            self._clock,
            state.meters.ids,
            state.channels,
            now_micros(),
            state.layout.values,
            state.wraps_at,
            state.daily_lines,
            self._stored,
        )

    @contextmanager
    def _spooled(self, enough: float = np.inf) -> Iterator[Spool]:
        with closing(Spool()) as spool, self._walk.opened(self._inputs):
            with progress("Reading", len(self._walk.items)) as advance:
                for item in self._walk.items:
                    with blamed(item.name):
                        for rows in self._rows(item):
                            spool.add(
                                without_future(rows, self.account, _DAY, drop=self._settings.drop_future)
                            )
                            if spool.count >= enough:
                                break
                    if spool.count >= enough:
                        break
                    advance(1)
            self._nem12.note_partial_meters()
            pa.default_memory_pool().release_unused()
            yield spool

    def _rows(self, item: Item) -> Iterator[Rows]:
        state, found = self._walk.state, self._walk.contents(item)
        said = state.layout.table.format
        if said == "nem12" and isinstance(found, list) and isinstance(item, Document):
            # It need not open as the specification says, but must have days of readings.
            is_text = found[0].separator and any(row[:1] == ["300"] for row in found[0].head)
            found = Nem12(item, str(found[0].separator)) if is_text else found
        form = "nem12" if isinstance(found, Nem12) else "greenbutton" if isinstance(found, Xml) else None
        if form != said and (said or state.layout.columns):
            what = found[0].form if isinstance(found, list) else form
            raise InputError(f"it is {what}, not a file of the layout {self._settings.layout}.")
        if isinstance(found, list):
            for sheet in found:
                yield from self._walk.rows(item, sheet)
            return
        if state.layout.values.cumulative:
            raise InputError("it holds each interval's own energy, so --cumulative does not apply.")
        if self._settings.scale not in (None, 1):
            raise InputError("it states its own units and multipliers, so --scale does not apply.")
        named = named_layouts("readings")[str(form)]
        time = replace(named.time, zone=state.layout.time.zone or named.time.zone)
        self._walk.record.keep(replace(named, time=time, values=state.layout.values))
        if isinstance(found, Nem12):
            yield from self._nem12.rows(found.document, found.separator, str(time.zone))
        else:
            from loadkin.meters.files.greenbutton import greenbutton_rows

            yield from greenbutton_rows(found.document, state, self._usage_points)


def natural_minutes(inputs: Inputs, settings: ReadSettings | None, timezone: str) -> int:
    """The store interval that suits these files: their own, or the nearest that they fill exactly."""
    for one in inputs if isinstance(inputs, list | tuple) else [inputs]:
        if isinstance(one, str | os.PathLike) and Path(one).is_fifo():
            raise InputError(f"{one} is a pipe, which can be read only once. Give --interval, such as 30min.")
    seconds = Source(inputs, settings, Clock(timezone, 30)).usual_seconds() or 1800
    if seconds in (60 * minutes for minutes in MINUTES):
        return seconds // 60
    return next((minutes for minutes in (15, 30) if 60 * minutes % seconds == 0), 60)
