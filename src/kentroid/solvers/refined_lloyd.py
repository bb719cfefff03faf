"""The default solver: Lloyd's algorithm, then refinement."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kentroid.init.base import Start
from kentroid.solvers.base import Rows, Run, Solver
from kentroid.solvers.lloyd import assigned, lloyd
from kentroid.solvers.refine.refinement import refine
from kentroid.support import Need, Support


@dataclass(frozen=True)
class Lloyd(Solver[Rows]):
    name = "lloyd"
    support = Support("Lloyd's algorithm", (Need.COORDINATES,))
    restarts, is_seeded = 10, False

    def solve(
        self, rows: Rows, k: int, start: Start, rng: np.random.Generator, refining: np.random.Generator | None
    ) -> Run:
        converge = partial(lloyd, rows, max_iter=self.max_iter, tol=self.tol, progress=self.progress)
        run = converge(start(rows, k, rng))
        return refine(rows, run, converge, refining, self.effort, self.progress) if refining else run

    def reassign(self, rows: Rows, run: Run, order: np.ndarray | slice) -> Run:
        return assigned(rows, run._replace(centers=run.centers[order]))
