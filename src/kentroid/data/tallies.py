"""Arithmetic on tallies."""

from collections.abc import Sequence

import numpy as np

from kentroid.data.base import ClusterStats, Data
from kentroid.kernels.data.dense import describe
from kentroid.kernels.distances import exact

SAME_DIRECTION = 1e-26
"""Unit vectors within this squared distance differ by the rounding of their lengths alone."""


def placed(rows: Data, points: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    """Where centres belong for these means: under the cosine metric, on the unit sphere."""
    if rows.metric != "cosine":
        return points
    norms = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
    return np.divide(points, norms, out=fallback.copy(), where=norms > 0)


def squared_shifts(means: np.ndarray, centers: np.ndarray) -> np.ndarray:
    shifts = np.empty(len(means))
    exact.measure(describe(means), centers, np.arange(len(means), dtype=np.int32), shifts)
    return shifts


def unrest_of(weights: np.ndarray, inertias: np.ndarray, shifts: np.ndarray) -> float:
    """See `ClusterStats.unrest`. Moving a centre to its mean gains its weight times its squared shift."""
    gains = weights * shifts
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.where(gains > 0, gains / np.maximum(inertias - gains, 0), 0).max())


def tally_of(
    means: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    inertias: np.ndarray,
    shifts: np.ndarray,
    moved: int,
    tied: bool,
) -> ClusterStats:
    empty = int(np.count_nonzero(sizes == 0))
    return ClusterStats(
        means, sizes, weights, inertias, unrest_of(weights, inertias, shifts), empty, moved, tied
    )


def pooled_means(means: np.ndarray, weights: np.ndarray, more: ClusterStats) -> np.ndarray:
    """The means once `more` has joined. A step from the heavier side, so that equal means stay equal."""
    total = weights + more.weights
    share = np.divide(np.minimum(weights, more.weights), total, out=np.zeros(len(total)), where=total > 0)
    stays = (weights >= more.weights)[:, None]
    return np.where(stays, means, more.means) + (more.means - means) * np.where(stays, 1, -1) * share[:, None]


def merged(tallies: Sequence[ClusterStats], centers: np.ndarray) -> ClusterStats:
    """The tally of several blocks of rows that were assigned to the same centres."""
    means, weights = tallies[0].means, tallies[0].weights
    for tally in tallies[1:]:
        means, weights = pooled_means(means, weights, tally), weights + tally.weights
    return tally_of(
        means,
        np.sum([tally.sizes for tally in tallies], axis=0),
        weights,
        np.sum([tally.inertias for tally in tallies], axis=0),
        squared_shifts(means, centers),
        sum(tally.moved for tally in tallies),
        any(tally.tied for tally in tallies),
    )
