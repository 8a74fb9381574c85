"""The classical indices of cluster quality, on whole profiles so that they compare across reducers."""

import numpy as np
from sklearn.metrics import calinski_harabasz_score, davies_bouldin_score, silhouette_score

from loadkin.arrays import Float32s, Int32s

# The silhouette's cost is quadratic.
_SILHOUETTE_HOMES = 3000


def quality_indices(shapes: Float32s, labels: Int32s) -> dict[str, float | None]:
    """Of the homes with a label. An index is None where it is undefined, as for a single cluster."""
    points, labels = shapes[labels >= 0].astype(np.float64), labels[labels >= 0]
    indices: dict[str, float | None] = {}
    for name, index, step in (
        ("silhouette", silhouette_score, -(-len(points) // _SILHOUETTE_HOMES)),
        ("davies_bouldin", davies_bouldin_score, 1),
        ("calinski_harabasz", calinski_harabasz_score, 1),
    ):
        defined = 1 < len(np.unique(labels[::step])) < len(labels[::step])
        indices[name] = round(float(index(points[::step], labels[::step])), 3) if defined else None
    return indices
