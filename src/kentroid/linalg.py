"""Principal axes by subspace iteration (Halko, Martinsson and Tropp 2011), in time linear in the data."""

from collections.abc import Callable

import numpy as np

Product = Callable[[np.ndarray], np.ndarray]
"""Multiplies each row of its argument by a symmetric matrix, which is never formed."""


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.qr(vectors.T).Q.T


def leading_subspace(
    times: Product, vectors: np.ndarray, steps: int, orthonormal: Product = _orthonormal
) -> np.ndarray:
    """Orthonormal rows that come near the leading eigenvectors, from these rows as a start."""
    for _ in range(steps):
        vectors = orthonormal(times(vectors))
    return vectors


def leading_eigenvectors(
    times: Product, size: int, count: int, steps: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` eigenvalues of large magnitude, the highest first, and their vectors as rows."""
    basis = leading_subspace(times, rng.standard_normal((min(size, count), size)), steps)
    values, vectors = np.linalg.eigh(times(basis) @ basis.T)
    return values[::-1], vectors.T[::-1] @ basis
