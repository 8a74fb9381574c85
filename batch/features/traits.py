"""What an analyst is told of each meter, and how sure it is that the home has each kind of equipment."""

import numpy as np

from loadkin.arrays import Float32s
from loadkin.batch.features.rolling import USAGE, Features, Window
from loadkin.batch.features.temperature import Celsius, kwh_per_degree, night_heating_share
from loadkin.batch.features.weekly import LOADS, NIGHT_HOURS

TRAITS = (*USAGE, "kwh_per_degree", "kwh_per_hot_degree")
SIGNS = ("export", "burst", "night_burst", "nightly", "heating", "cooling", "night_export", "timer")

# For the first seven SIGNS, the measure at which each is one half, and how steeply it rises there. Four are
# the kW of `LOADS`, the next two are kWh a day for each degree, and the last is kW on the lowest nights.
_HALFWAY = np.array([0.001, 4.4, 2.4, 0.7, 1.8, 1.8, 0.02], np.float32)
_STEEPNESS = np.array([2, 5, 4, 1.5, 3, 3, 2], np.float32)
# In a building with a mean load well above this, equipment must be larger in proportion to stand out.
_LARGE_HOME_KW = 3.0
_DARK_HOURS = 3
_WEATHER_SHARE = 0.04
# A nightly load is on a timer, as a water heater is, if less than about this share of it goes with the cold.
_HEATING_SHARE, _HEATING_STEEPNESS = 0.6, 5
# From one night to the next, a car's energy changes by more than this share of the usual night's, and by
# more than this share of the nights' standard deviation. That of heaters changes by less.
_ERRATIC_SHARE, _SPELLS_SHARE, _CHANGE_STEEPNESS = 0.55, 0.7, 8
_LEAST_NIGHT_KWH = 0.1


def traits_of(features: Features, window: Window, celsius: Celsius) -> Float32s:
    """Meters x `TRAITS`. NaN where the readings or the temperatures do not tell."""
    return np.hstack([features.usage, kwh_per_degree(features, window, celsius)])


def signs_of(features: Features, traits: Float32s, window: Window, celsius: Celsius) -> Float32s:
    """Meters x `SIGNS`, from 0 for no sign to 1 for a plain one.

    They level off, so that a large solar roof is as near to a small one as can be, and both far from none.
    """
    kw = np.abs(features.medians).sum(axis=1, keepdims=True) / 24
    hour = features.quantiles.shape[2] // 24
    night_export = hour * np.maximum(-features.quantiles[:, 0, : _DARK_HOURS * hour], 0).mean(axis=1)
    measures = np.column_stack([features.loads, traits[:, len(USAGE) :], night_export])
    # The more a home uses, the larger its bursts by chance.
    for name in ("burst", "night_burst"):
        measures[:, SIGNS.index(name)] -= kw[:, 0]
    measures /= np.hypot(1, kw / _LARGE_HOME_KW)
    odds = (np.nan_to_num(measures).clip(0, 1000) / _HALFWAY) ** _STEEPNESS
    signs: Float32s = odds / (1 + odds)
    # A large home follows the weather by more kWh than a small one, without being heated or cooled by them.
    for name, slope in zip(("heating", "cooling"), traits[:, len(USAGE) :].T, strict=True):
        shares = np.nan_to_num(slope).clip(0) / (24 * kw[:, 0] + 1)
        signs[:, SIGNS.index(name)] *= shares**2 / (shares**2 + _WEATHER_SHARE**2)
    # The sun alone makes a home's import higher at night and in winter.
    for name in ("nightly", "heating"):
        signs[:, SIGNS.index(name)] *= 1 - signs[:, SIGNS.index("export")]
    # A car that happens to charge on six nights of a week looks nightly, and heaters at the ends of their
    # season make bursts. But a car's energy jumps from night to night, while heaters run in spells.
    erratic, spells = _night_changes(features, window)
    nightly, bursts = (signs[:, SIGNS.index(name)] for name in ("nightly", "night_burst"))
    nightly[:] = np.maximum(nightly * (1 - bursts * erratic), bursts * spells * (1 - erratic))
    heating = night_heating_share(features, window, celsius).clip(0, 10) / _HEATING_SHARE
    # A car that charges every night is not a water heater. Only the plainest bursts tell it from heaters.
    steady = nightly * (1 - signs[:, SIGNS.index("burst")] ** 6)
    return np.column_stack([signs, np.nan_to_num(steady / (1 + heating**_HEATING_STEEPNESS))])


def _night_changes(features: Features, window: Window) -> tuple[Float32s, Float32s]:
    """From 0 to 1: whether the recent nights' energy jumps as a car's does, and whether it drifts instead."""
    nights = features.night_kwh[:, -window.median_days :]
    change, mean = _known_mean(np.abs(np.diff(nights))), _known_mean(nights)
    spread = np.sqrt(_known_mean((nights - mean[:, None]) ** 2))
    # Heaters come and go at the end of their season, but by little beside what they took in winter.
    usual = np.fmax(mean, NIGHT_HOURS * features.loads[:, LOADS.index("nightly_kw")])
    erratic = (change / usual.clip(_LEAST_NIGHT_KWH) / _ERRATIC_SHARE) ** _CHANGE_STEEPNESS
    spells = (_SPELLS_SHARE * spread / change.clip(_LEAST_NIGHT_KWH)).clip(0, 10) ** _CHANGE_STEEPNESS
    return erratic / (1 + erratic), spells / (1 + spells)


def _known_mean(values: Float32s) -> Float32s:
    """Of each row's values that are not NaN, or 0 if it has none."""
    return np.asarray(np.nansum(values, axis=1) / np.isfinite(values).sum(axis=1).clip(1), np.float32)
