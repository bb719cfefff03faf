"""K-medians (Bradley, Mangasarian and Street 1997): the cost is the sum of absolute differences."""

from collections.abc import Callable

import numpy as np

from kentroid.assign.base import Assigner, Rows
from kentroid.kernels.distances import manhattan
from kentroid.objectives.base import Objective
from kentroid.support import Need


class Manhattan(Objective):
    name, lacks = "manhattan", (Need.MEANS,)
    method, c_term, sql_term = "k-medians", "fabs{f}(difference)", "ABS({0})"

    def cost(self, points: np.ndarray, centers: np.ndarray) -> np.ndarray:
        return np.abs(points - centers).sum(axis=-1)

    def centroid(self, points: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Each column's median. Where two values share the middle, it lies half way between them."""
        columns, half = points.T.copy(), len(points) // 2
        if weights is None:
            columns.partition(half)  # np.median selects several ranks, and is many times slower
            upper = columns[:, half].astype(np.float64)
            return upper if len(points) % 2 else (upper + columns[:, :half].max(axis=1)) / 2
        order = columns.argsort()
        below = weights[order].cumsum(axis=1)
        below -= below[:, -1:] / 2
        every, rounding = np.arange(len(order)), np.finfo(float).eps * len(points) * below[:, -1:]
        lower, upper = (order[every, (below > edge).argmax(axis=1)] for edge in (-rounding, rounding))
        return (columns[every, lower].astype(np.float64) + columns[every, upper]) / 2

    def assigner(self, rows: Rows, k: int, once: bool) -> Assigner:
        return _ManhattanAssigner(rows.view, rows.threads, k)

    def fill_costs(self, rows: Rows, centers: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
        def measure(start: int, stop: int) -> None:
            manhattan.measure(rows.view.block(start, stop), centers, labels[start:stop], out[start:stop])

        rows.threads.for_blocks(measure, rows.n, rows.n * (rows.d + 8))

    def length_filler(self, rows: Rows, centers: np.ndarray) -> Callable[[int, int, np.ndarray], bool]:
        return lambda start, stop, out: manhattan.tabulate(rows.view.block(start, stop), centers, out)


class _ManhattanAssigner(Assigner):
    """One bound for each row (Hamerly 2010), which the triangle inequality allows under any metric."""

    previous: np.ndarray | None = None

    def assign(self, centers: np.ndarray) -> int:
        view, labels = self.data, self.labels
        if self.previous is None:
            self.previous, self.gaps = centers, np.zeros(view.n)
        shifts, self.previous = OBJECTIVE.cost(centers, self.previous), centers
        losses = shifts + shifts.max()  # a row's own centre may have moved away, and any other towards it

        def label(start: int, stop: int) -> int:
            block = view.block(start, stop)
            return manhattan.assign_rows(block, centers, losses, labels[start:stop], self.gaps[start:stop])

        return max(self.threads.for_blocks(label, view.n, view.n * self.k * (4 + view.d / 4)))


OBJECTIVE = Manhattan()
