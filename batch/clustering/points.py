"""What the first stage compares: a point for each meter."""

from math import gcd

import numpy as np

from loadkin.arrays import Float32s
from loadkin.batch.clustering.feature_selection import screened, standardised
from loadkin.batch.features.energies import contributions
from loadkin.batch.features.rolling import Features
from loadkin.batch.features.traits import SIGNS
from loadkin.batch.features.weekly import weekly_levels
from loadkin.batch.population.recent import unit_shapes
from loadkin.settings.clustering import ClusterSettings

# The weight and the most parts of the day of each of QUANTILES, then the weight of each of SIGNS.
_PROFILE_WEIGHTS, _PROFILE_PARTS = (2.5, 3.5, 1.0), (12, 48, 12)
_SIGN_WEIGHTS = np.array([2.5, 1.3, 1.1, 2.4, 1.8, 1.8, 1.5, 3.0], np.float32)
_SIZE_WEIGHT, _ENERGY_WEIGHT = 0.4, 0.8
_EQUIPMENT_DAMPING = 0.25
# Added to each home's size, so that the shape of next to no load counts for little.
_STANDBY_KW = 0.02


def load_points(features: Features, signs: Float32s) -> Float32s:
    """The daily quantile profiles, the size, the signs of equipment and the wavelet energies.

    The scale is fixed, so that a distance means the same in every chunk, store and week. Two London homes
    are typically 1.8 apart, and a car or solar panels move a home by 2 or more.
    """
    count, _, day = features.quantiles.shape
    kw = features.quantiles * (day / 24)
    size = np.abs(kw).mean(axis=(1, 2))[:, None] + _STANDBY_KW
    # The arcsinh is linear for ordinary load, damps large peaks and keeps the sign of export.
    relative = _arcsinh(kw / size[:, None]) / np.float32(np.arcsinh(1))
    # Whether a home has solar panels or a car matters more than their size or the hour of charging.
    export, burst, nightly = (signs[:, SIGNS.index(name)] for name in ("export", "burst", "nightly"))
    relative *= 1 - _EQUIPMENT_DAMPING * np.maximum(export, burst * (1 - nightly))[:, None, None] ** 2
    profiles = []
    for level, (weight, most) in enumerate(zip(_PROFILE_WEIGHTS, _PROFILE_PARTS, strict=True)):
        parts = gcd(most, day)
        sums = np.einsum("mpt->mp", relative[:, level].reshape(count, parts, day // parts))
        profiles.append(sums * (weight * parts**0.5 / day))
    shares = contributions(features.energies[:, -weekly_levels(day) :], "relative")
    blocks = [*profiles, _SIZE_WEIGHT * np.log(size), _SIGN_WEIGHTS * signs, _ENERGY_WEIGHT * np.sqrt(shares)]
    return np.hstack(blocks, dtype=np.float32)


def _arcsinh(values: Float32s) -> Float32s:
    """NumPy vectorises these steps on more processors than it does its own arcsinh."""
    return np.asarray(np.copysign(np.log(np.abs(values) + np.sqrt(values * values + 1)), values))


def standard_points(energies: Float32s, profiles: Float32s, settings: ClusterSettings) -> Float32s:
    """The authors' wavelet features, unit profiles or both, scaled by their spread among these rows.

    A row that is flat or has too little data is NaN. Two others are typically 1.4 apart.
    """
    has_energies = energies.sum(axis=1) > 0
    has_profile = np.ptp(profiles, axis=1) > 0 if profiles.shape[1] else np.zeros(len(profiles), bool)
    usable = {"wavelets": has_energies, "profiles": has_profile, "both": has_energies & has_profile}
    rows = usable[settings.compared]
    if not rows.any():
        return np.full((len(rows), 1), np.nan, np.float32)
    blocks = []
    if settings.compared != "profiles":
        columns = contributions(energies[rows].astype(np.float64), settings.energies or "logit")
        blocks.append(standardised(columns) if settings.screening is False else screened(columns))
    if settings.compared != "wavelets":
        blocks.append(unit_shapes(profiles[rows]).astype(np.float64))
    # Each kind of feature gets the same share of a total variance of 1.
    scaled = np.hstack([block / (np.sqrt(len(blocks) * block.var(axis=0).sum()) or 1) for block in blocks])
    points = np.full((len(rows), scaled.shape[1]), np.nan, np.float32)
    points[rows] = scaled
    return points
