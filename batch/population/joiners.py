"""Profiles for meters with few readings or none, from their annual consumption and the homes like them."""

import numpy as np

from loadkin.arrays import Bools, Float64s, Int64s
from loadkin.batch.population.completeness import ACTIVE_DAYS
from loadkin.batch.population.groupings.peers import like_homes
from loadkin.batch.population.profiles import Profiles
from loadkin.meters.panel import Readings
from loadkin.meters.portfolio.register import Register

# At first, the annual figure weighs as much as this many days of a meter's own readings.
_PRIOR_DAYS = 2
_FEWEST_FIGURES = 10
_MOST_HOMES_READ = 300
# As standard deviations of logarithms: how far a season's load is from the year's mean, how far one home's
# annual consumption is from that of homes like it, and how far joiners differ from those as a whole.
_SEASONS, _HOMES, _JOINERS = 0.25, 0.65, 0.08
# How often joiners are like the homes already supplied. Otherwise they may be of any size.
_ALIKE = 0.7
OUTSIZED = 100
"""A joiner that is this many times as large as other homes is probably given in Wh."""


def estimate_joiners(
    readings: Readings, origin: int, register: Register | None, day: int, profiles: Profiles, new: Bools
) -> None:
    """Move the profiles of `new` meters towards those of like homes, less so with each day of readings."""
    per_day = readings.clock.slots_per_day
    days, thin = profiles.counts / per_day, profiles.counts < per_day // 2
    if not profiles.counts.all():
        mean = profiles.kwh.sum(axis=0, dtype=np.float64) / np.count_nonzero(profiles.counts)
        profiles.kwh[profiles.counts == 0] = mean
    if not register or not (new | thin).any():
        return
    meters = profiles.meters.to_frame("meter_id")
    annual = meters.join(register.on(day), "meter_id", "left", maintain_order="left")["annual_kwh"].to_numpy()
    joining = thin | (new & ~np.isnan(annual))
    if (settled := ~joining & (days >= 1)).any():
        joiners, known = np.flatnonzero(joining), np.flatnonzero(settled)
    else:
        joiners, known = np.flatnonzero(profiles.counts == 0), np.flatnonzero(profiles.counts)
    if not len(joiners):
        return
    like = like_homes(
        register, day, *(meters["meter_id"].gather(rows).to_list() for rows in (joiners, known))
    )
    for group, members in enumerate(like.members):
        rows, homes = joiners[like.joiner_group == group], known[members]
        usual = profiles.kwh[homes].mean(axis=0)
        prior = np.tile(usual, (len(rows), 1))
        if (sized := ~np.isnan(annual[rows])).any():
            per_kwh = _profile_per_annual_kwh(readings, origin, profiles, homes, annual, annual[rows[sized]])
            prior[sized] = annual[rows[sized], None] * per_kwh
            # A meter's first readings are enough to show that such a figure is wrong.
            seen = np.maximum(np.abs(profiles.kwh[rows]).sum(axis=1), np.abs(usual).sum())
            prior[(days[rows] > 0) & (np.abs(prior).sum(axis=1) > OUTSIZED * seen)] = usual
        own = days[rows] / (days[rows] + _PRIOR_DAYS * np.maximum(1 - days[rows] / ACTIVE_DAYS, 0))
        profiles.kwh[rows] = prior + own[:, None] * (profiles.kwh[rows] - prior)


def _profile_per_annual_kwh(
    readings: Readings, origin: int, profiles: Profiles, homes: Int64s, annual: Float64s, joining: Float64s
) -> Float64s:
    """The homes' present profile over their annual consumption, which carries both shape and season.

    Their own figures in the register give it best. Without those, their readings of up to a year do, helped
    by the figures of the meters that are `joining`.
    """
    per_day, stated = readings.clock.slots_per_day, homes[annual[homes] > 0]
    if len(stated) >= min(_FEWEST_FIGURES, len(homes)):
        return np.asarray(profiles.kwh[stated].sum(axis=0, dtype=np.float64) / annual[stated].sum())
    rows = {profiles.meters[row]: row for row in homes[:_MOST_HOMES_READ].tolist()}
    first = max(origin - 365 * per_day, readings.span.start)
    load, present = np.zeros((2, origin - first))
    for panel in readings.panels(first, origin, list(rows)):
        load += np.nansum(panel.kwh, axis=0)
        present += profiles.kwh[[rows[meter] for meter in panel.meters]].mean(axis=1) @ ~np.isnan(panel.kwh)
    # Each time counts equally, however few of the homes reported then.
    seen = present > 0
    year_over_now = (load[seen] / present[seen]).mean() if seen.any() else 0
    shape = profiles.kwh[homes].mean(axis=0, dtype=np.float64)
    # Net load near zero says nothing of how a year's consumption is spread.
    if year_over_now > 0.1 and shape.sum() > 0.2 * np.abs(shape).sum():
        year = _with_unseen_seasons(365 * shape.sum() * year_over_now, seen.sum() / (365 * per_day), joining)
        return np.asarray(shape / year)
    return np.full(per_day, 1 / (365 * per_day))


def _with_unseen_seasons(year: float, seen: float, joining: Float64s) -> float:
    """The homes' mean annual consumption, where `year` is what their readings of a share of the year suggest.

    Joiners are mostly like the homes, so their figures tell of the other seasons. They count for more the
    less of the year is `seen` and the more joiners there are, and hardly if no season could explain them.
    """
    if joining.mean() <= 0:
        return year
    apart, unseen = np.log(joining.mean() / year), (_SEASONS * (1 - seen)) ** 2
    variances = unseen + _HOMES**2 / len(joining) + np.array([_JOINERS, 1]) ** 2
    odds = np.array([_ALIKE, 1 - _ALIKE]) * np.exp(-(apart**2) / variances / 2) / np.sqrt(variances)
    return float(year * np.exp(apart * unseen / variances[0] * odds[0] / (odds.sum() or 1)))
