"""Cluster means that take in rows batch by batch."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kentroid.data.tallies import placed, pooled_means

if TYPE_CHECKING:
    from kentroid.data.local import LocalData


class RunningCounts(NamedTuple):
    """What each cluster has taken in. Distances are to the centre as it was when the row arrived."""

    sizes: np.ndarray
    weights: np.ndarray
    inertias: np.ndarray

    def plus(self, more: RunningCounts) -> RunningCounts:
        return RunningCounts(*(mine + added for mine, added in zip(self, more, strict=True)))


class RunningMeans:
    """`means` stand for `weights` so far. One of weight zero gives way to the first rows that it wins."""

    def __init__(self, rows: LocalData, means: np.ndarray, weights: np.ndarray) -> None:
        self.rows, self._means, self._weights = rows, means, weights

    def means(self) -> np.ndarray:
        return self._means

    def absorb(self, indices: np.ndarray, weights: np.ndarray) -> RunningCounts:
        """Give each of these rows to its nearest centre, then move the means. n rows must be all rows."""
        batch = self.rows if len(indices) == self.rows.n else self.rows.subset(indices, weights)
        partition = batch.partition(len(self._means), once=True)
        tally = partition.assign(placed(self.rows, self._means, self._means))
        self._means = pooled_means(self._means, self._weights, tally)
        self._weights = self._weights + tally.weights
        return RunningCounts(tally.sizes, tally.weights, tally.inertias)
