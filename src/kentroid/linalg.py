"""Principal axes by subspace iteration (Halko, Martinsson and Tropp 2011), in time linear in the data."""

from collections.abc import Callable

import numpy as np

Product = Callable[[np.ndarray], np.ndarray]
"""Multiplies each row of its argument by a symmetric matrix, which is never formed."""


def leading_eigenvectors(
    times: Product, size: int, count: int, steps: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` eigenvalues of large magnitude, the highest first, and their vectors as rows."""
    basis = rng.standard_normal((min(size, count), size))
    for _ in range(steps):
        basis = np.linalg.qr(times(basis).T).Q.T
    values, vectors = np.linalg.eigh(times(basis) @ basis.T)
    return values[::-1], vectors.T[::-1] @ basis
