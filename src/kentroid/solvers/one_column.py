"""The exact optimum for one column. See `kernels.solvers.one_column`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from kentroid.data.base import Data
from kentroid.init.base import Start
from kentroid.kernels.solvers import one_column
from kentroid.kernels.solvers.penalised_cuts import make_line
from kentroid.solvers.base import Run
from kentroid.solvers.lloyd import assigned
from kentroid.solvers.refined_lloyd import Lloyd

_QUICK_ROWS = 1 << 17  # up to here even a search of 100 trials takes under half a second, so Ctrl-C can wait


@dataclass(frozen=True)
class OneColumn(Lloyd[Data]):
    """It ignores the start. It gives what refinement aims at, so it stands in for a refined `Lloyd`."""

    is_optimal = True

    def solve(
        self,
        rows: Data,
        k: int,
        start: Start,
        rng: np.random.Generator,
        refining: np.random.Generator | None,
    ) -> Run:
        local = rows.in_memory()
        values, centers = local.take(np.arange(local.n)).reshape(1, -1), np.empty((k, 1))
        weights = np.empty((1, 0)) if local.weights is None else local.weights[None]
        interruptible(lambda stop: fill_centers(values, weights, centers.reshape(1, k), stop), rows.n)
        return assigned(rows, Run.at(centers, n_iter=1, converged=True))


def fill_centers(values: np.ndarray, weights: np.ndarray, centers: np.ndarray, stop: np.ndarray) -> None:
    """The rising centres for each line of float64 `values`. `weights` with no columns mean ones."""
    if weights.size:
        order = values.argsort()
        values, weights = np.take_along_axis(values, order, 1), np.take_along_axis(weights, order, 1)
    else:
        values = np.sort(values)
    n = values.shape[1]
    line = make_line(n, stop)
    coarse = line._replace(values=np.empty(n + 1), weights=np.empty(n + 1))  # the two take turns in one space
    one_column.optimal_centers(values, weights, line, coarse, np.empty((3, n + 1), np.int64), centers)


def interruptible(work: Callable[[np.ndarray], object], n: int) -> None:
    """Call `work(stop)` for problems of n values. Ctrl-C sets `stop[0]`, and waits for no long sort."""
    stop = np.zeros(1, np.uint8)
    if n <= _QUICK_ROWS:
        work(stop)
        return
    pool = ThreadPoolExecutor(1)
    try:
        pool.submit(work, stop).result()
    finally:
        stop[0] = 1
        pool.shutdown(wait=False)
