"""A few Euclidean coordinates for rows that have very many, or none."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kentroid.data.dense import DenseData

COMPONENTS = 128
"""The means of k clusters span k - 1 dimensions, so this many serve a search up to about that k."""


def leading_components(rows: Any, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows along their leading principal axes, and the squared length of what is left of each."""
    if isinstance(rows, DenseData):
        X = rows.take(np.arange(rows.n))
        X -= X.mean(axis=0)
        squared = np.einsum("if,if->i", X, X)
    else:
        X = rows.without_unused_columns().X.astype(np.float64)
        if rows.factors is not None:
            X = X.multiply(rows.factors[:, None]).tocsr()
        mean = X.mean(axis=0)
        squared = X.multiply(X).sum(axis=1) - 2 * (X @ mean) + mean @ mean
    points = _factored(lambda basis: X @ (X.T @ basis), rows.n, rng)
    return points, (squared - np.einsum("if,if->i", points, points)).clip(0)


def from_distances(distances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Points whose distances come close to these: classical scaling (Torgerson 1952)."""
    products = np.square(distances, dtype=np.float64)
    products = (products + products.T) / -4
    return _factored(lambda basis: products @ basis, len(products), rng)


def _factored(times: Callable[[np.ndarray], np.ndarray], n: int, rng: np.random.Generator) -> np.ndarray:
    """Centred points, from a function that multiplies by their n x n products (Halko et al. 2011)."""

    def centred_times(basis: np.ndarray) -> np.ndarray:
        product = times(basis - basis.mean(axis=0))
        return product - product.mean(axis=0)

    basis = rng.standard_normal((n, min(n, COMPONENTS)))
    for _ in range(2):
        basis = np.linalg.qr(centred_times(basis))[0]
    product = centred_times(basis)
    values, vectors = np.linalg.eigh(basis.T @ product)
    # Distances that are not Euclidean give negative values, and positive ones of that size mean nothing.
    kept = values > max(1e-12 * values[-1], -values[0], 0)
    if not kept.any():
        return np.zeros((n, 1))
    return np.ascontiguousarray(product @ (vectors[:, kept] / np.sqrt(values[kept])))
