"""The spectral embedding of Ng, Jordan and Weiss (2001), on a sparse graph of nearest neighbours."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.neighbors import kneighbors_graph

from loadkin.arrays import Float64s

_NEIGHBOURS = 15
_DENSE_BELOW = 200


def embedding(points: Float64s, k: int, seed: int) -> Float64s:
    """Points x k: the leading eigenvectors of the normalised adjacency, with rows of unit length."""
    count = len(points)
    nearest = sparse.csr_array(
        kneighbors_graph(points, min(_NEIGHBOURS, max(count // k - 1, 2), count - 1), n_jobs=-1)
    )
    graph = nearest + nearest.T
    root = np.sqrt(graph.sum(axis=1))
    adjacency = sparse.csr_array(graph / root[:, None] / root)

    # Each connected part has an eigenvalue of 1, and Lanczos' method can miss a repeated eigenvalue. Their
    # vectors are known, so it only looks for the others.
    part = connected_components(graph, directed=False)[1]
    largest = np.argsort(-np.bincount(part), kind="stable")[:k]
    vectors = root[:, None] * (part[:, None] == largest)
    vectors /= np.linalg.norm(vectors, axis=0)
    if len(largest) < k:
        vectors = np.hstack([vectors, _next_vectors(adjacency, vectors, k - len(largest), seed)])
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def _next_vectors(
    adjacency: "sparse.csr_array[np.float64]", known: Float64s, count: int, seed: int
) -> Float64s:
    def deflated(vectors: Float64s) -> Float64s:
        """With the eigenvalues of `known` moved below all others."""
        return np.asarray(adjacency @ vectors - 3 * known @ (known.T @ vectors))

    size = len(known)
    if size < _DENSE_BELOW:
        return np.asarray(np.linalg.eigh(deflated(np.eye(size)))[1][:, -count:])
    operator = LinearOperator((size, size), deflated, dtype=np.float64)
    start = np.random.default_rng(seed).standard_normal(size)
    return np.asarray(eigsh(operator, count, which="LA", v0=start, ncv=2 * count + 20, tol=1e-7)[1])
