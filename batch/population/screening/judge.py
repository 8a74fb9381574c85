"""Runs the kernel's rules over days of readings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from loadkin import _core
from loadkin.arrays import Float64s, Int32s
from loadkin.batch.population.completeness import Roll, have_begun
from loadkin.batch.population.screening.crowds import (
    REFERENCE_DAYS,
    UNSETTLED_DAYS,
    Calendar,
    Common,
    common_faults,
)
from loadkin.batch.population.screening.lasting import lasting_faults
from loadkin.batch.population.screening.rulings import Rulings
from loadkin.meters.buckets import ALL_BUCKETS
from loadkin.meters.clock import Clock
from loadkin.meters.panel import Latest, Panel, Readings

_SAMPLE_METERS = 1024
_FINDINGS = pl.Schema(
    {"meter_id": pl.String, "first": pl.Int64, "stop": pl.Int64, "code": pl.Int32, "usual": pl.Float32}
)


@dataclass(frozen=True)
class Verdict:
    """On one day."""

    findings: pl.DataFrame
    """A row for each stretch that is set aside, with its reason's code and its meter's usual energy in it."""
    energy: float
    """Of all readings, with those that are set aside at their usual size."""


Memory = dict[tuple[int, int], Verdict]
"""The verdicts on one set of meters, by `Judge.key`."""


def all_findings(verdicts: Sequence[Verdict]) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=_FINDINGS), *(verdict.findings for verdict in verdicts)])


@dataclass(eq=False)
class Judge:
    """One for a version of the readings. Its views differ only in their end and their hash buckets."""

    readings: Readings
    rulings: Rulings
    chosen: frozenset[str] | None = None
    """If given, only these meters are judged. The sample still stands for all."""
    _common: dict[tuple[int, int], Common] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        """A chunk that is sent to another machine need not list all meters to find the sample."""
        return {
            "readings": self.readings,
            "rulings": self.rulings,
            "_common": self._common,
            "sample": self.sample,
        }

    @cached_property
    def latest(self) -> Latest:
        return self.readings.latest()

    @cached_property
    def sample(self) -> range:
        """The hash buckets of the meters that stand for all: from 512 to 1,024 of them, if there are more."""
        meters = int(have_begun(self.latest.count, self.readings.clock).sum())
        if not (self.latest.count >= self.readings.clock.slots_per_day).any():
            meters = len(Roll.of(self.readings).meters)
        halvings = (max(meters - 1, 0) // _SAMPLE_METERS).bit_length()
        return range(max(len(ALL_BUCKETS) >> halvings, 1))

    def read(
        self,
        slots: range,
        days: range,
        end: int,
        buckets: range,
        meters: Sequence[str] | None,
        memory: Memory,
    ) -> Iterator[tuple[Panel, Int32s]]:
        """Raw panels that cover `slots` and more, each with its findings in `days`. One read serves both.

        The findings are rows of (meter's row, first column, stop column).
        Once all meters have been read, `memory` has the verdicts on those days.
        """
        clock, readings = self.readings.clock, self.readings.until(end).within(buckets)
        seen = range(
            min(days.start - REFERENCE_DAYS, clock.day_of(slots.start)),
            max(days.stop + UNSETTLED_DAYS, clock.day_of(slots.stop - 1) + 1),
        )
        calendar, first = _calendar(clock, seen), clock.midnight(seen.start)
        judged = days.start - seen.start, days.stop - seen.start
        edges = calendar[0][judged[0] : judged[1] + 1]
        common = np.zeros(calendar[0][-1], np.uint8), np.zeros(calendar[0][-1], np.bool_)
        common[0][edges[0] : edges[-1]], common[1][edges[0] : edges[-1]] = self._common_faults(days, end)

        sample = self.readings.until(end).within(self.sample)
        ids: list[str] = []
        found, energy = [(np.empty((0, 4), np.int32), np.empty(0, np.float32))], np.zeros(len(days))
        for panel in readings.panels(first, clock.midnight(seen.stop), meters):
            if self.chosen is not None:
                panel = panel.take(np.fromiter(map(self.chosen.__contains__, panel.meters), bool))
                if not panel.meters:
                    continue
            lasting = lasting_faults(readings, sample, panel, days)
            rulings = np.concatenate([lasting.rulings, self.rulings.on(panel)])
            places, usual, own_energy = _core.screen(panel.kwh, calendar, judged, common, rulings)
            # To the kernel, a meter that has always been wrong is usually that large.
            day = np.searchsorted(edges, places[:, 1], "right") - 1
            as_home = lasting.home_sizes[places[:, 0], day] * (places[:, 2] - places[:, 1])
            as_sent, usual = usual, np.fmin(usual, as_home, dtype=np.float32)
            own_energy = own_energy - np.bincount(day, as_sent - usual, len(days))
            ids += [panel.meters[row] for row in places[:, 0].tolist()]
            found.append((places, usual))
            energy += own_energy
            yield panel, places[:, :3]
        if meters is None:
            places, usual = map(np.concatenate, zip(*found, strict=True))
            columns = [ids, *(places[:, 1:3].T + np.int64(first)), places[:, 3], usual]
            memory.update(self._by_day(pl.DataFrame(columns, _FINDINGS, orient="col"), energy, days, end))

    def _by_day(self, findings: pl.DataFrame, energy: Float64s, days: range, end: int) -> Memory:
        findings = findings.sort("first", maintain_order=True)
        midnights = self.readings.clock.midnights(days)
        rows = pairwise(np.searchsorted(findings["first"].to_numpy(), midnights).tolist())
        return {
            self.key(day, end): Verdict(findings[low:high], own)
            for day, (low, high), own in zip(days, rows, energy.tolist(), strict=True)
        }

    def key(self, day: int, end: int) -> tuple[int, int]:
        """Views that end later than a verdict looks ahead share it."""
        return day, min(end, self.readings.clock.midnight(day + 1 + UNSETTLED_DAYS))

    def _common_faults(self, days: range, end: int) -> Common:
        clock = self.readings.clock
        if unknown := [day for day in days if self.key(day, end) not in self._common]:
            seen = range(unknown[0] - REFERENCE_DAYS, unknown[-1] + 1 + UNSETTLED_DAYS)
            calendar, first = _calendar(clock, seen), clock.midnight(seen.start)
            panels = list(
                self.readings.until(end).within(self.sample).panels(first, clock.midnight(seen.stop))
            )
            sample = Panel(
                [meter for panel in panels for meter in panel.meters],
                first,
                np.concatenate(
                    [np.empty((0, calendar[0][-1]), np.float32), *(panel.kwh for panel in panels)]
                ),
            )
            judged = REFERENCE_DAYS, len(seen) - UNSETTLED_DAYS
            codes, crowded = common_faults(sample.kwh, calendar, judged, self.rulings.on(sample))
            for day in unknown:
                columns = slice(clock.midnight(day) - first, clock.midnight(day + 1) - first)
                self._common[self.key(day, end)] = codes[columns], crowded[columns]
        each = [self._common[self.key(day, end)] for day in days]
        return np.concatenate([codes for codes, _ in each]), np.concatenate([crowded for _, crowded in each])


def _calendar(clock: Clock, days: range) -> Calendar:
    midnights = clock.midnights(days)
    return (
        midnights - midnights[0],
        clock.time_of_day(int(midnights[0]), int(midnights[-1])),
        clock.slots_per_day,
    )
