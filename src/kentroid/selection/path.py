"""Solutions for a rising series of k, each started from its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from kentroid.solvers.base import Progress, silent

_WORTH_PASSING_ON = 0.05
"""An improvement is passed to the neighbours when it exceeds this share of what one more cluster gains."""
_MOST_SWEEPS = 3
"""Down the path and up again. Later sweeps seldom find anything."""


@dataclass(frozen=True, eq=False)
class Solution:
    """The best solution known for one k."""

    centers: np.ndarray  # (k, d), or the row numbers of medoids
    labels: np.ndarray  # -1 for rows that are trimmed or weigh nothing
    sizes: np.ndarray  # (k,)
    weights: np.ndarray  # (k,)
    cost: float

    @property
    def k(self) -> int:
        return len(self.weights)

    @property
    def shares(self) -> np.ndarray:
        return self.weights / self.weights.sum()


class Steps(Protocol):
    def first(self) -> Solution:
        """The solution with one cluster."""

    def grown(self, solution: Solution, k: int) -> Solution:
        """A solution with k clusters, more than `solution` has, and of no greater cost."""

    def shrunk(self, solution: Solution, k: int) -> Solution:
        """A solution with k clusters, fewer than `solution` has."""

    def refined(self, solution: Solution) -> Solution:
        """What a fit with refinement makes of it."""


class SolutionPath:
    """Going up splits clusters and going down merges them, so a round trip moves a misplaced centre."""

    def __init__(self, steps: Steps) -> None:
        self.steps, self._solutions = steps, {1: steps.first()}
        self._tried: set[tuple[int, int]] = set()  # steps from one k to the next that have nothing to add

    def __getitem__(self, k: int) -> Solution:
        return self._solutions[k]

    @property
    def ks(self) -> list[int]:
        return sorted(self._solutions)

    @property
    def last(self) -> Solution:
        return self[max(self._solutions)]

    @property
    def costs(self) -> np.ndarray:
        return np.array([self[k].cost for k in self.ks])

    def solve(self, ks: Sequence[int], progress: Progress = silent) -> None:
        """Add these values of k, then sweep while that helps. Afterwards the costs only fall with k."""
        for below, k in pairwise(sorted({*self.ks, *ks})):
            if k not in self._solutions:
                progress("choosing k", k, ks[-1])
                self._tried.add((below, k))
                self._solutions[k] = self.steps.grown(self[below], k)
        upward = list(pairwise(self.ks[1:]))
        for source, target in _MOST_SWEEPS * ([step[::-1] for step in reversed(upward)] + upward):
            self._step(source, target)

    def refine(self, k: int) -> None:
        self._solutions[k] = min(self[k], self.steps.refined(self[k]), key=lambda solution: solution.cost)

    def _step(self, source: int, target: int) -> None:
        start, old = self[source], self[target]
        if (source, target) in self._tried and (target < source or old.cost <= start.cost):
            return
        self._tried.add((source, target))
        new = (self.steps.grown if target > source else self.steps.shrunk)(start, target)
        if new.cost < old.cost:
            self._solutions[target] = new
            if old.cost - new.cost > _WORTH_PASSING_ON * abs((start.cost - old.cost) / (source - target)):
                self._tried = {step for step in self._tried if step[0] != target}
