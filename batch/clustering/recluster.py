"""Two-stage clustering of the active meters (Cugliari, Goude and Poggi 2016; Auder et al. 2018)."""

from dataclasses import asdict, replace

import numpy as np

from loadkin.arrays import Bools, Int32s, Int64s
from loadkin.batch.clustering.chunks import Pool
from loadkin.batch.clustering.identity import match_labels
from loadkin.batch.clustering.names import EQUIPMENT, Portrait, cluster_names, kind_of
from loadkin.batch.clustering.result import NEVER, Clustering, cluster_medians, nearest_centre
from loadkin.batch.clustering.rounds import pool_chunks
from loadkin.batch.clustering.second_stage import mean_between
from loadkin.batch.clustering.super_consumers import second_stage, sum_rows
from loadkin.batch.clustering.warm_start import COLD, WarmStart
from loadkin.batch.features.rolling import Features, Window
from loadkin.batch.features.temperature import Celsius
from loadkin.batch.features.traits import SIGNS, TRAITS
from loadkin.batch.features.weekly import LEAST_PRESENT
from loadkin.batch.population.meter_lists import at_rows
from loadkin.meters.panel import Readings
from loadkin.meters.store.scratch import Scratch
from loadkin.settings.clustering import ClusterSettings

PROVISIONAL = "provisional"
"""What a clustering `compared` if it had too few readings to hold on to its meters."""
_LEAST_DAYS = 21
# The clusters stay as they are while fewer than this share of their meters have features, for so many days.
_LEAST_HEARD, _MOST_DAYS_HELD = 2 / 3, 56
# The last clusters would outweigh a change to one of these options, so it starts afresh.
_METHOD_OPTIONS = ("method", "energies", "wavelet", "blocks", "screening")
_UNUSED_OPTIONS = {
    "load": ("energies", "screening"),
    "profiles": ("energies", "wavelet", "blocks", "screening"),
}
# A change to one of these moves homes whose load has not changed.
_DIVIDING_OPTIONS = ("clusters", "super_consumers", "min_cluster_size", "history_days", "median_days")


def recluster(
    readings: Readings,
    origin: int,
    settings: ClusterSettings,
    features: Features | None = None,
    previous: Clustering | None = None,
    *,
    celsius: Celsius | None = None,
    scratch: Scratch | None = None,
    pool: Pool | None = None,
) -> Clustering:
    """Cluster the meters active at `origin`, on the readings before it. IDs continue those of `previous`.

    A caller that has already run the first stage, with the same arguments, gives its `pool`.
    """
    readings = readings.until(origin)
    window = Window.before(origin, readings, settings)
    continued = previous if previous and settings.warm_start and _same_method(previous, settings) else None
    warm = _warm_start(continued) if continued else COLD
    pool = pool or pool_chunks(readings, origin, settings, warm, features, celsius or {}, scratch)
    rows = _rows_before(previous, pool)

    if continued and window.stop_day - continued.fitted_on <= _MOST_DAYS_HELD:
        heard = ~pool.placed[at_rows(~continued.placed, rows, False)]
        if heard.sum() < _LEAST_HEARD * len(heard):
            return _held(continued, rows, pool, origin)
    compared: str = settings.compared
    young, gaps = window.stop_day - window.first_day < min(_LEAST_DAYS, settings.history_days), None
    if (~pool.placed).sum() < max(0 if continued else len(pool.meters) / 4, settings.min_cluster_size):
        # Too few have a whole week of readings yet, but every active meter has a recent profile.
        gaps = None if young else _too_many_gaps(pool)
        settings, continued, compared = replace(settings, features="profiles"), None, PROVISIONAL
        pool = pool_chunks(
            readings, origin, settings, COLD, features, celsius or {}, scratch, provisional=True
        )
        rows = _rows_before(previous, pool)
    elif young:
        compared = PROVISIONAL

    clustering = _clustered(pool, origin, window.stop_day, compared, settings, previous, rows)
    if previous:
        changed_on = at_rows(previous.changed_on, rows, NEVER)
        note = _fresh_start(previous, compared, settings) if settings.warm_start and not continued else None
        clustering = replace(clustering, changed_on=changed_on, note=note)
    if gaps:
        clustering = replace(clustering, note=gaps)
    if continued:
        measured = at_rows(continued.measured, rows, False)
        if not _changed_options(continued, settings, _DIVIDING_OPTIONS):
            changed_on[_changed_kind(continued, clustering, measured)] = window.stop_day
        clustering = replace(clustering, measured=clustering.measured | measured)
    return clustering


def shortfall(clustering: Clustering, settings: ClusterSettings) -> str | None:
    """What to tell a user who did not get all that they asked for."""
    notes = []
    if len(clustering.ids) < (settings.clusters or 0):
        notes.append(
            f"There are fewer than the {settings.clusters} clusters asked for, "
            f"as each needs {settings.min_cluster_size} meters with features."
        )
    for name in _UNUSED_OPTIONS.get(settings.compared, ()):
        if getattr(settings, name) != getattr(ClusterSettings, name):
            notes.append(f"--{name} has no effect with --features {settings.compared}.")
    return " ".join(notes) or None


def _same_method(previous: Clustering, settings: ClusterSettings) -> bool:
    return previous.compared == settings.compared and not _changed_options(
        previous, settings, _METHOD_OPTIONS
    )


def _changed_options(previous: Clustering, settings: ClusterSettings, names: tuple[str, ...]) -> list[str]:
    """Those of `names` that `previous` was made with another value of."""
    implied = {"energies": "logit", "screening": True}

    def meant(name: str, value: object) -> object:
        return implied.get(name) if value is None else value

    used = [name for name in names if name not in _UNUSED_OPTIONS.get(settings.compared, ())]
    return [n for n in used if meant(n, previous.options.get(n)) != meant(n, getattr(settings, n))]


def _rows_before(previous: Clustering | None, pool: Pool) -> Int32s:
    """Each meter's row in the last clustering, or -1."""
    return previous.rows_of(pool.meters) if previous else np.full(len(pool.meters), -1, np.int32)


def _warm_start(previous: Clustering) -> WarmStart:
    """A meter that was only ever placed by its shape is not held in its cluster."""
    clusters = np.where(previous.measured, np.searchsorted(previous.ids, previous.labels), -1)
    return WarmStart(previous.meters, clusters.astype(np.int32), previous.led)


def _clustered(
    pool: Pool,
    origin: int,
    day: int,
    compared: str,
    settings: ClusterSettings,
    previous: Clustering | None,
    rows: Int32s,
) -> Clustering:
    """The second stage, with IDs and names."""
    consumers, placed = pool.consumers, pool.placed
    if placed.all():
        # All meters are flat, so nothing tells them apart.
        consumers = consumers.as_one(pool.featureless)
    partition = second_stage(consumers, settings).clusters(consumers.before)
    sizes = np.bincount(partition, consumers.sizes).astype(np.float64)
    centres = (sum_rows(consumers.shapes, partition) / sizes[:, None]).astype(np.float32)
    labels = partition[consumers.labels]
    labels[placed] = nearest_centre(pool.featureless, centres, sizes)

    old = at_rows(previous.labels, rows, -1) if previous else rows
    next_id, voters = previous.next_id if previous else 0, consumers.labels >= 0
    ids = match_labels(old[voters], labels[voters], next_id)
    labels, order = ids[labels], np.argsort(ids)
    if settings.warm_start:
        # With no features there is no evidence for a move.
        labels = np.where(placed & np.isin(old, ids), old, labels)

    names = dict(zip(previous.ids.tolist(), previous.names, strict=True)) if previous else {}
    medians = cluster_medians(np.where(voters, labels, -1), [pool.traits, pool.signs], (*TRAITS, *SIGNS))
    portraits = [
        Portrait(row, centre.astype(np.float64), names.get(row["cluster"], "") if settings.warm_start else "")
        for row, centre in zip(medians.fill_null(np.nan).iter_rows(named=True), centres[order], strict=True)
    ]
    return Clustering(
        origin=origin,
        meters=pool.meters,
        labels=labels,
        previous=old,
        placed=placed,
        measured=~placed,
        led=consumers.led,
        traits=pool.traits,
        changed_on=np.full(len(labels), NEVER, np.int32),
        ids=ids[order],
        names=cluster_names(portraits),
        centres=centres[order],
        distances=mean_between(consumers.wer, consumers.sizes, partition)[np.ix_(order, order)],
        options=asdict(settings),
        next_id=max(int(ids.max()) + 1, next_id),
        compared=compared,
        fitted_on=day,
    )


def _held(previous: Clustering, rows: Int32s, pool: Pool, origin: int) -> Clustering:
    """The same clusters for the meters now active. The few that report would not stand for the silent."""
    consumers, old = pool.consumers, at_rows(previous.labels, rows, -1)
    nearest = at_rows(previous.nearest(consumers.shapes), consumers.labels, -1)
    nearest[pool.placed] = previous.nearest(pool.featureless)
    labels = np.where(old < 0, nearest, old)
    kept = np.flatnonzero(np.isin(previous.ids, labels))
    return replace(
        previous,
        origin=origin,
        meters=pool.meters,
        labels=labels,
        previous=old,
        placed=at_rows(previous.placed, rows, True),
        measured=at_rows(previous.measured, rows, False),
        led=at_rows(previous.led, rows, 0),
        traits=pool.traits,
        changed_on=at_rows(previous.changed_on, rows, NEVER),
        ids=previous.ids[kept],
        names=[previous.names[row] for row in kept],
        centres=previous.centres[kept],
        distances=previous.distances[np.ix_(kept, kept)],
        note=f"The clusters stay as they were, as {pool.placed.mean():.0%} of the meters have too few recent "
        "readings.",
        version=0,
    )


def _changed_kind(before: Clustering, after: Clustering, measured: Bools) -> Int64s:
    """The rows of the homes that moved to another kind of cluster, or whose cluster gained equipment.

    `measured` says which homes had been put in their last cluster by their features.
    """
    old, new = (np.array([kind_of(name) for name in each.names]) for each in (before, after))
    equipped = ~np.isin(old, EQUIPMENT)[:, None] & np.isin(new, EQUIPMENT)
    changed = (old[:, None] != new) & ((before.ids[:, None] != after.ids) | equipped)
    rows = np.flatnonzero(measured & ~after.placed)
    was, now = (
        np.searchsorted(before.ids, after.previous[rows]),
        np.searchsorted(after.ids, after.labels[rows]),
    )
    return np.compress(changed[was, now], rows)


def _too_many_gaps(pool: Pool) -> str:
    return (
        f"The clusters are provisional, as {pool.placed.mean():.0%} of the meters have no features. These "
        f"need {LEAST_PRESENT:.0%} of the readings in a week, and on half of the recent days. So the "
        "clusters compare only mean daily shapes, and start afresh each time."
    )


def _fresh_start(previous: Clustering, compared: str, settings: ClusterSettings) -> str | None:
    if previous.compared is None:
        return (
            "This is the first reclustering since the upgrade. It starts afresh, as the clusters now compare "
            "other features, so many meters move once."
        )
    if PROVISIONAL in (previous.compared, compared):
        return None
    if previous.compared != compared:
        return f"The clusters start afresh, as the last ones compared other features ({previous.compared})."
    options = " and ".join(f"--{name}" for name in _changed_options(previous, settings, _METHOD_OPTIONS))
    return f"The clusters start afresh, as the last ones were made with another {options}."
