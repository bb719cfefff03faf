"""Median linkage as a start (Gower 1967), with neighbours found again only when needed (Müllner 2011)."""

import numpy as np

from kentroid.data.base import Data
from kentroid.init.linking import Neighbours, linked_rows
from kentroid.kernels.init import linkage
from kentroid.kernels.simd.tile import padded
from kentroid.kernels.threads import LONGEST_TASK, Threads


def merge(rows: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    """Replace the two closest points by their midpoint until k remain. Midpoints ignore weights."""
    points, _, threads = linked_rows(rows, k, rng)
    while len(points) > k:  # in stages, so that searches do not keep passing over points that have gone
        points = _merged(points, max(k, len(points) // 2 if len(points) > 512 else 0), threads)
    return np.resize(points, (k, rows.d))


def _merged(points: np.ndarray, remaining: int, threads: Threads) -> np.ndarray:
    n, near = len(points), Neighbours(points, threads)
    near.search(np.arange(n))
    cloud, bounds = near.cloud, np.full(padded(n), np.inf)
    bounds[:n] = cloud.squared[:, 0]
    merging = linkage.Merging(np.zeros(n, np.int64), np.zeros(n, np.int64), bounds)
    merges = 0
    while merges < n - remaining:
        merges = linkage.merge_closest(cloud, merging, merges, n - remaining, 1 + LONGEST_TASK // points.size)
    left = np.flatnonzero(cloud.owners >= 0)
    return cloud.exact[left[np.argsort(near.order[left])]]
