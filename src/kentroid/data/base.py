"""What the algorithms may ask of rows, wherever these live."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

import numpy as np


class ClusterStats(NamedTuple):
    """The clusters after an assignment. Rows of weight zero do not count."""

    means: np.ndarray  # (k, d); an empty cluster keeps its centre
    sizes: np.ndarray  # (k,)
    weights: np.ndarray  # (k,)
    inertias: np.ndarray  # (k,): weighted squared distances to the centres assigned to
    unrest: float  # the largest squared distance from a centre to its mean, over the mean squared radius
    empty: int  # clusters without a row
    moved: int  # rows that changed cluster
    tied: bool  # whether some row is as near to two centres
    cap: float = np.inf  # rows beyond this squared distance were trimmed


class FarRows(NamedTuple):
    """Rows that lie off their centres, the farthest first."""

    indices: np.ndarray
    labels: np.ndarray
    squared: np.ndarray
    points: np.ndarray


class Partition(Protocol):
    """Rows divided among k centres. It may keep bounds and sums, which make the next assignment cheaper."""

    def assign(self, centers: np.ndarray) -> ClusterStats:
        """Give each row to its nearest centre. The caller does not change `centers` afterwards."""

    def farthest(self, count: int) -> FarRows: ...

    def transfer(self, indices: np.ndarray, labels: np.ndarray) -> ClusterStats:
        """Count some rows in other clusters until the next assignment."""

    def close(self) -> None:
        """Give back the memory of the bounds for good. Only `labels` may follow."""

    def labels(self, renumbering: np.ndarray | None = None) -> Any: ...


class Data(Protocol):
    """Weighted rows. Under the cosine metric every method sees them scaled to unit length.

    `LocalData`, which `sample` gives, can do more: distances, subsets, trimming and running means.
    """

    n: int
    d: int
    width: int  # values stored for a row, on average
    metric: str

    def check(self) -> None:
        """Raise ValueError unless every value is finite and small enough to square."""

    def partition(self, k: int, once: bool = False) -> Partition:
        """`once` says that a second assignment is unlikely, so bounds would not pay."""

    def nearest(self, centers: np.ndarray) -> Any:
        """Each row's nearest centre, as a lazy array where the rows are lazy."""

    def take(self, indices: np.ndarray) -> np.ndarray:
        """Some rows, as float64."""

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The indices of up to `count` different rows, drawn by weight."""

    def sample(self, size: int, rng: np.random.Generator, around: np.ndarray | None = None) -> Any:
        """At most `size` rows in memory, weighted to stand for all.

        With rough centres `around`, rows far from them and rows of small clusters are favoured.
        """
