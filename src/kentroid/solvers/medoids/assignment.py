"""Rows assigned to medoids."""

from typing import NamedTuple

import numpy as np

from kentroid.data import metrics
from kentroid.data.dense import DenseData
from kentroid.data.local import weights_of

EXHAUSTIVE_ROWS = 20_000
"""Up to this many rows of positive weight, or with precomputed distances, each is tried as a medoid."""
_AS_CENTERS = 1024


class Assignment(NamedTuple):
    medoids: np.ndarray  # (k,) indices of rows
    labels: np.ndarray
    distances: np.ndarray
    n_iter: int = 0
    converged: bool = True


def is_exhaustive(rows: DenseData) -> bool:
    return rows.metric == "precomputed" or int(np.count_nonzero(weights_of(rows))) <= EXHAUSTIVE_ROWS


def assign(rows: DenseData, medoids: np.ndarray) -> Assignment:
    """Give each row to its nearest medoid. Empty clusters take the farthest rows, while any can help."""
    weights = weights_of(rows)
    for _ in range(len(medoids) + 1):
        result = Assignment(medoids, *measure(rows, medoids))
        empty = np.flatnonzero(np.bincount(result.labels, weights, len(medoids)) == 0)
        if not len(empty):
            break
        far = farthest(rows, result.distances, len(empty), medoids)
        if not len(far):
            break
        medoids = medoids.copy()
        medoids[empty[: len(far)]] = far
    return result


def measure(rows: DenseData, medoids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return metrics.measure(rows, rows.X[medoids].astype(np.float64), medoids)


def farthest(rows: DenseData, distances: np.ndarray, count: int, taken: np.ndarray) -> np.ndarray:
    """Up to `count` rows of positive weight that lie off their centres, each at another distance."""
    distances = np.where(weights_of(rows) > 0, distances, 0)
    distances[taken] = 0
    values, indices = np.unique(distances, return_index=True)  # copies of a row are at one distance
    return indices[values > 0][::-1][:count]


def snap(rows: DenseData, points: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each point in turn, the nearest of the rows `among` that no earlier point took.

    Under precomputed distances, a point is its distances to the rows.
    """
    precomputed = rows.metric == "precomputed"
    chosen = points[:, among].argmin(axis=1) if precomputed else _nearest_rows(rows, points, among)
    taken, some = np.zeros(len(among), bool), None
    for at, point in enumerate(points):
        if taken[chosen[at]]:
            if precomputed:
                distances = point[among]
            else:
                some = some or (rows if len(among) == rows.n else rows.subset(among, None))
                distances = metrics.measure(some, point[None], None)[1]
            chosen[at] = np.where(taken, np.inf, distances).argmin()
        taken[chosen[at]] = True
    return among[chosen]


def _nearest_rows(rows: DenseData, points: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Positions in `among`. The points are labelled, with a few of the rows at a time as their centres."""
    labelled = DenseData(points, None, rows.metric, rows.threads)
    nearest, least = np.zeros(len(points), np.int64), np.full(len(points), np.inf)
    for start in range(0, len(among), _AS_CENTERS):
        centers = rows.X[among[start : start + _AS_CENTERS]].astype(np.float64)
        labels, distances = metrics.measure(labelled, centers, None)
        nearest, least = np.where(distances < least, labels + start, nearest), np.minimum(distances, least)
    return nearest
