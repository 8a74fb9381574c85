"""What screening set aside, in words and in figures."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.meters.clock import Clock, day_date
from loadkin.phrases import count

# In the order of the kernel's codes, which start at 1.
WORDS = {
    "spike": "spikes or error codes",
    "catch_up": "energy booked late in one interval",
    "zeros": "zeros",
    "stuck": "stuck or flat readings",
    "scale": "a wrong unit or factor",
    "sign": "a flipped sign",
    "shift": "a sudden shift that has not lasted three days",
    "clock": "a shifted clock",
    "excluded": "an exclusion",
}
REASONS = tuple(WORDS)
_MATERIAL_SHARE = 0.003
# However few they are, readings with these faults would wreck a sum.
_GRAVE = frozenset({"spike", "scale", "sign"})
_METERS_NAMED = 3
# A cause's main days lost at least this share of what its worst day did.
_MAIN_SHARE = 0.1
# These may be found in a sum, which does not tell whose they are.
_SHARED = frozenset({"shift", "clock"})


def code_of(reason: str) -> int:
    return REASONS.index(reason) + 1


@dataclass(frozen=True)
class Cause:
    """The readings that were set aside for one reason."""

    reason: str
    share: float
    readings: int
    meters: list[str]
    """Those that lost most come first."""
    first: int
    stop: int
    """The slots from the first such reading to the last."""
    days: range
    """The local days from the first that lost much to the last."""

    @property
    def material(self) -> bool:
        return self.share >= _MATERIAL_SHARE or self.reason in _GRAVE

    def describe(self, *, named: bool) -> str:
        meters = len(self.meters)
        text = f"{_percent(self.share)} for {WORDS[self.reason]} in {count(meters, 'meter')}"
        if not named:
            return text
        names = ", ".join(map(repr, self.meters[:_METERS_NAMED]))
        text += f" ({names}{' and others' if meters > _METERS_NAMED else ''})"
        if not self.material:
            return text
        first, last = day_date(self.days[0]), day_date(self.days[-1])
        return f"{text}, mainly on {first}" if first == last else f"{text}, mainly from {first} to {last}"


@dataclass(frozen=True)
class SetAside:
    """Shares are of the energy. A reading that was set aside counts at its meter's usual size, since its own
    value says nothing: a day of zeros and a day in Wh both cost a day."""

    reasons: tuple[Cause, ...] = ()
    """The largest first."""

    @classmethod
    def of(cls, findings: pl.DataFrame, energy: float, clock: Clock) -> "SetAside":
        causes = []
        for (code,), own in findings.partition_by("code", as_dict=True).items():
            meters = own.group_by("meter_id").agg(pl.col("usual").sum())
            meters = meters.sort("usual", "meter_id", descending=[True, False])
            first, stop = own["first"].to_numpy(), own["stop"].to_numpy()
            causes.append(
                Cause(
                    reason=REASONS[code - 1],
                    share=float(meters["usual"].sum()) / energy if energy else 0.0,
                    readings=int((stop - first).sum()),
                    meters=meters["meter_id"].to_list(),
                    first=int(first.min()),
                    stop=int(stop.max()),
                    days=_main_days(own, clock),
                )
            )
        return cls(tuple(sorted(causes, key=lambda cause: (-cause.share, cause.reason))))

    @property
    def share(self) -> float:
        return sum(cause.share for cause in self.reasons)

    @property
    def material(self) -> bool:
        """Whether it deserves a warning, being more or worse than the odd dropout of any population."""
        return self.share >= _MATERIAL_SHARE or any(cause.material for cause in self.reasons)

    def shares(self) -> dict[str, float]:
        return {cause.reason: cause.share for cause in self.reasons}

    def __bool__(self) -> bool:
        return bool(self.reasons)

    def __str__(self) -> str:
        """It names no meter, so it may be stored."""
        return self.describe(named=False)

    def describe(self, *, named: bool = True, of: str = "the energy") -> str:
        if not self.reasons:
            return "Screening set nothing aside."
        causes = "; ".join(cause.describe(named=named) for cause in self.reasons)
        text = f"Screening set aside {_percent(self.share)} of {of}: {causes}."
        shared = (cause for cause in self.reasons if cause.material and cause.reason in _SHARED)
        if named and any(len(cause.meters) > _METERS_NAMED for cause in shared):
            text += " Some of those meters may be sound: a fault that shows in their sum is set aside in all."
        return text


def _main_days(findings: pl.DataFrame, clock: Clock) -> range:
    """The odd dropout on other days does not hide when a fault was."""
    firsts = findings["first"].to_numpy()
    days = range(clock.day_of(int(firsts.min())), clock.day_of(int(firsts.max())) + 1)
    places = np.searchsorted(clock.midnights(days)[:-1], firsts, "right") - 1
    lost = np.bincount(places, findings["usual"].to_numpy())
    main = np.flatnonzero(lost >= _MAIN_SHARE * lost.max())
    return days[main[0] : main[-1] + 1]


def _percent(share: float) -> str:
    if share < 0.0001:
        return "under 0.01%"
    return f"{share:.2%}" if share < 0.01 else f"{share:.1%}"
