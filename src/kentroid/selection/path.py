"""Solutions for a rising series of k, each started from its neighbours."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

_WORTH_PASSING_ON = 0.05
"""An improvement is passed to the neighbours when it exceeds this share of what one more cluster gains."""
_MOST_SWEEPS = 3


@dataclass(frozen=True, eq=False)
class Solution:
    """The best solution known for one k."""

    centers: np.ndarray  # (k, d), or the row numbers of medoids
    labels: np.ndarray  # -1 for rows that are trimmed or weigh nothing
    weights: np.ndarray  # (k,)
    costs: np.ndarray  # (k,)

    @property
    def k(self) -> int:
        return len(self.weights)

    @property
    def cost(self) -> float:
        return float(self.costs.sum())


class Steps(Protocol):
    def first(self) -> Solution:
        """The solution with one cluster."""

    def grown(self, solution: Solution, k: int) -> Solution:
        """A solution with k clusters, more than `solution` has, and of no greater cost."""

    def shrunk(self, solution: Solution, k: int) -> Solution:
        """A solution with k clusters, fewer than `solution` has."""


class SolutionPath:
    """Going up splits clusters and going down merges them, so a round trip moves a misplaced centre."""

    def __init__(self, steps: Steps) -> None:
        self.steps = steps
        self.solutions = [steps.first()]
        self._tried: set[tuple[int, int]] = (
            set()
        )  # steps from one solution to the next that have nothing to add

    @property
    def ks(self) -> np.ndarray:
        return np.array([solution.k for solution in self.solutions])

    @property
    def costs(self) -> np.ndarray:
        return np.array([solution.cost for solution in self.solutions])

    def solution(self, k: int) -> Solution:
        return next(solution for solution in self.solutions if solution.k == k)

    def grow(self, ks: Iterable[int]) -> None:
        """Add a solution for each k above the top."""
        for k in ks:
            if k > self.solutions[-1].k:
                self._tried.add((len(self.solutions) - 1, len(self.solutions)))
                self.solutions.append(self.steps.grown(self.solutions[-1], k))

    def polish(self) -> None:
        """Sweep down and up while that helps. Afterwards the costs only fall with k."""
        top = len(self.solutions) - 1
        for _ in range(_MOST_SWEEPS):
            for at in range(top, 1, -1):
                self._step(at, at - 1)
            for at in range(1, top):
                self._step(at, at + 1)

    def _step(self, source: int, target: int) -> None:
        start, old = self.solutions[source], self.solutions[target]
        if (source, target) in self._tried and (target < source or old.cost <= start.cost):
            return
        self._tried.add((source, target))
        new = (self.steps.grown if target > source else self.steps.shrunk)(start, old.k)
        if new.cost < old.cost:
            self.solutions[target] = new
            if old.cost - new.cost > _WORTH_PASSING_ON * abs(start.cost - old.cost) / abs(start.k - old.k):
                self._tried -= {(target, target - 1), (target, target + 1)}
