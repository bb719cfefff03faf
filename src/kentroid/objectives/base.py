"""The interface of an objective, with plain NumPy for all that follows from `cost` and `centroid`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kentroid.assign.base import Assigner, Rows
from kentroid.assign.few_nearest import Nearest
from kentroid.assign.table import TableAssigner, in_pieces
from kentroid.objectives.recount import Recount
from kentroid.objectives.stats import Accumulator, ClusterStats
from kentroid.support import Need, Support


class Objective:
    """A subclass gives `name`, `cost` and `centroid`. It overrides the rest to be faster, or to differ.

    The *cost* is what a solver minimises for a row. The *distance* is what users see, and a *length* is
    a distance that grows in proportion to the row's offset from its centre.
    """

    name: str
    method = "k-means"  # what a summary calls its fits
    c_term: str | None = None  # in a C header: what a `difference` adds to the cost; {f} is "f" in float
    c_distance = "least"  # and the distance of the `least` cost
    sql_term: str | None = None  # in SQL: what the difference {0} adds to the cost
    needs: tuple[Need, ...] = (Need.DENSE,)
    lacks: tuple[Need, ...] = (Need.MEANS, Need.PAIRWISE)
    unit_rows = False  # whether rows are scaled to unit length as they are read
    resolution = 0.0  # a cost up to this is only rounding
    power = 1  # the cost is the length to this power
    inertia_power = 1  # what a row adds to the reported inertia is its distance to this power,
    inertia_per_cost = 1.0  # which is its cost times this

    def cost(self, points: np.ndarray, centers: np.ndarray) -> np.ndarray:
        """The cost of points at centres, along the last axis. The other axes broadcast."""
        raise NotImplementedError

    def centroid(self, points: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """The centre of least total cost for these (n, d) points."""
        raise NotImplementedError

    @property
    def support(self) -> Support:
        return Support(f"the 'metric' parameter {self.name!r}", self.needs, self.lacks)

    def distance(self, costs: Any) -> Any:
        return costs

    def length(self, distances: Any) -> Any:
        return distances

    def lengths_to_distances(self, lengths: np.ndarray) -> np.ndarray:
        """The inverse of `length`, in place."""
        return lengths

    def radius(self, costs: Any) -> Any:
        """The length that has this cost."""
        return costs ** (1 / self.power)

    def project(self, points: np.ndarray) -> np.ndarray:
        """The nearest points that may be centres."""
        return points

    def median(self, points: np.ndarray) -> np.ndarray:
        """About the point of least total distance from these, near which their medoid lies."""
        return self.centroid(points, None)

    def update(self, stats: ClusterStats, centers: np.ndarray) -> tuple[np.ndarray, float]:
        """Lloyd's next centres, and the `relative_shift` of the move to them."""
        return stats.centroids, stats.relative_shift

    def check(self, rows: Rows, training: bool) -> None:
        """Raise ValueError for rows that cannot be measured."""
        rows.check_values()

    # Where centres are means.

    def means(self, centers: np.ndarray, mean_costs: np.ndarray) -> np.ndarray:
        """The means that were projected to these centres."""
        return centers

    def masses(self, squared_norms: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """What the weighted sums of clusters are divided by to give their centres."""
        return weights

    def mean_cost(self, variances: np.ndarray) -> np.ndarray:
        """Of rows at these mean squared distances from their means."""
        return variances

    # Passes over dense rows.

    def assigner(self, rows: Rows, k: int, once: bool) -> Assigner:
        return TableAssigner(rows, k)

    def accumulator(self, rows: Rows, k: int) -> Accumulator:
        return Recount(rows, k)

    def fill_costs(self, rows: Rows, centers: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
        for piece in in_pieces(0, rows.n, centers.shape[1]):
            out[piece] = self.cost(rows.X[piece], centers[labels[piece]])

    def length_filler(self, rows: Rows, centers: np.ndarray) -> Callable[[int, int, np.ndarray], bool]:
        """A function that writes the lengths of the rows start:stop to `out`, and says if all were finite."""

        def fill(start: int, stop: int, out: np.ndarray) -> bool:
            for piece in in_pieces(0, stop - start, centers.size):
                out[piece] = self.radius(self.cost(rows.X[start:stop][piece, None], centers[None]))
            return True

        return fill

    def fill_nearest(self, rows: Rows, centers: np.ndarray, out: Nearest) -> bool:
        """Returns whether it has filled `out`. If not, the nearest centres are picked from the lengths."""
        return False
