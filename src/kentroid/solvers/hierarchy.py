"""Divisive clustering: cut the cluster of the highest priority in two, until there are k.

The result is that of cutting one at a time, but each round cuts every cluster that may still get its turn.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from kentroid.data.local import LocalData
from kentroid.init import STARTS
from kentroid.init.base import Start
from kentroid.kernels.solvers import bisection
from kentroid.kernels.solvers.bisection import GAIN, INERTIA, MASS, MIDDLE
from kentroid.kernels.solvers.two_means import Effort
from kentroid.objectives.stats import squared_shifts
from kentroid.solvers.lloyd import lloyd
from kentroid.solvers.nearby import Clustering, sorted_by_label
from kentroid.support import Need

Priority = Literal["gain", "inertia", "mass"]
_NODE = np.dtype(
    [(name, np.int64) for name in ("start", "stop", "seed", "middle")]
    + [(name, np.float64) for name in ("mass", "inertia", "gain", "priority")]
)
"""A cluster: the rows `members[start:stop]`. Its second half begins at `middle`, 0 until it is cut."""
_KERNEL_CELLS = 1 << 26
"""The kernel takes about 0.1 s over so many values, on one thread, and Ctrl-C must wait."""
_LAST_CUTS = 0.1
"""Of k: enough to even out the gains of single cuts."""
_SEED_STEP = 6364136223846793005  # the multiplier of Knuth's 64-bit congruential generator


class Division(NamedTuple):
    clustering: Clustering
    last_gain: float  # the inertia that one of the last cuts saved, on average


@dataclass(frozen=True)
class Hierarchy:
    """How clusters are picked and cut."""

    first: Priority  # the most of which makes a cluster the next to be cut
    effort: Effort
    start: Start | None = None  # of 2-means, where it is not one that the kernel draws

    def divide(
        self, rows: LocalData, coarse: np.ndarray | None, k: int, rng: np.random.Generator
    ) -> Division:
        """k clusters within those of the `coarse` centres, if any. Some are empty if fewer rows differ."""
        heaviest = rows.every_weight().argmax(axis=0, keepdims=True)
        labels, costs = rows.measure(rows.take(heaviest) if coarse is None else coarse)
        return self.subdivide(rows, labels, np.bincount(labels, rows.weighted(costs)), k, rng)

    def subdivide(
        self, rows: LocalData, labels: np.ndarray, inertias: np.ndarray, k: int, rng: np.random.Generator
    ) -> Division:
        members, nodes = _roots(rows, labels, inertias)
        nodes["seed"], firsts = rng.integers(1 << 63, size=len(nodes)), nodes["start"].copy()
        self._rank(nodes)
        while True:
            # No child outranks its parent, so the best nodes are the top of the tree.
            best = np.argsort(-nodes["priority"], kind="stable")[: k - len(firsts)]
            best = best[nodes["priority"][best] > 0]
            if not len(due := best[nodes["middle"][best] == 0]):
                break
            due = due[nodes["start"][due].argsort()]
            nodes[due], children = self._branch(nodes[due], self._cut(rows, members, nodes[due]))
            nodes = np.concatenate([nodes, children])
        firsts, labels = np.sort(np.append(firsts, nodes["middle"][best])), np.full(rows.n, -1, np.int32)
        labels[members] = np.arange(len(firsts), dtype=np.int32).repeat(np.diff(firsts, append=len(members)))
        clustering = Clustering(rows, labels, rows.take(members[np.resize(firsts, k)]))
        last = nodes["gain"][best[-1 - int(_LAST_CUTS * k) :]]
        return Division(clustering, last.mean() if len(last) else 0.0)

    def _rank(self, nodes: np.ndarray) -> None:
        """Until a cluster is cut, its inertia stands in for the gain, which cannot be larger."""
        priorities = np.minimum(nodes["priority"], nodes["mass" if self.first == "mass" else "inertia"])
        nodes["priority"] = np.where(
            (nodes["inertia"] > 0) & (nodes["stop"] - nodes["start"] > 1), priorities, 0
        )

    def _branch(self, parents: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The parents once they are cut, and their children."""
        parents["gain"] = cuts[:, GAIN]
        if self.first == "gain":
            parents["priority"] = np.fmin(parents["priority"], cuts[:, GAIN])
        parents["priority"][~(cuts[:, GAIN] > 0)] = 0
        children = parents.repeat(2)
        children["stop"][::2] = children["start"][1::2] = parents["middle"] = cuts[:, MIDDLE]
        children["mass"], children["inertia"] = (cuts[:, at : at + 2].ravel() for at in (MASS, INERTIA))
        seeds = (children["seed"] + children["start"] + children["stop"]) * _SEED_STEP
        children["seed"] = seeds & ((1 << 63) - 1)
        self._rank(children)
        return parents, children

    def _cut(self, rows: LocalData, members: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """Reorder the members of each node into two halves. See `bisection.GAIN` for the columns returned."""
        sizes, cuts = nodes["stop"] - nodes["start"], np.zeros((len(nodes), bisection.COLUMNS))
        small = (sizes * rows.d <= _KERNEL_CELLS) & (rows.supports(Need.DENSE) and self.start is None)
        for at in np.flatnonzero(~small):
            cuts[at] = self._cut_by_lloyd(rows, members, nodes[at])
        if small.any():
            cuts[small] = _cut_by_kernel(rows, members, nodes[small], self.effort)
        return cuts

    def _cut_by_lloyd(self, rows: LocalData, members: np.ndarray, node: np.ndarray) -> list[float]:
        own, rng = members[node["start"] : node["stop"]], np.random.default_rng(node["seed"])
        own.sort()
        if len(own) < rows.n:
            rows = rows.subset(own, None if rows.weights is None else rows.weights[own])
        if self.start is None:
            rows = rows.narrowed()[0]
        start = self.start or STARTS["k-means++" if self.effort.by_cost else "random"]
        runs = (
            lloyd(rows, start(rows, 2, rng), self.effort.passes, self.effort.tol)
            for _ in range(self.effort.tries)
        )
        run = min(runs, key=lambda run: run.inertia)
        own[:], (first, second) = own[run.partition.labels().argsort(kind="stable")], run.stats.weights
        gain = squared_shifts(*np.split(run.stats.centroids, 2))[0] * first * (second / (first + second))
        return [gain, node["start"] + run.stats.sizes[0], first, second, *run.stats.inertias]


def _roots(rows: LocalData, labels: np.ndarray, inertias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have weight, sorted by label, and a node for each cluster that has some."""
    weights, nodes = rows.every_weight(), np.zeros(len(inertias), _NODE)
    labels = np.where(weights > 0, labels, np.int32(-1))
    sizes, nodes["mass"] = (np.bincount(labels + 1, by, len(nodes) + 1)[1:] for by in (None, weights))
    members, ends = sorted_by_label(labels, sizes)
    nodes["start"], nodes["stop"], nodes["inertia"], nodes["priority"] = ends - sizes, ends, inertias, np.inf
    return members, nodes[sizes > 0]


def _cut_by_kernel(rows: LocalData, members: np.ndarray, nodes: np.ndarray, effort: Effort) -> np.ndarray:
    spans = np.column_stack([nodes["start"], nodes["stop"], nodes["seed"]])
    sizes, spreads = nodes["stop"] - nodes["start"], nodes["inertia"] / nodes["mass"]
    sampled, weights = np.minimum(sizes, effort.sample), rows.every_weight()
    cycles = np.cumsum(2 * sizes + effort.tries * min(effort.passes, 20) * sampled // 4) * (rows.d + 60)
    cuts, sides = np.empty((len(nodes), bisection.COLUMNS)), np.empty(len(members), np.uint8)

    def cut(stretch: tuple[int, int]) -> None:
        part = slice(*cycles.searchsorted(stretch, side="right"))
        scratch = bisection.make_scratch(sampled[part].max(initial=1), rows.d)
        bisection.cut_clusters(
            rows.view, weights, members, spans[part], spreads[part], effort, scratch, sides, cuts[part]
        )

    total = int(cycles[-1])
    rows.threads.map(cut, rows.threads.split(total, total, longest=total), total)
    return cuts
