"""Distances from rows to medoids, under the rows' own metric.

Medoids come both as `points` and as `indices` into the training rows. Precomputed distances need only the
indices, which are their columns, and the other metrics only the points.
"""

from typing import Any

import numpy as np

from kentroid.data.dense import DenseData
from kentroid.data.local import distance_dtype
from kentroid.kernels.distances import manhattan

ROUNDING = 1e-6
"""A precomputed distance within this share of the largest from zero may be a rounded zero."""


def as_measured(points: np.ndarray, metric: str) -> np.ndarray:
    """Points as the metric sees them: for cosine, at unit length."""
    return DenseData(points, metric=metric).take(np.arange(len(points))) if metric == "cosine" else points


def measure(rows: Any, points: np.ndarray, indices: Any) -> tuple[Any, Any]:
    """Each row's nearest medoid, the lowest on a tie, and the distance to it."""
    if rows.metric in ("euclidean", "cosine"):
        labels, squared = rows.measure(as_measured(points, rows.metric))
        return labels, squared / 2 if rows.metric == "cosine" else np.sqrt(squared)
    labels, distances = np.empty(rows.n, np.int32), np.empty(rows.n)

    def measure_block(start: int, stop: int) -> None:
        if rows.metric == "manhattan":
            manhattan.measure(rows.data.block(start, stop), points, labels[start:stop], distances[start:stop])
        else:
            table = _columns(rows.X[start:stop], indices)
            labels[start:stop], distances[start:stop] = table.argmin(axis=1), table.min(axis=1)

    rows.threads.for_blocks(measure_block, rows.n, _cycles(rows, len(points)))
    return labels, distances


def tabulate(rows: DenseData, points: np.ndarray, indices: Any) -> np.ndarray:
    """The (n, k) Manhattan or precomputed distances: float32 for float32 and float16 rows."""
    out = np.empty((rows.n, len(points)), distance_dtype(rows.X.dtype))

    def fill(start: int, stop: int) -> None:
        if rows.metric == "manhattan":
            manhattan.tabulate(rows.data.block(start, stop), points, out[start:stop])
        else:
            out[start:stop] = _columns(rows.X[start:stop], indices)

    rows.threads.for_blocks(fill, rows.n, _cycles(rows, len(points)))
    return out


def _columns(distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return np.maximum(distances[:, indices], 0)


def _cycles(rows: DenseData, k: int) -> float:
    return rows.n * k * (8 + rows.d / 2 if rows.metric == "manhattan" else 100)


def require_array(rows: Any) -> DenseData:
    if not isinstance(rows, DenseData):
        raise ValueError(
            "Medoids need a dense array, in memory or mapped, and these rows are sparse or on Dask."
        )
    return rows


def check_new_rows(rows: Any) -> None:
    """Euclidean and cosine rows are checked as they are measured. This does it for the others."""
    if rows.metric in ("manhattan", "precomputed"):
        require_array(rows).check()
    if rows.metric == "precomputed":
        check_distances(rows, square=False)


def check_distances(rows: DenseData, square: bool) -> None:
    """Raise ValueError unless finite rows can be distances: among themselves, if `square`."""
    X = rows.X
    if square and rows.n != rows.d:
        raise ValueError(f"Precomputed distances must be a square matrix, got shape {X.shape}.")
    least, diagonal = float(X.min()), float(X.diagonal().max()) if square else 0.0
    if least >= 0 >= diagonal:
        return
    slack = ROUNDING * abs(float(X.max()))
    if least < -slack:
        row, column = np.unravel_index(X.argmin(), X.shape)
        raise ValueError(
            f"Negative values in data passed as precomputed distances: {least:g} at row {row}, "
            f"column {column} (counting from 0)."
        )
    if diagonal > slack**0.5 * abs(float(X.max())) ** 0.5:  # a distance may be the root of a rounded zero
        raise ValueError(
            f"Precomputed distances must be 0 on the diagonal, but row {X.diagonal().argmax()} is at "
            f"{diagonal:g} from itself. If these are similarities, turn them into distances first."
        )
