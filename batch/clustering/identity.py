"""Cluster IDs that persist from one version to the next."""

import numpy as np

from loadkin.arrays import Int32s


def match_labels(old: Int32s, new: Int32s, first_free: int = 0) -> Int32s:
    """An ID for each new cluster, numbered 0 to `new.max()`, such that the most meters keep theirs.

    `old` holds the same meters' previous IDs, with -1 for none. A cluster that continues no old one gets
    the next unused ID, from `first_free` on, larger clusters first.
    """
    sizes = np.bincount(new)
    ids = np.full(len(sizes), -1, np.int32)
    known = old >= 0
    if known.any():
        old_ids, old_index = np.unique(old[known], return_inverse=True)
        shared = np.zeros((len(sizes), len(old_ids)), np.int64)
        np.add.at(shared, (new[known], old_index), 1)
        rows, columns = np.arange(len(sizes)), shared.argmax(axis=1)
        # Where no two clusters want the same ID that is the best match already, and SciPy is slow to load.
        if len(set(columns.tolist())) < len(columns):
            from scipy.optimize import linear_sum_assignment

            rows, columns = linear_sum_assignment(shared, maximize=True)
        kept = shared[rows, columns] > 0
        ids[rows[kept]] = old_ids[columns[kept]]
    fresh = [cluster for cluster in np.argsort(-sizes, kind="stable") if ids[cluster] < 0]
    ids[fresh] = max(first_free, int(old.max(initial=-1)) + 1) + np.arange(len(fresh))
    return ids
