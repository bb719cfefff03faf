"""The solver for clusters of any shape."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from kentroid.assign.trimmed import trim_threshold
from kentroid.contingency import contingency
from kentroid.data.base import Data, Partition
from kentroid.data.dense import DenseData
from kentroid.init.base import Start
from kentroid.init.neighbourhoods import CLUTTER_NEIGHBOURS, Neighbourhoods, distinct_sample
from kentroid.init.plus_plus import greedy_indices
from kentroid.objectives.stats import ClusterStats
from kentroid.solvers.base import Run, Subclusters
from kentroid.solvers.linked import MOST_CENTERS
from kentroid.solvers.linked.graph import Graph
from kentroid.solvers.lloyd import lloyd
from kentroid.solvers.refined_lloyd import Lloyd
from kentroid.support import Need, Support

_CENTERS_PER_ROOT = 6  # times the root of the rows: enough to follow a spiral of 300 rows
_CENTERS_PER_CLUSTER = 4
_TRIALS, _ITERATIONS = 2, 5  # subclusters need only be small, so they get a rough fit
ROUND_LEEWAY = 2.0
"""A cut follows chance gaps. On round clusters it was up to 1.7 times cheaper than that of k-means."""
_SAME_CLUSTERS = 0.995  # of the weight


@dataclass(frozen=True)
class Linked(Lloyd[Data]):
    n_centers: Any = "auto"

    name, shape = "linked", "any"
    restarts, is_seeded = 1, True
    support = Support("a fit of any shape", (Need.MEANS,), (Need.ONE_CENTER,))

    def start(self, init: Any, rows: Data, k: int) -> Start:
        if not (isinstance(init, str) and init == "k-means++"):
            raise ValueError("A fit of any shape takes no other start than k-means++.")
        if k > (most := MOST_CENTERS if self.n_centers == "auto" else self.n_centers):
            raise ValueError(f"A fit of any shape has at most {most:,} centres, too few for {k:,} clusters.")
        return super().start(init, rows, k)

    def training_rows(self, rows: Data, k: int, start: Start, rng: np.random.Generator) -> DenseData:
        """A sample of distinct rows. Under `trim` it lacks the most isolated, which would link clusters."""
        sample, share = distinct_sample(rows, k, rng), rows.constraint.trim
        if not share or sample.n <= k:
            return sample
        isolation, weights = Neighbourhoods(sample, CLUTTER_NEIGHBOURS).isolation, sample.every_weight()
        isolation = isolation - isolation.min()
        kept = np.flatnonzero(isolation <= trim_threshold(isolation, weights, share))
        return sample.subset(kept, weights[kept] / weights[kept].mean()) if len(kept) >= k else sample

    def solve(
        self, rows: Data, k: int, start: Start, rng: np.random.Generator, refining: np.random.Generator | None
    ) -> Run:
        sample = rows.in_memory()  # from `training_rows`
        return self.divided(self.graph(sample, k, rng), self.plain(sample, k, start, rng))

    def plain(self, rows: DenseData, k: int, start: Start, rng: np.random.Generator) -> Run:
        """K-means on the training rows. Where these are too few, centres repeat."""
        run = super().solve(rows, min(k, rows.n), start, rng, rng)
        return run._replace(centers=np.resize(run.centers, (k, rows.d)))

    def graph(self, rows: DenseData, k: int, rng: np.random.Generator) -> Graph:
        """Of the training rows, with subclusters for k clusters if the rows allow."""
        count = self.n_centers
        if count == "auto":
            count = min(rows.n // 2, int(_CENTERS_PER_ROOT * math.sqrt(rows.n)))
            count = min(max(count, _CENTERS_PER_CLUSTER * k), MOST_CENTERS)
        self.progress("linking", 0, 1)
        run = lloyd(
            rows, rows.take(greedy_indices(rows, min(count, rows.n), _TRIALS, rng)), _ITERATIONS, self.tol
        )
        used, cells = np.unique(run.partition.labels(), return_inverse=True)
        return Graph(rows, run.centers[used], cells)

    def divided(self, graph: Graph, plain: Run) -> Run:
        """The graph's cut into as many clusters as the `plain` run has, or that run. It has no rows yet.

        Where round clusters overlap, k-means finds the better border. Where both agree, subclusters keep
        the clusters' shapes, for `trim` and the outlier scores.
        """
        k = len(plain.centers)
        subclusters = Subclusters(plain.centers, np.arange(k))
        if k <= len(graph.centers):
            groups = graph.cut(k)
            shared = agreement(groups[graph.cells], plain.partition.labels(), graph.rows.weights)
            if shared >= _SAME_CLUSTERS or cut_ratio(graph, groups, plain) > ROUND_LEEWAY:
                subclusters = Subclusters(graph.centers, groups)
        return plain._replace(subclusters=subclusters)

    def reassign(self, rows: Data, run: Run, order: np.ndarray | slice) -> Run:
        assert run.subclusters is not None
        centers, groups = subclusters = run.subclusters.renumbered(order)
        partition = rows.partition(len(centers), once=True)
        stats = _pooled(partition.assign(centers), groups)
        means = rows.objective.project(stats.centroids)
        return Run(means, stats, _GroupedPartition(partition, groups), _ITERATIONS, subclusters=subclusters)


def cut_ratio(graph: Graph, groups: np.ndarray, plain: Run) -> float:
    """The normalised cut of k-means, over that of these groups of subclusters."""
    return graph.normalised_cut(plain.partition.labels()) / graph.cut_between(groups)


def agreement(labels: np.ndarray, others: np.ndarray, weights: np.ndarray | None) -> float:
    """The share of the weight that is in its cluster's commonest other cluster, in the worse direction."""
    table = contingency(labels, others, weights)
    return float(min(table.max(axis=0).sum(), table.max(axis=1).sum()) / table.sum())


def _pooled(stats: ClusterStats, groups: np.ndarray) -> ClusterStats:
    """The statistics of the clusters, from those of their subclusters. `groups` rise."""
    sizes, weights, inertias = (np.bincount(groups, x) for x in (stats.sizes, stats.weights, stats.inertias))
    pulls = np.where(weights[groups] > 0, stats.weights, 1)  # an empty cluster lies among its centres
    pulls /= np.bincount(groups, pulls)[groups]
    means = np.add.reduceat(stats.centroids * pulls[:, None], np.searchsorted(groups, np.arange(len(sizes))))
    return ClusterStats(means, sizes, weights, inertias, tied=stats.tied, threshold=stats.threshold)


class _GroupedPartition(Partition):
    def __init__(self, of_subclusters: Partition, groups: np.ndarray) -> None:
        self.of_subclusters, self.groups = of_subclusters, groups

    def labels(self, renumbering: np.ndarray | None = None) -> Any:
        return self.of_subclusters.labels(self.groups if renumbering is None else renumbering[self.groups])
