"""Rows assigned to medoids."""

from typing import NamedTuple

import numpy as np

from kentroid.data.local import LocalData
from kentroid.support import Need

EXHAUSTIVE_ROWS = 20_000
"""Up to this many rows of positive weight, or with precomputed distances, each is tried as a medoid."""
_AS_CENTERS = 1024  # rows copied at once: about as many centres as the assigners are quickest with


class Assignment(NamedTuple):
    medoids: np.ndarray  # (k,) indices of rows
    labels: np.ndarray
    distances: np.ndarray
    n_iter: int = 0
    converged: bool = True


def is_exhaustive(rows: LocalData) -> bool:
    return not rows.supports(Need.COORDINATES) or len(rows.counted()) <= EXHAUSTIVE_ROWS


def assign(rows: LocalData, medoids: np.ndarray) -> Assignment:
    """Give each row to its nearest medoid. Empty clusters take the farthest rows, while any can help."""
    weights = rows.every_weight()
    for _ in range(len(medoids) + 1):
        labels, costs = rows.measure(rows.as_centers(medoids))
        result = Assignment(medoids, labels, rows.objective.distance(costs))
        empty = np.flatnonzero(np.bincount(result.labels, weights, len(medoids)) == 0)
        if not len(empty):
            break
        far = farthest(rows, result.distances, len(empty), medoids)
        if not len(far):
            break
        medoids = medoids.copy()
        medoids[empty[: len(far)]] = far
    return result


def farthest(rows: LocalData, distances: np.ndarray, count: int, taken: np.ndarray) -> np.ndarray:
    """Up to `count` rows of positive weight that lie off their centres, each at another distance."""
    distances = np.where(rows.every_weight() > 0, distances, 0)
    distances[taken] = 0
    values, indices = np.unique(distances, return_index=True)  # copies of a row are at one distance
    return indices[values > 0][::-1][:count]


def snap(rows: LocalData, points: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each point in turn, the nearest of the rows `among` that no earlier point took.

    Under precomputed distances, a point is its distances to the rows.
    """
    chosen, taken = _nearest_rows(rows, points, among), np.zeros(len(among), bool)
    for at in range(len(points)):
        if taken[chosen[at]]:
            left = np.flatnonzero(~taken)
            chosen[at] = left[_nearest_rows(rows, points[at : at + 1], among[left])[0]]
        taken[chosen[at]] = True
    return among[chosen]


def _nearest_rows(rows: LocalData, points: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Positions in `among`. The points are labelled, with a few of the rows at a time as their centres."""
    labelled = rows.replaced(points, None)
    nearest, least = np.zeros(len(points), np.int64), np.full(len(points), np.inf)
    for start in range(0, len(among), _AS_CENTERS):
        labels, costs = labelled.measure(rows.as_centers(among[start : start + _AS_CENTERS]))
        nearest, least = np.where(costs < least, labels + start, nearest), np.minimum(costs, least)
    return nearest
