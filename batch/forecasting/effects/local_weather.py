"""The weather that each series feels: the register's stations, or else the mix that explains it best."""

from collections.abc import Callable, Mapping

import numpy as np

from loadkin.arrays import Float32s, Float64s
from loadkin.batch.forecasting.effects.anomalies import Anomalies
from loadkin.batch.forecasting.effects.shapes import clear_sky, cold, heat, hourly, power_curve
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.inputs.outlook import Outlook, lagging
from loadkin.batch.forecasting.inputs.stations import Stations

# A series mixes at most this many stations: those that explain it best alone.
_MOST_STATIONS = 12
_LAG_HOURS = (2, 16)
# The share of a clear sky's irradiance that full cloud takes.
_OVERCAST = 0.7
# A variable with no clear effect of its own takes the mix of the first of these that has its stations.
_LIKE = {"humidity": ["celsius"], "cloud": ["ghi", "celsius"], "wind_ms": ["wind_100m_ms"]}


def _thermal(celsius: Float32s) -> list[Float32s]:
    return [side(lagging(celsius, celsius, hours)) for hours in _LAG_HOURS for side in (cold, heat)]


_SHAPES: dict[str, Callable[[Float32s], list[Float32s]]] = {
    "celsius": _thermal,
    "ghi": lambda ghi: [np.asarray(ghi / 1000, np.float32)],
    "wind_100m_ms": lambda wind: [power_curve(wind / (wind.mean(axis=(1, 2), keepdims=True) + 1e-3))],
}
_SHAPES["wind_ms"] = _SHAPES["wind_100m_ms"]


def local_weather(history: History, anomalies: Anomalies) -> dict[str, Outlook]:
    stations = dict(history.stations)
    if "ghi" not in stations and "cloud" in stations:
        stations["ghi"] = _ghi_from_cloud(stations["cloud"], history.calendar.sun)
    if all(len(each.names) == 1 for each in stations.values()):
        return {name: each.outlook for name, each in stations.items()}
    found, weather = _best_mixes(history, stations, anomalies), {}
    for name, each in stations.items():
        like = [
            other
            for other in (name, *_LIKE.get(name, ()))
            if other in found and stations[other].names == each.names
        ]
        weights = (
            found[like[0]] if like else np.full((len(history.load), len(each.names)), 1 / len(each.names))
        )
        if each.given is not None:
            weights = np.where(each.given.any(axis=1, keepdims=True), each.given, weights)
        weather[name] = (
            each.outlook.mixed(weights.astype(np.float32)) if len(each.names) > 1 else each.outlook
        )
    return weather


def _ghi_from_cloud(cloud: Stations, sun: Float32s) -> Stations:
    def ghi(percent: Float32s) -> Float32s:
        return np.asarray(1000 * clear_sky(sun) * (1 - _OVERCAST * np.square(percent / 100)), np.float32)

    return Stations(cloud.names, cloud.outlook.map(ghi), cloud.given)


def _best_mixes(
    history: History, stations: Mapping[str, Stations], anomalies: Anomalies
) -> dict[str, Float64s]:
    """Series x stations for each variable.

    A rough regression on the stations' mean gives each series' response. Each station's weather then gives
    its own version of that effect, and the weights are those that best add the versions up to the load.
    """
    constants, times = history.priors.constants["stations"], hourly(history.slots)
    names = [
        name for name in _SHAPES if name in stations and (name != "wind_ms" or "wind_100m_ms" not in stations)
    ]
    if not names:
        return {}
    ages = np.arange(history.days)[::-1]
    weights = anomalies.weights[0] * 0.5 ** (ages / constants["half_life"])
    roots = np.sqrt(weights, dtype=np.float32)[:, None]

    def samples(values: Float32s) -> Float32s:
        weighted: Float32s = anomalies.of(np.ascontiguousarray(values[..., times])) * roots
        return weighted.reshape(*values.shape[:-2], -1)

    load = samples(history.load)
    # Each is shapes x stations x samples.
    shapes = [samples(np.stack(_SHAPES[name](stations[name].outlook.observed))) for name in names]
    means = np.concatenate([each.mean(axis=1) for each in shapes])
    gram = (means @ means.T).astype(np.float64)
    slopes = np.linalg.solve(gram + np.diag(1e-3 * gram.diagonal() + 1e-6), means @ load.T).T.astype(
        np.float32
    )
    errors = load - slopes @ means
    noise = np.square(errors).sum(axis=1) / max(weights.sum(), 1) + 1e-12

    mixes, stops = {}, np.cumsum([len(each) for each in shapes])
    for name, shape, stop in zip(names, shapes, stops, strict=True):
        own, (count, places, _) = slopes[:, stop - len(shape) : stop], shape.shape
        flat = shape.reshape(count * places, -1)
        target = errors + own @ means[stop - count : stop]
        products = np.einsum("sk,skp->sp", own, (target @ flat.T).reshape(-1, count, places))
        grams = np.einsum(
            "skl,kplq->spq",
            own[:, :, None] * own[:, None],
            (flat @ flat.T).reshape(count, places, count, places),
            optimize=True,
        )
        mixes[name] = _shares(grams / noise[:, None, None], products / noise[:, None], constants["penalty"])
    return mixes


def _shares(grams: Float32s, products: Float32s, penalty: float) -> Float64s:
    """Least squares that is drawn towards equal weights, with none below 0. Each row sums to 1."""
    series, places = products.shape
    alone = products.clip(0) ** 2 / (np.einsum("spp->sp", grams) + 1e-12)
    best, rows = np.argsort(-alone, axis=1, kind="stable")[:, :_MOST_STATIONS], np.arange(series)[:, None]
    count = best.shape[1]
    gram = grams[rows[..., None], best[..., None], best[:, None]].astype(np.float64)
    pull = penalty + 1e-5 * np.einsum("spp->s", gram)[:, None]
    gram += pull[..., None] * np.eye(count)
    target, kept = products[rows, best] + pull / count, np.ones(best.shape, bool)
    for _ in range(count):
        free = np.where(kept[..., None] & kept[:, None], gram, np.eye(count))
        weights = np.linalg.solve(free, (target * kept)[..., None])[..., 0]
        if weights.min() >= 0:
            break
        kept &= weights > 0
    shares = np.zeros((series, places))
    shares[rows, best] = weights.clip(0) + 1e-9
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
