"""The graph of subclusters, and its cuts.

Each row is tied to its nearest neighbours. A tie's *flow* is a Gaussian of its length, in units of the two
rows' radii (Zelnik-Manor and Perona 2004). Its *affinity* is the flow over the squared radius, so that a cut
is cheap where rows are sparse. Clusters are sought that have a low normalised cut (Shi and Malik 2000): the
sum, over the clusters, of the share of their affinity that leads out.
"""

import numpy as np

from kentroid.data.dense import DenseData
from kentroid.init.mst import spanning_tree
from kentroid.init.neighbourhoods import Neighbourhoods
from kentroid.kernels.solvers import linking
from kentroid.kernels.solvers.linking import AFFINITY, DEPTH, SPAN, TOLL

_MOST_NEIGHBOURS = 15
"""Rows at random on a line hardly ever leave a gap as wide as this many neighbours."""
_NEIGHBOURS_PER_ROOT = 0.6  # times the root of the rows; at 0.4, lines of a few hundred rows break by chance
_FAINT = 1e-6  # the least flow of a tie, which keeps every volume above zero
_MOST_CONTRAST = 5.0  # of a log radius with the median, so that float64 resolves sums of affinities
_FLOW_NOISE = 0.022  # times the neighbours squared, as which the flow along a thin line grows
_DEPTH_NOISE = 1.15  # the standard error of a border's log density, times the root of its flow
_MOST_SWEEPS = 30


class Graph:
    """Of the subclusters with these `centers`. `cells` holds the subcluster of each row."""

    def __init__(self, rows: DenseData, centers: np.ndarray, cells: np.ndarray) -> None:
        near, m = Neighbourhoods(rows, _neighbour_count(rows.n)), len(centers)
        self.rows, self.centers, self.cells, self.neighbours = rows, centers, cells, near.indices
        with np.errstate(over="ignore"):
            squared = near.distances / near.radii[:, None] * (near.distances / near.radii[near.indices])
        flows = np.exp(-2 * squared) + _FAINT
        flows /= flows.mean()
        own = (near.isolation - np.median(near.isolation))[:, None]
        theirs = own[near.indices, 0]
        self.affinities = flows * np.exp(-2 * np.maximum(own, theirs).clip(-_MOST_CONTRAST, _MOST_CONTRAST))
        self.affinities /= self.affinities.mean()
        # Long ties cross a border more often. So its mean weighs each by its span: flow over radius.
        levels = (own + theirs) / 2
        spans, levels = flows * np.exp(-levels.clip(-_MOST_CONTRAST, _MOST_CONTRAST)), levels * near.dimension
        self.flows, self.spans, self.levels = flows, spans, levels

        # The spanning tree of the centres joins what no neighbours do, by ties too faint to matter otherwise.
        tree, lengths = spanning_tree(centers, rows.threads)
        faint = _FAINT * self.affinities.min() / (1 + lengths.argsort().argsort())
        starts = np.append(cells.repeat(near.count), tree[:, 0])
        ends = np.append(cells[near.indices], tree[:, 1])
        pairs = np.minimum(starts, ends) * m + np.maximum(starts, ends)
        is_pair = np.bincount(pairs, minlength=m * m) > 0
        self.edges = np.column_stack(np.divmod(np.flatnonzero(is_pair), m))
        places, (a, b) = (is_pair.cumsum() - 1)[pairs], self.edges.T
        ties = (
            np.append(self.affinities, faint),
            *(np.append(x, 0 * faint) for x in (flows, spans, spans * levels)),
        )
        sums = np.column_stack([np.bincount(places, values) for values in ties])
        self.edge_affinities, self.sizes = sums[:, AFFINITY], np.bincount(cells, rows.weights, m)

        between = np.zeros((m, m, 4))
        between[a, b] = between[b, a] = sums
        totals = np.column_stack([np.bincount(a, x, m) + np.bincount(b, x, m) for x in sums.T])
        totals[:, SPAN], totals[:, DEPTH] = (
            np.bincount(cells, x.sum(axis=1)) for x in (flows, flows * levels)
        )
        self.merges = np.empty((m - 1, 2), np.int64)
        noise = _DEPTH_NOISE * np.sqrt(2 * np.log(rows.n) * near.unevenness)  # the largest of n chance dips
        groups = linking.Groups(
            between, totals, self.sizes.astype(float), np.zeros(m), _FLOW_NOISE * near.count**2, noise
        )
        self.apart: int = linking.agglomerate(groups, self.edges[a != b], self.merges)
        """How many groups a gap, a neck or a valley sets apart."""

    def merged(self, k: int) -> np.ndarray:
        """The group of each subcluster, when the merges have left k."""
        parents, merges = np.arange(len(self.centers)), self.merges[: len(self.centers) - k]
        parents[merges[:, 1]] = merges[:, 0]
        for _ in range(len(parents).bit_length()):
            parents = parents[parents]
        return np.unique(parents, return_inverse=True)[1]

    def cut(self, k: int) -> np.ndarray:
        """The same, after ever smaller groups have moved between clusters (Dhillon, Guan and Kulis 2007)."""
        labels, level = self.merged(k), k
        while 1 < level < len(labels):
            level = min(2 * level, len(labels))
            names, nodes = np.unique(self.merged(level) * k + labels, return_inverse=True)
            labels = self._moved(nodes, names % k, k)[nodes]
        return labels

    def _moved(self, nodes: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
        """Better `labels` for the nodes, which are groups of subclusters."""
        (a, b), n = nodes[self.edges].T, len(labels)
        a, b, values = np.append(a, b), np.append(b, a), np.tile(self.edge_affinities, 2)
        affinities = np.bincount(a * n + b, values, n * n).reshape(n, n)
        to_clusters = np.bincount(labels[a] * n + b, values, k * n).reshape(k, n)
        volumes, sizes = np.bincount(a, values), np.bincount(nodes, self.sizes)
        parts = (to_clusters[labels, np.arange(n)], volumes, sizes, np.ones(n))
        sums = np.array([np.bincount(labels, part) for part in parts])
        for _ in range(_MOST_SWEEPS):
            if not linking.move_nodes(affinities, volumes, sizes, labels, to_clusters, sums):
                break
        return labels

    def cut_between(self, groups: np.ndarray) -> float:
        """The normalised cut between groups of subclusters."""
        starts, ends = groups[self.edges].T
        return _normalised_cut(starts, ends, self.edge_affinities, np.bincount(groups, self.sizes))

    def thinning(self, labels: np.ndarray, among: np.ndarray) -> float:
        """How far the log density of the rows `among` falls at the borders between their clusters."""
        crosses = (labels[:, None] != labels[self.neighbours]) & among[:, None]
        if not crosses.any():
            return np.inf
        inside = np.average(self.levels[among], weights=self.flows[among])
        return float(np.average(self.levels[crosses], weights=self.spans[crosses]) - inside)

    def normalised_cut(self, labels: np.ndarray) -> float:
        """Between any clusters of the rows."""
        starts, ends = labels.repeat(self.neighbours.shape[1]), labels[self.neighbours.ravel()]
        return _normalised_cut(starts, ends, self.affinities.ravel(), np.bincount(labels, self.rows.weights))


def _neighbour_count(n: int) -> int:
    """Few rows get fewer neighbours, which would otherwise reach across their gaps."""
    return min(_MOST_NEIGHBOURS, round(_NEIGHBOURS_PER_ROOT * np.sqrt(n)), 1 + n // 5)


def _normalised_cut(starts: np.ndarray, ends: np.ndarray, affinities: np.ndarray, sizes: np.ndarray) -> float:
    leaving, volumes = (
        np.bincount(starts, values, len(sizes)) + np.bincount(ends, values, len(sizes))
        for values in (affinities * (starts != ends), affinities)
    )
    used = sizes > 0
    return float((leaving[used] / volumes[used] + TOLL / sizes[used]).sum())
