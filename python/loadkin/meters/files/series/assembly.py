"""The second stage: all the rows of some meters become runs."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from loadkin.arrays import Int64s
from loadkin.meters.clock import Clock
from loadkin.meters.files.account import Account
from loadkin.meters.files.layouts.model import ValueLayout
from loadkin.meters.files.overwrites import Guess
from loadkin.meters.files.rows import AT_END, Rows, changes, groups
from loadkin.meters.files.series import totals
from loadkin.meters.files.series.channels import Channels, netted, with_turns_joined
from loadkin.meters.files.series.folds import unfold
from loadkin.meters.files.series.grid import on_grid
from loadkin.meters.files.series.repeats import in_order
from loadkin.meters.files.series.scattered import at_midnight, scattered
from loadkin.meters.files.series.steps import LONGEST, SURE, TOO_COARSE, with_lengths
from loadkin.meters.panel import Readings
from loadkin.meters.quality import ABSURD_KW, absurd_kwh
from loadkin.meters.runs import Runs

_ABSURD = f"absurd, at more than {ABSURD_KW:,.0f} kW"


@dataclass
class Assembled:
    runs: list[Runs] = field(default_factory=list)
    account: Account = field(default_factory=Account)
    slots: list[int] = field(default_factory=list)
    """Among them are the first slot and the last."""
    guesses: dict[Guess, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Assembly:
    clock: Clock
    ids: list[str]
    channels: Channels
    received: int
    values: ValueLayout
    wraps_at: float
    daily_lines: list[int]
    stored: Readings | None

    def __call__(self, parts: list[Rows]) -> Assembled:
        done = Assembled()
        account = done.account
        rows = unfold(Rows.merged(parts), account)
        if self.daily_lines:
            # Beside a table of intervals, one of days would pass as corrections to each midnight.
            daily = np.searchsorted(self.daily_lines, rows["line"], "right") % 2 == 1
            if daily.all() and self.stored and self.stored.span:
                # Alone, and at another time than midnight, they may be corrections to the store.
                daily = at_midnight(self.clock.slot_at(rows["at"].astype(np.int64) * 10**6), self.clock)
            rows = account.set_aside(rows, daily, TOO_COARSE)
        if not len(rows):
            return done
        if self.values.cumulative:
            rows = in_order(rows.replace(seconds=None), account, self.received)
            raw = totals.storable(rows, self.clock, self.channels.exports)
            if raw.any():
                self._registers(rows.take(raw).replace(channel=None), done)
            if raw.all():
                return done
            rows = totals.differenced(rows.take(~raw), self.clock, self.wraps_at, account)
        else:
            spaced = "seconds" not in rows or not rows["seconds"].all()
            rows = self.timed(rows, account)
            if self.values.cumulative is None:
                totals.refuse_running_totals(rows, self.ids)
            done.guesses |= self._stretched(rows) if spaced else {}
        done.guesses["export"] = self._only_exporting(rows)
        rows = self._load(rows, account)
        if len(rows):
            done.runs.append(self._runs(rows))
            self._count(rows, done.runs[-1], done)
            if self.channels.import_only:
                done.guesses["import"] = done.runs[-1].meters
        return done

    def timed(self, rows: Rows, account: Account) -> Rows:
        """In order, each with its start and length. Files of different kinds are judged apart."""
        rows = with_turns_joined(rows, self.channels)
        kinds = [rows]
        if "seconds" in rows or "kind" in rows:
            way = np.where(rows["seconds"] > 0, np.int8(-1), rows["kind"] & AT_END)
            if (way != way[0]).any():
                kinds = [rows.take(way == each) for each in np.unique(way)]
        short = partial(scattered, stored=self.stored, ids=self.ids) if self.stored else None
        kinds = [in_order(kind, account, self.received) for kind in kinds]
        kinds = [
            kind
            if "seconds" in kind and kind["seconds"][0]
            else with_lengths(kind, account, self.clock.step, short)
            for kind in kinds
        ]
        return kinds[0] if len(kinds) == 1 else in_order(Rows.join(kinds), account, self.received)

    def _stretched(self, rows: Rows) -> dict[Guess, list[str]]:
        """The meters with readings that will be split over several intervals."""
        if not (coarse := rows["seconds"] > self.clock.step).any():
            return {}
        meter = rows["meter"][coarse & (rows["seconds"] <= LONGEST)]
        firsts, counts = groups(changes(meter))
        few, many = ([self.ids[n] for n in meter[firsts[each]]] for each in (counts <= SURE, counts > SURE))
        return {"few": few, "length": many}

    def _only_exporting(self, rows: Rows) -> list[str]:
        if not (len(rows) and self.channels.exports.any()):
            return []
        firsts, _ = groups(changes(rows["meter"]))
        exporting = self.channels.exports[rows["channel"]] | np.isnan(rows["value"])
        return [self.ids[n] for n in rows["meter"][firsts[np.logical_and.reduceat(exporting, firsts)]]]

    def _load(self, rows: Rows, account: Account) -> Rows:
        """The known net kWh of each meter and interval."""
        if not len(rows):
            return rows
        firsts, counts = groups(changes(rows["seconds"]))
        lengths, index = np.unique(rows["seconds"][firsts], return_inverse=True)
        account.lengths.update(dict(zip(lengths.tolist(), map(int, np.bincount(index, counts)), strict=True)))
        rows = on_grid(rows, self.clock, account)
        if len(rows):
            rows = netted(rows, self.channels, self.values.blank_export, account)
        sound = np.abs(rows["value"]) <= absurd_kwh(self.clock)
        return rows if sound.all() else account.set_aside(rows, ~sound, _ABSURD)

    def _registers(self, rows: Rows, done: Assembled) -> None:
        since = rows["at"].astype(np.int64) - self.clock.phase
        known = ~np.isnan(rows["value"])
        edge = since % self.clock.step == 0
        done.account.reject("totals inside an interval", rows["line"][known & ~edge], sound=True)
        rows = rows.take(known & edge)
        if len(rows):
            edges = rows.replace(at=since[known & edge] // self.clock.step)
            done.runs.append(self._runs(edges, registers=True))
            done.account.totals += len(edges)
            load = totals.differenced(rows, self.clock, self.wraps_at, done.account)
            load = load.take((load["seconds"] == self.clock.step) & ~np.isnan(load["value"]))
            load = load.replace(at=(load["at"] - self.clock.phase) // self.clock.step)
            if len(load):
                self._count(load, self._runs(load), done)

    def _runs(self, rows: Rows, *, registers: bool = False) -> Runs:
        slot = rows["at"]
        begins = rows.begins("updated")
        begins[1:] |= slot[1:] - slot[:-1] != 1
        firsts = np.flatnonzero(begins)
        meter = rows["meter"][firsts]
        another = changes(meter)
        updated: Int64s = rows["updated"][firsts].astype(np.int64)
        return Runs(
            meters=[self.ids[index] for index in meter[another].tolist()],
            meter=np.cumsum(another, dtype=np.int32) - np.int32(1),
            start=slot[firsts].astype(np.int64),
            offsets=np.r_[firsts, len(rows)],
            values=rows["value"] if registers else rows["value"].astype(np.float32, copy=False),
            precedence=np.where(updated == 0, self.received, updated),
            wraps_at=np.full(another.sum(), self.wraps_at) if registers else None,
        )

    def _count(self, rows: Rows, runs: Runs, done: Assembled) -> None:
        account = done.account
        account.intervals += len(rows)
        account.meters += len(runs.meters)
        account.kwh += float(rows["value"].sum(dtype=np.float64))
        done.slots += [int(runs.start.min()), int(runs.stop.max())]
        first = rows.take(slice(account.PREVIEW_ROWS))
        account.preview = pl.DataFrame(
            {
                "meter_id": [self.ids[number] for number in first["meter"]],
                "timestamp": pl.Series(self.clock.micros(first["at"].astype(np.int64))).cast(
                    pl.Datetime("us", "UTC")
                ),
                "kwh": first["value"],
            }
        )
