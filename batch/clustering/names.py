"""A name for each cluster: its kind, and what tells it from other clusters of that kind.

The kind is the equipment that most of its homes show signs of, or else its daily shape. A cluster keeps its
name for as long as that nearly fits.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Float64s
from loadkin.batch.features.daily_shape import hours_of, shape_name

EQUIPMENT = (
    "export day and night",
    "solar export and charging",
    "solar export",
    "night heating",
    "heavy night use",
    "overnight charging",
    "day or evening charging",
    "electric heating",
    "air conditioning",
)
# The median sign that gives a cluster a kind of equipment, and the one that lets it keep it.
_PLAIN_SIGN, _KEPT_SIGN = 0.5, 0.3
# Cars leave next to no sign of a nightly load, so beside bursts at night that sign counts this many times.
_NIGHTLY_AMONG_BURSTS = 3
# Night load is heating if it adds this share of a day's energy for each degree of cold.
_HEATING_SHARE = 0.025
# In the steps of `_comparisons`: the least difference that is named, and the head start of the last name.
_LEAST_DIFFERENCE, _HEAD_START = 0.1, 10.0
_PLAIN = "typical"
_IDLE, _IDLE_KWH = "next to no use", 1.0


@dataclass(frozen=True)
class Portrait:
    """What is known of one cluster."""

    medians: Mapping[str, float]
    """Of its homes' `TRAITS` and `SIGNS`. NaN where none is known."""
    shape: Float64s
    before: str
    """Its last name, or an empty string."""


def cluster_names(clusters: Sequence[Portrait]) -> list[str]:
    """No two are the same."""
    kinds = [_kind(cluster) for cluster in clusters]
    names = list(kinds)
    for kind in set(kinds):
        if len(rows := [row for row, own in enumerate(kinds) if own == kind]) > 1:
            for row, words in zip(rows, _differences([clusters[row] for row in rows], kind), strict=True):
                names[row] = f"{kind}, {words}"
    return names


def kind_of(name: str) -> str:
    return name.partition(", ")[0]


def _kind(cluster: Portrait) -> str:
    median, before = cluster.medians, kind_of(cluster.before)
    heating_share = _HEATING_SHARE / 2 if before == "night heating" else _HEATING_SHARE
    follows_cold = median["kwh_per_degree"] > heating_share * abs(median["daily_kwh"])
    nightly = max(median["nightly"], min(median["night_burst"], _NIGHTLY_AMONG_BURSTS * median["nightly"]))
    signs = (
        median["night_export"],
        # Squared, as a cluster of solar homes of which only half have a car has a middling median.
        min(median["export"], median["burst"] ** 2, 1 - nightly),
        median["export"],
        max(nightly * follows_cold, min(median["night_burst"], median["heating"], 1 - median["burst"])),
        nightly,
        median["night_burst"],
        median["burst"],
        median["heating"],
        median["cooling"],
    )
    for kind, sign in zip(EQUIPMENT, signs, strict=True):
        if sign > (_KEPT_SIGN if kind == before else _PLAIN_SIGN):
            return kind
    if abs(median["daily_kwh"]) < (2 * _IDLE_KWH if before == _IDLE else _IDLE_KWH):
        return _IDLE
    # A few homes with panels can take the mean shape of a small cluster below zero.
    return shape_name(cluster.shape if median["export_kwh"] else cluster.shape.clip(0), before)


def _differences(clusters: Sequence[Portrait], kind: str) -> list[str]:
    """For each of several clusters of one kind, the way in which it most stands out from the others."""
    comparisons = [_comparisons(cluster) for cluster in clusters]
    words = [word for pair in comparisons[0] for word in pair]
    values = np.array([list(each.values()) for each in comparisons])
    others = (values.sum(axis=0) - values) / (len(values) - 1)
    above = np.nan_to_num(values - others)
    scores = np.stack([-above, above], axis=2).reshape(len(values), -1)
    scores[scores < _LEAST_DIFFERENCE] = -np.inf
    # One cluster that stands out in no way that is left can be the typical one.
    words, scores = [*words, _PLAIN], np.column_stack([scores, np.zeros(len(values))])
    scores += _HEAD_START * np.array([[each.before == f"{kind}, {w}" for w in words] for each in clusters])
    chosen = [f"no. {row + 1}" for row in range(len(clusters))]
    while np.isfinite(scores.max()):
        row, column = divmod(int(scores.argmax()), len(words))
        chosen[row] = words[column]
        scores[row] = scores[:, column] = -np.inf
    return chosen


def _comparisons(cluster: Portrait) -> dict[tuple[str, str], float]:
    """Words for less and for more of each measure, and the measure in steps that matter about as much."""
    median, hours = cluster.medians, hours_of(cluster.shape)
    shape = cluster.shape / (np.abs(cluster.shape).mean() or 1)
    energy = median["daily_kwh"] + median["export_kwh"] + 0.5

    def between(first: float, stop: float) -> float:
        return float(shape[(hours > first) & (hours < stop)].mean())

    return {
        ("lower use", "higher use"): np.log(energy) / 0.15,
        ("less export", "more export"): np.log(median["export_kwh"] + 0.5) / 0.1,
        ("smoother", "spikier"): np.log((median["peak_kw"] + 0.1) / energy) / 0.3,
        ("flatter", "sharper"): float(shape.std()) / 0.1,
        ("quieter nights", "busier nights"): np.arcsinh(median["night_share"] / 0.2) / 0.15,
        ("quieter mornings", "busier mornings"): between(6, 10) / 0.2,
        ("quieter days", "busier days"): between(10, 16) / 0.15,
        ("earlier evenings", "later evenings"): (between(21, 24) - between(16, 19)) / 0.3,
        ("less in the cold", "more in the cold"): median["kwh_per_degree"]
        / (energy + 5)
        / 0.04
        * (median["export"] < 0.5),
    }
