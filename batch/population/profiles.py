"""Meters' mean daily profiles over a fortnight. They stand in for whatever a meter has not reported."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from loadkin import _core
from loadkin.arrays import Bools, Float32s, Int32s, Int64s
from loadkin.batch.population.adding import Added, Adder, Errand
from loadkin.batch.population.chunks import Chunk, by_chunk
from loadkin.batch.population.completeness import ACTIVE_DAYS
from loadkin.batch.population.executor import Executor
from loadkin.batch.population.meter_lists import at_rows, places_in
from loadkin.meters.panel import Readings

# How many meters show how the weeks of a silent meter's last readings ran, beside the present ones.
_WITNESSES = 200


@dataclass(frozen=True)
class Profiles:
    meters: pl.Series
    rows: Int64s
    """Each meter's place among those that were asked for."""
    kwh: Float32s
    """Meters x times of day, with no gaps."""
    counts: Int32s
    """How many readings each is the mean of."""


def read_profiles(
    readings: Readings,
    stop: int,
    meters: pl.Series,
    run: Executor | None = None,
    *,
    few: bool = False,
    errand: Errand | None = None,
) -> Profiles:
    """Over the 14 days before `stop`, in the order of the readings. Meters with none come last, with zeros.

    If the meters are a `few` of all, the others are not read.
    """
    rows, done = np.empty(len(meters), np.int64), 0
    kwh, counts = (
        np.zeros((len(meters), readings.clock.slots_per_day), np.float32),
        np.zeros(len(meters), np.int32),
    )
    frame, work = meters.to_frame("meter_id"), partial(_read_chunk, stop=stop, few=few)
    if errand:
        numbers = places_in(errand.meters, meters)
        frame = frame.with_columns(label=at_rows(errand.labels, numbers, -1), number=numbers)
        work = partial(work, sums_of=(len(errand.added.load), errand.added.slots))
    for part, added in by_chunk(work, readings, frame, run):
        if errand and added:
            errand.added.include(added)
        own = slice(done, done := done + len(part.rows))
        rows[own], kwh[own], counts[own] = part.rows, part.kwh, part.counts
    unread = np.ones(len(meters), bool)
    unread[rows[:done]] = False
    rows[done:] = np.flatnonzero(unread)[meters.filter(unread).arg_sort().to_numpy()]
    return Profiles(meters.gather(rows), rows, kwh, counts)


def _read_chunk(
    chunk: Chunk, stop: int, few: bool, sums_of: tuple[int, range] | None = None
) -> tuple[Profiles, Added | None]:
    """`sums_of` has the number of groups and the slots of an errand."""
    clock, ids = chunk.readings.clock, chunk.meters["meter_id"]
    first = stop - ACTIVE_DAYS * clock.slots_per_day
    slots = clock.wall_slots(clock.day_of(first), clock.day_of(stop - 1) + 1)
    inside, adder = (slots >= first) & (slots < stop), Adder(chunk, *sums_of) if sums_of else None
    kwh = np.empty((len(ids), clock.slots_per_day), np.float32)
    sums, counts = np.empty((len(ids), len(slots)), np.float32), np.empty((len(ids), len(slots)), np.int32)
    places, done = np.empty(len(ids), np.int32), 0
    for panel, own in chunk.panels(range(first, stop), few=few):
        block = _core.daily_means(panel.kwh, np.where(inside, slots - panel.first, -1))
        read = np.flatnonzero((own >= 0) & block[2].any(axis=1))
        rows = slice(done, done := done + len(read))
        places[rows], kwh[rows], sums[rows], counts[rows] = own[read], *(each[read] for each in block)
        if adder:
            adder.add(panel, own)
    places, kwh, sums, counts = places[:done], kwh[:done], sums[:done], counts[:done]
    if done:
        _complete(kwh)
        _level(kwh, sums, counts)
    reported = counts.sum(axis=1, dtype=np.int32)
    profiles = Profiles(ids[places], chunk.meters["row"].to_numpy()[places], kwh, reported)
    return profiles, adder.result() if adder else None


def recall(readings: Readings, origin: int, profiles: Profiles, firsts: Int64s, stops: Int64s) -> None:
    """Give each meter that has under half a day of sound readings the profile of its last good fortnight.

    That is brought to the present season by how other meters have changed since. `firsts` and `stops` say
    where each meter's readings lie.
    """
    per_day = readings.clock.slots_per_day
    length = ACTIVE_DAYS * per_day
    wanting: Bools = profiles.counts < per_day // 2
    witnesses = np.flatnonzero(profiles.counts >= 0.9 * profiles.counts.max(initial=per_day))[:_WITNESSES]
    stop = origin - length
    while (waiting := wanting & (firsts < stop)).any():
        stop = min(stop, int(stops[waiting].max()))
        asked = np.union1d(np.flatnonzero(waiting & (stops > stop - length // 2)), witnesses)
        then = read_profiles(readings, stop, profiles.meters[asked], few=True)
        own = asked[then.rows]
        found = wanting[own] & (then.counts > profiles.counts[own])
        others = np.isin(own, witnesses) & (then.counts > 0)
        size = np.abs(then.kwh[others]).sum()
        change = np.clip((profiles.kwh[own[others]] - then.kwh[others]).sum() / size, -0.7, 2) if size else 0
        profiles.kwh[own[found]] = then.kwh[found] + change * np.abs(then.kwh[found])
        profiles.counts[own[found]] = then.counts[found]
        wanting[own[found]] = then.counts[found] < per_day // 2
        stop -= length // 2


def _complete(profiles: Float32s) -> None:
    """Give a time of day that a meter never reported the others' shape, at the meter's own level."""
    partial = np.isnan(profiles.sum(axis=1))
    if not partial.any():
        return
    some = np.abs(profiles[np.flatnonzero(~partial)[:10_000]])
    whole = some.mean(axis=0) if len(some) else np.ones(1)
    shape = np.broadcast_to(whole + 1e-3 * whole.mean() + 1e-12, profiles.shape[1])
    own = profiles[partial]
    known = ~np.isnan(own)
    scale = np.nansum(own, axis=1) / np.maximum(known @ shape, 1e-30)
    profiles[partial] = np.where(known, own, scale[:, None] * shape)


def _level(profiles: Float32s, sums: Float32s, counts: Int32s) -> None:
    """Correct meters that reported only some days for how those days ran among the meters that reported all.

    Otherwise homes that joined in a cold spell would look as if they had always used more.
    """
    per_day, reported = profiles.shape[1], counts.sum(axis=1)
    steady = reported >= 0.95 * reported.max()
    if steady.all():
        return
    some = np.flatnonzero(steady)[:10_000]
    full = counts[some] == per_day
    level, size = (
        profiles[some].mean(axis=1, keepdims=True),
        np.abs(profiles[some]).mean(axis=1, keepdims=True),
    )
    excess = np.where(full, sums[some] / per_day - level, 0).sum(axis=0, dtype=np.float64)
    ran = excess / np.maximum((full * size).sum(axis=0, dtype=np.float64), 1e-12)
    seen = np.clip(counts[~steady] @ ran / np.maximum(reported[~steady], 1), -0.5, 1)
    profiles[~steady] -= np.abs(profiles[~steady]) * (seen / (1 + seen))[:, None].astype(np.float32)
