"""Refinement of sparse rows: single-row moves, and merging two clusters in order to split a third.

Among many columns a row is drawn to its own share of its centre, so Lloyd's algorithm stalls early. Moves
that take the row out first do not (Dhillon, Guan and Kogan 2002).
"""

import numpy as np

from kentroid.data.sparse import SparseData
from kentroid.kernels.sparse import running as kernels
from kentroid.kernels.threads import LONGEST_TASK, even_blocks

_ROUNDS, _PASSES = 8, 8
_SETTLED = 0.005
"""Passes end when a smaller share of the rows moves."""
_HOPE = 1.5
"""A merge may cost this much more than a split gains, since the moves that follow win some of it back."""


def refined_means(
    rows: SparseData, centers: np.ndarray, rng: np.random.Generator, effort: float
) -> np.ndarray:
    """The means of the best clusters found from `centers`."""
    k, partition = len(centers), rows.partition(len(centers), once=True)
    partition.assign(centers)
    weights = np.ones(rows.n) if rows.weights is None else rows.weights / rows.weights.max()
    labels = partition.labels()
    members = rng.permutation(np.flatnonzero((weights > 0) & (labels >= 0)))
    compact = rows.without_unused_columns()
    best = _Clusters(compact, members, weights[members], labels[members], k)
    for _ in range(round(_ROUNDS * effort)):
        exchanged = _exchanged(best, rng)
        if exchanged is None:
            break
        trial = _Clusters(compact, members, best.weights, exchanged, k)
        if not trial.worths.sum() > best.worths.sum():
            break
        best = trial
    return partition.transfer(members, best.labels).means


class _Clusters:
    """Some rows, moved from the given `labels` until few want to."""

    def __init__(
        self, rows: SparseData, members: np.ndarray, weights: np.ndarray, labels: np.ndarray, k: int
    ) -> None:
        self.rows, self.members, self.weights, self.labels = rows, members, weights, labels
        self.sums = sums = kernels.empty_running(k, rows.d)
        self.dots = np.empty(sums.lines.shape[1])
        cuts = even_blocks(len(members), int(rows.cycles(k) * len(members) / rows.n // LONGEST_TASK) + 1)
        self.blocks = [(rows.data, members[a:b], weights[a:b], labels[a:b], sums) for a, b in cuts]
        for block in self.blocks:
            kernels.add_rows(*block)
        for _ in range(_PASSES):
            moves = sum(
                kernels.move_rows(*block, rows.metric == "cosine", self.dots) for block in self.blocks
            )
            if moves <= _SETTLED * len(members):
                break
        self.worths = self.worth(sums.norms, sums.weights)

    def worth(self, norms: np.ndarray, weights: np.ndarray) -> np.ndarray:
        norms = np.maximum(norms, 0)
        return (
            np.sqrt(norms) if self.rows.metric == "cosine" else norms / np.where(weights > 0, weights, np.inf)
        )

    def merge_costs(self) -> np.ndarray:
        """(k, k): what the inertia gains when two clusters become one."""
        _, norms, weights = self.sums
        overlaps = np.zeros((len(norms), len(norms)))
        for block in self.blocks:
            kernels.add_overlaps(*block, self.dots, overlaps)
        joined = self.worth(np.add.outer(norms, norms) + 2 * overlaps, np.add.outer(weights, weights))
        costs = np.add.outer(self.worths, self.worths) - joined
        np.fill_diagonal(costs, np.inf)
        return costs


def _exchanged(clusters: _Clusters, rng: np.random.Generator) -> np.ndarray | None:
    """New labels in which the cheapest merges pay for the best splits, or None if none does."""
    k, labels = len(clusters.worths), clusters.labels.copy()
    sides = rng.integers(2, size=len(labels), dtype=np.int32)

    def split(j: int) -> float:
        own = np.flatnonzero(labels == j)
        halves = _Clusters(clusters.rows, clusters.members[own], clusters.weights[own], sides[own], 2)
        sides[own] = halves.labels
        return halves.worths.sum() - clusters.worths[j]

    gains = np.array(clusters.rows.threads.map(split, range(k), _PASSES * clusters.rows.cycles(2)))
    costs, used = clusters.merge_costs(), np.zeros(k, bool)
    for j in np.argsort(-gains, kind="stable"):
        if used[j]:
            continue
        costs[j] = costs[:, j] = np.inf
        kept, freed = divmod(int(costs.argmin()), k)
        if not (gains[j] > 0 and costs[kept, freed] < gains[j] * (1 if used.any() else _HOPE)):
            break
        labels[clusters.labels == freed] = kept
        labels[(clusters.labels == j) & (sides == 1)] = freed
        used[[j, kept, freed]] = True
        costs[[kept, freed]] = costs[:, [kept, freed]] = np.inf
    return labels if used.any() else None
