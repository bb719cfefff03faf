"""The default solver: Lloyd's algorithm, then refinement."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from kentroid.data.base import Data
from kentroid.init.base import Start
from kentroid.init.plus_plus import plus_plus
from kentroid.solvers import SOLVERS
from kentroid.solvers.base import Rows, Run, silent
from kentroid.solvers.lloyd import CentroidSolver, lloyd
from kentroid.solvers.refine.extrapolation import extrapolate
from kentroid.solvers.refine.refinement import refine
from kentroid.support import Need, Support

_MANY_CENTERS, _SEEDING_WORK = 256, 2e7
"""The k and the k^2 (d + 6) from which the hierarchy is faster than k-means++, at about the same inertia."""


@dataclass(frozen=True)
class Lloyd(CentroidSolver[Rows]):
    name = "lloyd"
    support = Support("Lloyd's algorithm", (Need.COORDINATES,))
    restarts, is_seeded = 10, False

    def solve(
        self, rows: Rows, k: int, start: Start, rng: np.random.Generator, refining: np.random.Generator | None
    ) -> Run:
        converge = partial(lloyd, rows, max_iter=self.max_iter, tol=self.tol, progress=self.progress)
        if refining and start.draw is plus_plus and _suits_hierarchy(rows, k):
            return self._from_hierarchy(rows, k, start, converge, refining)
        run = converge(start(rows, k, rng))
        return refine(rows, run, converge, refining, self.effort, self.progress) if refining else run

    def _from_hierarchy(
        self, rows: Rows, k: int, start: Start, converge: Callable[..., Run], rng: np.random.Generator
    ) -> Run:
        """The approximate solver stands in for k-means++ and the search, whose time grows with k squared."""
        solver, partition = SOLVERS["approximate"](progress=self.progress), rows.partition(k)
        centers = solver.solve(solver.training_rows(rows, k, start, rng), k, start, rng, rng).centers
        return converge(extrapolate(rows, centers, partition, self.effort, silent), partition=partition)


def _suits_hierarchy(rows: Data, k: int) -> bool:
    has_dense_means = rows.supports(Need.DENSE) and rows.supports(Need.MEANS)
    is_large = k >= _MANY_CENTERS and k * k * (rows.d + 6) >= _SEEDING_WORK
    return is_large and has_dense_means and not rows.constraint.trim
