"""Readings with their faults turned into gaps. The store keeps what was sent."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache

import numpy as np
import polars as pl

from loadkin.arrays import Int32s, Int64s
from loadkin.batch.population.meter_lists import buckets_in
from loadkin.batch.population.screening.crowds import UNSETTLED_DAYS
from loadkin.batch.population.screening.judge import Judge, Memory, Verdict, all_findings
from loadkin.batch.population.screening.lasting import LONG_LOOK_DAYS
from loadkin.batch.population.screening.report import REASONS, SetAside
from loadkin.batch.population.screening.rulings import Rulings
from loadkin.meters.buckets import ALL_BUCKETS, inside, overlap
from loadkin.meters.clock import Clock
from loadkin.meters.panel import Latest, Panel, Readings
from loadkin.meters.portfolio.register import Register
from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store
from loadkin.meters.store.snapshot import Snapshot


def screened(store: Store, readings: Snapshot | None = None) -> "Screened":
    """The store's readings as they are now, or as in a snapshot, with the user's exclusions."""
    readings = readings or store.readings.snapshot()
    return Screened(readings, Rulings.of(store), Register.of(store), version=readings.version)


class Screened:
    """`Readings` whose verdicts depend only on what lies before the view's end.

    They never depend on which slots or meters are asked for. `latest` counts set-aside readings as reported.
    """

    def __init__(
        self,
        readings: Readings,
        rulings: Rulings | None = None,
        register: Register | None = None,
        *,
        version: int = 0,
        trusted: bool = False,
    ) -> None:
        """Nothing is taken out of readings that are `trusted`."""
        self.raw, self._trusted = readings if trusted else _without_future(readings), trusted
        self.version = version
        self.register = register
        """It says whose load is forecast, and so travels with the readings."""
        self._judge = Judge(self.raw, rulings or Rulings())
        self._end, self._buckets = self.raw.span.stop, ALL_BUCKETS
        self.memory: Memory = {}
        """The verdicts so far. Views of the same meters share it."""
        self._memories: dict[range, Memory] = {}
        """Those of the views of parts of the meters."""

    @classmethod
    def of(cls, readings: Readings) -> "Screened":
        """The same readings, for code that takes both those that are screened and those that are not."""
        return readings if isinstance(readings, Screened) else cls(readings, trusted=True)

    @property
    def clock(self) -> Clock:
        return self.raw.clock

    @property
    def span(self) -> range:
        return self.raw.span

    @property
    def exclusions_version(self) -> int:
        return self._judge.rulings.version

    def until(self, stop: int) -> "Screened":
        view = copy(self)
        view.raw, view._end = self.raw.until(stop), min(stop, self._end)
        return view

    def within(self, buckets: range) -> "Screened":
        view = self.chunk(buckets)
        if self.register:
            own = inside(_buckets_in(self.register), buckets)
            view.register = Register(self.register.version, self.register.periods.filter(own))
        return view

    def chunk(self, buckets: range) -> "Screened":
        """As `within`, for work that has no need of the register."""
        view = copy(self)
        view.raw, view._buckets, view.register = (
            self.raw.within(buckets),
            overlap(buckets, self._buckets),
            None,
        )
        if view._buckets != self._buckets:
            view.memory, view._memories = self._memories.setdefault(buckets, {}), {}
        return view

    def among(self, meters: Iterable[str]) -> "Screened":
        """A view for one who asks only about these meters. It spares the work of judging the others."""
        view = copy(self)
        view._judge, view.memory, view._memories = replace(self._judge, chosen=frozenset(meters)), {}, {}
        return view

    def learn(self, memories: dict[range, Memory]) -> None:
        """Take over the verdicts of chunks that together hold all meters."""
        self._memories.update(memories)
        for key in set.intersection(*map(set, memories.values())).difference(self.memory):
            parts = [memory[key] for memory in memories.values()]
            self.memory[key] = Verdict(all_findings(parts), sum(part.energy for part in parts))

    def latest(self, since: int | None = None) -> Latest:
        whole = since is None and self.raw is self._judge.readings
        return self._judge.latest if whole else self.raw.latest(since)

    def supply_changes(self, day: int, other: int) -> bool:
        """Whether a period of the register begins or ends between two days."""
        ends = pl.col("first_day", "stop_day").is_between(min(day, other), max(day, other), "right")
        return (
            self.register is not None
            and not self.register.supply().filter(pl.any_horizontal(ends)).is_empty()
        )

    @property
    def parts(self) -> Mapping[str, range]:
        """Each part bears on the verdicts around it, and the sample's parts on those of all meters."""
        if self._trusted:
            return self.raw.parts
        judge, day = self._judge, self.clock.slots_per_day
        before, after = (UNSETTLED_DAYS + 2) * day, (LONG_LOOK_DAYS + 2) * day
        parts = {**self.raw.parts, **judge.readings.within(judge.sample).parts, **judge.rulings.parts}
        widened = {name: range(slots.start - before, slots.stop + after) for name, slots in parts.items()}
        return {**widened, f"sample-{len(judge.sample)}": range(1 << 40)}

    def panels(self, first: int, stop: int, meters: Sequence[str] | None = None) -> Iterator[Panel]:
        for panel in self.untrimmed(first, stop, meters):
            kwh = np.ascontiguousarray(panel.kwh[:, first - panel.first : stop - panel.first])
            if (sound := Panel(panel.meters, first, kwh).reporting()).meters:
                yield sound

    def untrimmed(self, first: int, stop: int, meters: Sequence[str] | None = None) -> Iterator[Panel]:
        """As `panels`, but they may have further slots, which are not screened, and meters with no readings.

        That spares a copy of all that is read.
        """
        known, unknown = self._known(first, stop)
        findings = all_findings(known)
        if unknown:
            blocks = self._judge.read(
                range(first, stop), unknown, self._end, self._buckets, meters, self.memory
            )
        else:
            blocks = ((panel, np.empty((0, 3), np.int32)) for panel in self.raw.panels(first, stop, meters))
        for panel, fresh in blocks:
            yield _without(panel, np.concatenate([_placed(findings, panel), fresh]))

    def findings(self, first: int, stop: int) -> pl.DataFrame:
        """`meter_id`, `first`, `stop` and `reason` of each stretch that is set aside, cut at midnights."""
        found = _clipped(all_findings(self._verdicts(first, stop)), range(first, stop))
        reason = pl.col("code").replace_strict(dict(enumerate(REASONS, 1)), return_dtype=pl.String)
        return found.select("meter_id", "first", "stop", reason=reason)

    def set_aside(self, first: int, stop: int) -> SetAside:
        """What was set aside on the local days that hold these slots."""
        verdicts = self._verdicts(first, stop)
        return SetAside.of(all_findings(verdicts), sum(verdict.energy for verdict in verdicts), self.clock)

    def _known(self, first: int, stop: int) -> tuple[list[Verdict], range]:
        """The days that must be judged for these slots, and the verdicts on the days around those."""
        slots = range(0) if self._trusted else overlap(range(first, stop), self.span)
        days = range(self.clock.day_of(slots[0]), self.clock.day_of(slots[-1]) + 1) if slots else range(0)
        verdicts = {day: self.memory.get(self._judge.key(day, self._end)) for day in days}
        missing = [day for day, verdict in verdicts.items() if verdict is None]
        unknown = range(missing[0], missing[-1] + 1) if missing else range(0)
        return [verdict for day, verdict in verdicts.items() if verdict and day not in unknown], unknown

    def _verdicts(self, first: int, stop: int) -> list[Verdict]:
        if unknown := self._known(first, stop)[1]:
            slots = range(self.clock.midnight(unknown.start), self.clock.midnight(unknown.stop))
            for _ in self._judge.read(slots, unknown, self._end, self._buckets, None, self.memory):
                pass
        return self._known(first, stop)[0]


def _without_future(readings: Readings) -> Readings:
    """Older stores may hold readings that are dated ahead. A simulation may lie wholly in the future."""
    tomorrow = readings.clock.slot_at(now_micros()) + readings.clock.slots_per_day
    return readings.until(tomorrow) if readings.span.start < tomorrow < readings.span.stop else readings


@lru_cache(maxsize=1)
def _buckets_in(register: Register) -> Int32s:
    return buckets_in(register.periods["meter_id"])


def _clipped(findings: pl.DataFrame, slots: range) -> pl.DataFrame:
    clipped = findings.with_columns(pl.col("first", "stop").clip(slots.start, slots.stop))
    return clipped.filter(pl.col("first") < pl.col("stop"))


def _placed(findings: pl.DataFrame, panel: Panel) -> Int64s:
    """Those of the panel's meters, as rows of (meter's row, first column, stop column)."""
    if findings.is_empty():
        return np.empty((0, 3), np.int64)
    meters = pl.Series("meter_id", panel.meters, pl.String).to_frame().with_row_index("row")
    own = findings.join(meters, "meter_id")
    ends = (np.maximum(own[name].to_numpy() - panel.first, 0) for name in ("first", "stop"))
    return np.column_stack([own["row"].to_numpy(), *ends])


def _without(panel: Panel, stretches: Int64s) -> Panel:
    """A panel that was just read, with a gap for each stretch. It may write to the panel."""
    kwh = np.require(panel.kwh, requirements="W")
    for row, first, stop in stretches.tolist():
        kwh[row, first:stop] = np.nan
    return Panel(panel.meters, panel.first, kwh)
