"""The bisecting k-means estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from kentroid.data.base import Data
from kentroid.estimators.base import Clusterer
from kentroid.fitting.parameters import check_parameters, either, named, whole
from kentroid.init.base import Start, checked_centers
from kentroid.solvers.base import Progress, Solver
from kentroid.solvers.bisecting import STRATEGIES, Bisecting

_RULES = {
    "n_clusters": whole(1),
    "init": either(named(["random", "k-means++"]), (callable, "a callable")),
    "n_init": whole(1),
    "algorithm": named(["lloyd", "elkan"]),
    "bisecting_strategy": named(STRATEGIES),
}


@dataclass(eq=False, repr=False)
class BisectingKMeans(Clusterer):
    """Cuts one cluster in two until there are k, as a drop-in for scikit-learn's.

    The centres are the means of the last clusters. `labels_` and `predict` give each row its nearest centre,
    where scikit-learn follows the cuts, so a row near an early cut can get another label, and the inertia is
    lower.

    Parameters
    ----------
    n_clusters : int
    init : "random", "k-means++" or callable
        The start of each cut. A callable is given the cluster's rows: `init(X, 2, random_state)`.
    n_init : int
        Tries of each cut, of which the best is kept.
    max_iter, tol
        When a try stops.
    bisecting_strategy : "biggest_inertia" or "largest_cluster"
        Which cluster is cut next. The largest is that of the most weight.
    metric : "euclidean" or "cosine"
    n_jobs, random_state, verbose, copy_x
        As in `KMeans`, whose attributes it also has.
    algorithm : "lloyd" or "elkan"
        Accepted so that scikit-learn's programs run.
    """

    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "random"
    n_init: int = 1
    random_state: Any = None
    max_iter: int = 300
    verbose: int = 0
    tol: float = 1e-4
    copy_x: bool = True
    algorithm: str = "lloyd"
    bisecting_strategy: str = "biggest_inertia"
    metric: str = "euclidean"
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X, which is never modified. `y` is ignored."""
        check_parameters(vars(self), _RULES)
        return self._fit_with(X, sample_weight, n_init=1)  # each cut is tried again, not the whole fit

    def _solver(self, progress: Progress) -> Solver:
        def draw(rows: Data, k: int, rng: np.random.Generator) -> np.ndarray:
            state = np.random.RandomState(rng.integers(1 << 32))
            return checked_centers(self.init(rows.in_memory().X, k, random_state=state), k, rows.d)

        init = Start(draw, reads_rows=False) if callable(self.init) else self.init
        return Bisecting(
            self.max_iter, self.tol, progress, strategy=self.bisecting_strategy, tries=self.n_init, init=init
        )
