"""The interface of a solver."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from kentroid.data.base import Data, Partition
from kentroid.init.base import Start, start_for
from kentroid.objectives.stats import ClusterStats
from kentroid.support import Support

Rows = TypeVar("Rows", bound=Data)
Progress = Callable[[str, int, int], None]
"""Told the name of a stage, the steps done and the most steps that it can take."""


def silent(*_: Any) -> None:
    """Progress that nobody watches."""


class Subclusters(NamedTuple):
    """Centres, of which several may stand for one cluster."""

    centers: np.ndarray
    labels: np.ndarray  # the cluster of each

    def renumbered(self, order: np.ndarray | slice) -> "Subclusters":
        """With the clusters in this order, and the centres in the order of their clusters."""
        labels = np.arange(self.labels.max() + 1)[order].argsort()[self.labels].astype(np.int32)
        rising = np.argsort(labels, kind="stable")
        return Subclusters(self.centers[rising], labels[rising])


class Run(NamedTuple):
    """Centres, with the rows assigned to them."""

    centers: np.ndarray
    stats: ClusterStats
    partition: Partition
    n_iter: int = 0
    converged: bool = True
    medoids: np.ndarray | None = None  # where centres are rows, their indices
    n_steps: int = 0  # mini-batches taken in
    subclusters: Subclusters | None = None  # where given, `centers` are the means of their clusters
    prices: np.ndarray | None = None  # where size limits moved the borders

    @staticmethod
    def at(centers: np.ndarray, n_iter: int, converged: bool) -> "Run":
        """Before any row is assigned."""
        return Run(
            centers, ClusterStats(centers, *np.zeros((3, len(centers)))), Partition(), n_iter, converged
        )

    @property
    def inertia(self) -> float:
        return float(self.stats.inertias.sum())


class FixedPartition(Partition):
    """Labels that were found without a partition and need no renumbering, or None."""

    def __init__(self, labels: np.ndarray | None) -> None:
        self.fixed = labels

    def labels(self, renumbering: np.ndarray | None = None) -> np.ndarray | None:
        return self.fixed


@dataclass(frozen=True)
class Solver(Generic[Rows]):
    """Its fields are its parameters. `fitting.restarts` calls its methods in the order of this class."""

    max_iter: int = 300
    tol: float = 1e-4
    progress: Progress = silent
    effort: float = 1.0  # of the search for a better optimum

    name: ClassVar[str]
    support: ClassVar[Support]
    kind: ClassVar[str] = "centroid"  # of the `Model`
    restarts: ClassVar[int] = 1  # that n_init="auto" gives a start that wants some
    shape: ClassVar[str] = "round"  # of its clusters, or "any"; each has its own search over k
    is_approximate: ClassVar[bool] = False  # whether it gives up some inertia for speed
    is_optimal: ClassVar[bool] = False  # whether it finds the least inertia, whatever the start
    is_seeded: ClassVar[bool] = True  # whether it draws random numbers even from given centres, unrefined

    def start(self, init: Any, rows: Rows, k: int) -> Start:
        return start_for(init, k, rows.d)

    def training_rows(self, rows: Rows, k: int, start: Start, rng: np.random.Generator) -> Rows:
        """Those on which the restarts compete."""
        return rows

    def solve(
        self, rows: Rows, k: int, start: Start, rng: np.random.Generator, refining: np.random.Generator | None
    ) -> Run:
        """One run. With `refining`, it also searches for a better optimum than the start leads to."""
        raise NotImplementedError

    def extend(self, rows: Rows, training: Rows, run: Run, rng: np.random.Generator) -> Run:
        """From the best run on the training rows to one on all rows."""
        return run if training is rows else self.reassign(rows, run, slice(None))

    def reassign(self, rows: Rows, run: Run, order: np.ndarray | slice) -> Run:
        """The rows assigned afresh to the run's centres, in this order."""
        raise NotImplementedError
