"""Joining clusters by the least rise in inertia (Ward 1963)."""

from functools import partial

import numpy as np

from kentroid.kernels.data.scaling import scaling_around
from kentroid.kernels.simd.tile import as_panels, padded
from kentroid.kernels.solvers import merges
from kentroid.kernels.threads import Threads


def cheapest_merges(means: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cluster, the partner whose union with it adds least to the inertia, and how much."""
    k, d = means.shape
    scaling, weights = scaling_around(means), np.maximum(weights, 1e-30 * weights.max())
    scaled = ((means - scaling.origin) * scaling.scale).clip(-1e9, 1e9).astype(np.float32)
    arange = np.arange(padded(k), dtype=np.uint32) % k
    inverses = (weights.max() / weights).astype(np.float32)[arange]
    panels, partners = as_panels(scaled), np.empty_like(arange)
    costs = np.full(len(arange), np.inf, np.float32)
    task = partial(merges.cheapest_merges, scaled, panels, inverses, arange, partners, costs)
    Threads(1).for_blocks(task, len(panels), k * k * d / 8)
    partners, offsets = partners[:k], means - means[partners[:k]]
    shares = weights / (weights + weights[partners])
    return partners, np.einsum("ij,ij->i", offsets, offsets) * shares * weights[partners]


def merged_means(means: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """The means of the k clusters that are left when the cheapest pairs are joined."""
    means, weights = means.copy(), np.maximum(weights, 1e-30 * weights.max())
    while len(means) > k:
        partners, costs = cheapest_merges(means, weights)
        touched, kept = np.zeros(len(means), bool), np.ones(len(means), bool)
        # A pair comes up twice at most, so none is taken that a later sweep could undercut by much.
        for one in costs.argsort(kind="stable")[: len(means) - k]:
            other = partners[one]
            if not (touched[one] or touched[other]):
                touched[one], touched[other], kept[one] = True, True, False
                weights[other] += weights[one]
                means[other] += (means[one] - means[other]) * (weights[one] / weights[other])
        means, weights = means[kept], weights[kept]
    return means
