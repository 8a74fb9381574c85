"""The meters whose load is forecast from an origin, how each has run lately, and how well that is known."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from loadkin.arrays import Bools, Float32s, Int32s, Int64s
from loadkin.batch.population.adding import Errand
from loadkin.batch.population.completeness import ACTIVE_DAYS, HELD_DAYS, Roll, has_reported
from loadkin.batch.population.executor import Executor
from loadkin.batch.population.joiners import OUTSIZED, estimate_joiners
from loadkin.batch.population.meter_lists import places_in
from loadkin.batch.population.profiles import read_profiles, recall
from loadkin.batch.population.screening import Screened, SetAside
from loadkin.errors import NotEnoughDataError
from loadkin.meters.panel import Readings
from loadkin.meters.portfolio.register import Register

_SILENT_DAYS = 2
# The last readings of a silent meter on supply are sought this far back.
_RECALLED_DAYS = 400
_NOTABLE_SHARE = 0.01
_BLOCK_METERS = 50_000


@dataclass(frozen=True)
class Recent:
    origin: int
    meter_ids: pl.Series
    """Those on supply by the register, and the others that are active by their readings."""
    profiles: Float32s
    """Meters x times of day: mean kWh over the last 14 days, or the best estimate of that."""
    silent: Int64s = field(default_factory=lambda: np.empty(0, np.int64))
    """The rows of meters that have sent nothing in the last two days for which the others have."""
    unread: Int64s = field(default_factory=lambda: np.empty(0, np.int64))
    """The rows of meters that have no sound reading at all, such as joiners."""
    new: Int64s = field(default_factory=lambda: np.empty(0, np.int64))
    """The rows of meters whose readings began in the last 14 days."""
    reported_share: float = 1.0
    """Of the meters that have readings: those that have reported up to two hours before the origin."""
    age_hours: float = 0.0
    """From the end of the readings to the origin."""
    set_aside: SetAside = field(default_factory=SetAside)
    """In the 14 days before the origin."""

    def __len__(self) -> int:
        return len(self.meter_ids)

    @cached_property
    def meters(self) -> list[str]:
        """For small populations: a Python string takes several times the room of an ID in `meter_ids`."""
        return self.meter_ids.to_list()

    @cached_property
    def rows(self) -> dict[str, int]:
        return dict(zip(self.meters, range(len(self)), strict=True))

    def rows_of(self, meters: pl.Series | list[str]) -> Int32s:
        """Each meter's row here, or -1."""
        return places_in(self.meter_ids, meters)

    @cached_property
    def live(self) -> Bools:
        """Has readings, and not only zeros. No other meter hides anybody's load in a sum."""
        live = np.asarray(self.profiles.any(axis=1))
        live[self.unread] = False
        return live

    def cover(self, labels: NDArray[np.integer], groups: int) -> Int64s:
        """Each group's size for the privacy minimum. Only live meters count, unless the group has none."""
        live, members = (np.bincount(chosen, minlength=groups) for chosen in (labels[self.live], labels))
        return np.where(live > 0, live, members)

    @property
    def silent_share(self) -> float:
        return self.share_of(self.silent)

    @property
    def unread_share(self) -> float:
        return self.share_of(self.unread)

    def share_of(self, rows: Int64s) -> float:
        """Those meters' share of the load."""
        return float(self.sizes[rows].sum() / (self.sizes.sum() or 1)) if len(rows) else 0.0

    @cached_property
    def sizes(self) -> NDArray[np.float64]:
        """The energy that each meter uses or exports in a usual day."""
        sizes = [np.abs(self.profiles[rows]).sum(axis=1, dtype=np.float64) for rows in self.blocks()]
        return np.concatenate(sizes)

    def blocks(self) -> list[slice]:
        """The rows, a few at a time, so that nothing has to copy all of the profiles."""
        return [slice(first, first + _BLOCK_METERS) for first in range(0, len(self), _BLOCK_METERS)]

    @property
    def notes(self) -> list[str]:
        """What a user of the forecast should know. They name no meter."""
        notes = [str(self.set_aside)] if self.set_aside.material else []
        if self.silent_share >= _NOTABLE_SHARE:
            notes.append(
                f"{self.silent_share:.1%} of the load is estimated for meters that have gone silent "
                f"({len(self.silent):,}). If they have left, give their last day with `loadkin meters`."
            )
        if self.unread_share >= _NOTABLE_SHARE:
            notes.append(
                f"{self.unread_share:.1%} of the load is for meters with no readings to go by "
                f"({len(self.unread):,}), and is estimated from homes like them."
            )
        if (share := self.share_of(outsized := self._outsized())) >= _NOTABLE_SHARE:
            notes.append(
                f"{share:.1%} of the load is from new meters ({len(outsized):,}) that each use over "
                f"{OUTSIZED} times what the others do. If they send Wh, import them again with that unit."
            )
        return notes

    def _outsized(self) -> Int64s:
        """The new meters that are far larger than the others. Screening lets a steady one pass as a site."""
        if not 0 < len(self.new) < len(self):
            return self.new[:0]
        others = np.delete(self.sizes, self.new).mean()
        return np.compress(self.sizes[self.new] > OUTSIZED * others, self.new)


def read_recent(
    readings: Readings,
    origin: int,
    day: int | None = None,
    run: Executor | None = None,
    errand: Errand | None = None,
) -> Recent:
    """`day` is the delivery day, by default the origin's. A screened view brings the register with it."""
    clock, readings = readings.clock, Screened.of(readings).until(origin)
    per_day, day = clock.slots_per_day, clock.day_of(origin) if day is None else day
    register = readings.register
    roll = Roll.before(readings, origin)
    members = _members(readings, origin, roll, register, day)
    reached = roll.reached()
    del roll
    profiles = read_profiles(readings, origin, members["meter_id"], run, errand=errand)
    firsts = members["first"].fill_null(origin).to_numpy()[profiles.rows]
    stops = members["stop"].fill_null(0).to_numpy()[profiles.rows]
    since = origin - ACTIVE_DAYS * per_day
    aside = readings.set_aside(since, origin)
    # A register that sends only false zeros has rows in the store, but they give no reading.
    if len(empty := np.flatnonzero((profiles.counts == 0) & (stops > since))):
        faulty = [meter for cause in aside.reasons for meter in cause.meters]
        stops[empty[~profiles.meters[empty].is_in(faulty).to_numpy()]] = since
    recall(readings, origin, profiles, firsts, stops)
    if not profiles.counts.any():
        return Recent(origin, profiles.meters.clear(), profiles.kwh[:0])
    estimate_joiners(readings, origin, register, day, profiles, firsts > since)

    reached, read = reached or int(stops.max()), profiles.counts > 0
    return Recent(
        origin,
        profiles.meters,
        profiles.kwh,
        silent=np.flatnonzero(read & (stops > 0) & (stops <= reached - _SILENT_DAYS * per_day)),
        unread=np.flatnonzero(~read),
        new=np.flatnonzero(read & (firsts > since)),
        reported_share=float(has_reported(stops, origin, clock).sum() / max((stops > 0).sum(), 1)),
        age_hours=(origin - reached) * clock.minutes / 60,
        set_aside=aside,
    )


def _members(
    readings: Readings, origin: int, roll: Roll, register: Register | None, day: int
) -> pl.DataFrame:
    """`meter_id`, and the `first` and `stop` of its readings, which are null if it has next to none."""
    known = _frame(roll).with_columns(active=roll.active(origin))
    if not register:
        return known.filter("active")
    members = known.join(register.on(day).select("meter_id", "on_supply"), "meter_id", "full", coalesce=True)
    members = members.filter(pl.coalesce("on_supply", "active"))
    looked_back = origin - HELD_DAYS * readings.clock.slots_per_day
    long_on_supply = register.supply().filter(pl.col("first_day") < readings.clock.day_of(looked_back))
    lost = members.filter(pl.col("stop").is_null()).join(long_on_supply, "meter_id", "semi")
    if lost.is_empty() or readings.span.start >= looked_back:
        return members
    earlier = Roll.of(readings, origin - _RECALLED_DAYS * readings.clock.slots_per_day)
    return members.update(_frame(earlier).join(lost, "meter_id", "semi"), "meter_id")


def _frame(roll: Roll) -> pl.DataFrame:
    return pl.DataFrame({"meter_id": roll.meters, "first": roll.firsts, "stop": roll.stops})


def require_enough(meters: int, live: int, fewest: int) -> None:
    """Refuse to publish the load of so few meters that it would show a home's."""
    if meters < fewest or 0 < live < fewest:
        dead = f", {meters - live} of them only zeros" if live < meters else ""
        raise NotEnoughDataError(
            f"{meters} meters reported in the {ACTIVE_DAYS} days before the origin{dead}, "
            f"and a published series needs {fewest} (--min-cluster-size). "
            "Meters that have left by the register do not count."
        )


def unit_shapes(profiles: Float32s) -> Float32s:
    """Rows divided by their L2 norm. A row of zeros stays so."""
    norms = np.linalg.norm(profiles, axis=1, keepdims=True)
    return np.asarray(profiles / np.where(norms > 0, norms, 1), np.float32)
