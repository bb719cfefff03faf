"""Median linkage as a start (Gower 1967), with neighbours found again only when needed (Müllner 2011)."""

import numpy as np

from kentroid.data.base import Data
from kentroid.init.linking import Neighbours, linked_rows, linking_start
from kentroid.kernels.init import linkage
from kentroid.kernels.simd.tile import padded
from kentroid.kernels.threads import LONGEST_TASK, Threads


def merge(rows: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    """Replace the two closest points by their midpoint until k remain. Midpoints ignore weights."""
    points, _, threads = linked_rows(rows, k, rng)
    while len(points) > k:  # in stages, so that searches do not keep passing over points that have gone
        points = _merged(points, max(k, len(points) // 2 if len(points) > 512 else 0), threads)
    return np.resize(points, (k, rows.d))


START = linking_start(merge)


def _merged(points: np.ndarray, remaining: int, threads: Threads) -> np.ndarray:
    n, near = len(points), Neighbours(points, threads)
    near.search(np.arange(n))
    point_set, bounds = near.point_set, np.full(padded(n), np.inf)
    bounds[:n] = point_set.squared[:, 0]
    merging = linkage.Merging(np.zeros(n, np.int64), np.zeros(n, np.int64), bounds)
    merges = 0
    while merges < n - remaining:
        merges = linkage.merge_closest(
            point_set, merging, merges, n - remaining, 1 + LONGEST_TASK // points.size
        )
    left = np.flatnonzero(point_set.owners >= 0)
    return point_set.exact[left[np.argsort(near.order[left])]]
