"""The statistics of clusters, and the arithmetic on those of means."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kentroid.assign.base import Assigner, Rows
from kentroid.kernels.data.dense import describe
from kentroid.kernels.distances import exact


class ClusterStats(NamedTuple):
    """The clusters after an assignment. Rows of weight zero do not count."""

    centroids: np.ndarray  # (k, d): means or medians; an empty cluster keeps its centre
    sizes: np.ndarray  # (k,)
    weights: np.ndarray  # (k,)
    inertias: np.ndarray  # (k,): weighted costs at the centres assigned to
    relative_shift: float = 0.0  # the largest (centroid - centre)^2 over its cluster's mean squared radius
    empty: int = 0  # clusters without a row
    moved: int = 0  # rows that changed cluster
    tied: bool = False  # whether some row is as near to two centres
    threshold: float = np.inf  # rows of a higher cost were trimmed


class Accumulator:
    """Keeps the statistics of k clusters up to date as their rows change."""

    def __init__(self, rows: Rows, k: int) -> None:
        self.rows, self.k = rows, k
        self.counted = np.full(rows.n, -1, np.int32)  # the cluster that holds each row, or -1

    def update(self, labels: np.ndarray, centers: np.ndarray) -> ClusterStats:
        """Count the rows in the clusters of `labels`, where -1 is none."""
        raise NotImplementedError

    def assign_and_update(self, assigner: Assigner, centers: np.ndarray) -> ClusterStats:
        tied = bool(assigner.assign(centers) & exact.TIED)
        return ClusterStats(*self.update(assigner.labels, centers)[:-2], tied, assigner.threshold)


def squared_shifts(means: np.ndarray, centers: np.ndarray) -> np.ndarray:
    shifts = np.empty(len(means))
    exact.measure(describe(means), centers, np.arange(len(means), dtype=np.int32), shifts)
    return shifts


def relative_shift(weights: np.ndarray, inertias: np.ndarray, shifts: np.ndarray) -> float:
    """See `ClusterStats`. Moving a centre to its mean saves its weight times its squared shift."""
    gains = weights * shifts
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.where(gains > 0, gains / np.maximum(inertias - gains, 0), 0).max())


def pooled_means(means: np.ndarray, weights: np.ndarray, more: ClusterStats) -> np.ndarray:
    """The means once `more` has joined. A step from the heavier side, so that equal means stay equal."""
    total = weights + more.weights
    share = np.divide(np.minimum(weights, more.weights), total, out=np.zeros(len(total)), where=total > 0)
    stays, steps = (weights >= more.weights)[:, None], (more.centroids - means) * share[:, None]
    return np.where(stays, means + steps, more.centroids - steps)


def merged(blocks: Sequence[ClusterStats], centers: np.ndarray) -> ClusterStats:
    """The statistics of several blocks of rows that were assigned to the same centres."""
    means, weights = blocks[0].centroids, blocks[0].weights
    for block in blocks[1:]:
        means, weights = pooled_means(means, weights, block), weights + block.weights
    sizes, inertias = np.sum([(block.sizes, block.inertias) for block in blocks], axis=0)
    shift = relative_shift(weights, inertias, squared_shifts(means, centers))
    moved, tied = sum(block.moved for block in blocks), any(block.tied for block in blocks)
    return ClusterStats(means, sizes, weights, inertias, shift, int((sizes == 0).sum()), moved, tied)
