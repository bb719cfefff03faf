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


class Solver(Protocol):
    def first(self) -> Solution:
        """The solution with one cluster."""

    def grown(self, rung: Solution, k: int) -> Solution:
        """A solution with k clusters, more than `rung` has, and of no greater cost."""

    def shrunk(self, rung: Solution, k: int) -> Solution:
        """A solution with k clusters, fewer than `rung` has."""


class SolutionPath:
    """Going up splits clusters and going down merges them, so a round trip moves a misplaced centre."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self.rungs = [solver.first()]
        self._tried: set[tuple[int, int]] = set()  # steps from one rung to the next that have nothing to add

    @property
    def ks(self) -> np.ndarray:
        return np.array([rung.k for rung in self.rungs])

    @property
    def costs(self) -> np.ndarray:
        return np.array([rung.cost for rung in self.rungs])

    def rung(self, k: int) -> Solution:
        return next(rung for rung in self.rungs if rung.k == k)

    def climb(self, ks: Iterable[int]) -> None:
        """Add a rung for each k above the top."""
        for k in ks:
            if k > self.rungs[-1].k:
                self._tried.add((len(self.rungs) - 1, len(self.rungs)))
                self.rungs.append(self.solver.grown(self.rungs[-1], k))

    def polish(self) -> None:
        """Sweep down and up while that helps. Afterwards the costs only fall with k."""
        top = len(self.rungs) - 1
        for _ in range(_MOST_SWEEPS):
            for at in range(top, 1, -1):
                self._step(at, at - 1)
            for at in range(1, top):
                self._step(at, at + 1)

    def _step(self, source: int, target: int) -> None:
        start, old = self.rungs[source], self.rungs[target]
        if (source, target) in self._tried and (target < source or old.cost <= start.cost):
            return
        self._tried.add((source, target))
        new = (self.solver.grown if target > source else self.solver.shrunk)(start, old.k)
        if new.cost < old.cost:
            self.rungs[target] = new
            if old.cost - new.cost > _WORTH_PASSING_ON * abs(start.cost - old.cost) / abs(start.k - old.k):
                self._tried -= {(target, target - 1), (target, target + 1)}
