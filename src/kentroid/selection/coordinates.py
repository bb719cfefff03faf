"""A few Euclidean coordinates for rows that have very many, or none."""

import numpy as np

from kentroid.data.local import LocalData
from kentroid.linalg import Product, leading_eigenvectors

COMPONENTS = 128
"""The means of k clusters span k - 1 dimensions, so this many serve a search up to about that k."""
RESOLUTION = 1e-9
"""A computed value below this share of its like is taken for rounding."""


def principal_axes(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, the axes as columns and the variances along them, the largest first."""
    mean = np.average(points, axis=0, weights=weights)
    variances, axes = np.linalg.eigh((points - mean).T * (weights / weights.sum()) @ (points - mean))
    return mean, axes[:, ::-1], variances[::-1]


def leading_components(rows: LocalData, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows along their leading principal axes, and the squared length of what is left of each."""
    X = rows.matrix()
    if rows.width == rows.d:  # no zero to keep, and a large offset would cancel digits below
        X = X - X.mean(axis=0)
    mean = X.mean(axis=0)
    squared = (X * X).sum(axis=1) - 2 * (X @ mean) + mean @ mean
    points = _factored(lambda basis: (basis @ X) @ X.T, rows.n, rng)
    return points, (squared - np.einsum("if,if->i", points, points)).clip(0)


def from_distances(distances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Points whose distances come close to these: classical scaling (Torgerson 1952)."""
    products = np.square(distances, dtype=np.float64) / -2
    products = (products + products.T) / 2
    return _factored(lambda basis: basis @ products, len(products), rng)


def _factored(times: Product, n: int, rng: np.random.Generator) -> np.ndarray:
    """Centred points, from a function that multiplies by their n x n products."""

    def centred_times(basis: np.ndarray) -> np.ndarray:
        product = times(basis - basis.mean(axis=1, keepdims=True))
        return product - product.mean(axis=1, keepdims=True)

    values, vectors = leading_eigenvectors(centred_times, n, COMPONENTS, 2, rng)
    # Distances that are not Euclidean give negative values, and positive ones of that size mean nothing.
    kept = values > max(RESOLUTION * values[0], -values[-1], 0)
    if not kept.any():
        return np.zeros((n, 1))
    # One more product gives equal rows equal coordinates.
    return np.ascontiguousarray(centred_times(vectors[kept]).T / np.sqrt(values[kept]))
