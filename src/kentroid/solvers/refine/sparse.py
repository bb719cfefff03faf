"""Refinement of sparse rows: single-row moves, and merging two clusters in order to split a third.

Among many columns a row is drawn to its own share of its centre, so Lloyd's algorithm stalls early. Moves
that take the row out first do not (Dhillon, Guan and Kogan 2002).
"""

import numpy as np

from kentroid.assign.sparse import sparse_cycles
from kentroid.data.local import LocalData
from kentroid.kernels.sparse import running as kernels
from kentroid.kernels.threads import LONGEST_TASK, even_blocks
from kentroid.solvers.merges import cheapest_merges

_ROUNDS, _PASSES = 8, 8  # at most: of merges and splits, and of single-row moves after each
_SETTLED = 0.005
"""Passes end when a smaller share of the rows moves."""
_MERGE_ALLOWANCE = 1.5
"""A merge may cost this much more than a split gains, since the moves that follow win some of it back."""


def refined_means(
    rows: LocalData, centers: np.ndarray, rng: np.random.Generator, effort: float
) -> np.ndarray:
    """The means of the best clusters found from `centers`."""
    k, partition = len(centers), rows.partition(len(centers), once=True)
    partition.assign(centers)
    weights = rows.every_weight() / rows.every_weight().max()
    labels = partition.labels()
    members = rng.permutation(np.flatnonzero((weights > 0) & (labels >= 0)))
    compact = rows.narrowed()[0]
    best = _Clusters(compact, members, weights[members], labels[members], k)
    for _ in range(round(_ROUNDS * effort)):
        exchanged = _exchanged(best, rng)
        if exchanged is None:
            break
        trial = _Clusters(compact, members, best.weights, exchanged, k)
        if not trial.explained.sum() > best.explained.sum():
            break
        best = trial
    return partition.transfer(members, best.labels).centroids


class _Clusters:
    """Some rows, moved from the given `labels` until few want to."""

    def __init__(
        self, rows: LocalData, members: np.ndarray, weights: np.ndarray, labels: np.ndarray, k: int
    ) -> None:
        self.rows, self.members, self.weights, self.labels = rows, members, weights, labels
        self.sums = sums = kernels.empty_running(k, rows.d)
        self.dots = np.empty(sums.lines.shape[1])
        cuts = even_blocks(
            len(members), int(sparse_cycles(rows, k) * len(members) / rows.n // LONGEST_TASK) + 1
        )
        self.blocks = [(rows.view, members[a:b], weights[a:b], labels[a:b], sums) for a, b in cuts]
        for block in self.blocks:
            kernels.add_rows(*block)
        for _ in range(_PASSES):
            moves = sum(
                kernels.move_rows(*block, rows.objective.unit_rows, self.dots) for block in self.blocks
            )
            if moves <= _SETTLED * len(members):
                break
        self.masses = rows.objective.masses(sums.norms, sums.weights)
        # The inertia is a constant less these: |sum|^2 / mass, in the units of the inertia.
        self.explained = sums.norms.clip(0) / np.where(self.masses > 0, self.masses, np.inf)

    def cheapest_merges(self) -> tuple[np.ndarray, np.ndarray]:
        centers = np.empty((len(self.masses), self.rows.d))
        kernels.write_means(self.sums, np.where(self.masses > 0, self.masses, 1), centers)
        partners, costs = cheapest_merges(centers, self.masses)
        return partners, costs * self.rows.objective.inertia_per_cost


def _exchanged(clusters: _Clusters, rng: np.random.Generator) -> np.ndarray | None:
    """New labels in which the cheapest merges pay for the best splits, or None if none does."""
    rows, k, labels = clusters.rows, len(clusters.masses), clusters.labels.copy()
    sides = rng.integers(2, size=len(labels), dtype=np.int32)

    def split(j: int) -> float:
        own = np.flatnonzero(labels == j)
        halves = _Clusters(rows, clusters.members[own], clusters.weights[own], sides[own], 2)
        sides[own] = halves.labels
        return halves.explained.sum() - clusters.explained[j]

    gains = np.array(rows.threads.map(split, range(k), _PASSES * sparse_cycles(rows, 2)))
    (partners, costs), used = clusters.cheapest_merges(), np.zeros(k, bool)
    for j in np.argsort(-gains, kind="stable"):
        if used[j]:
            continue
        costs[j] = costs[partners == j] = np.inf
        freed = costs.argmin()
        if not (gains[j] > 0 and costs[freed] < gains[j] * (1 if used.any() else _MERGE_ALLOWANCE)):
            break
        labels[clusters.labels == freed] = partners[freed]
        labels[(clusters.labels == j) & (sides == 1)] = freed
        used[[j, freed, partners[freed]]] = True
        costs[used | used[partners]] = np.inf
    return labels if used.any() else None
