"""The mini-batch k-means estimator."""

from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, Self

from kentroid.data.sources import as_data
from kentroid.estimators.base import Clusterer, prepared_rows
from kentroid.estimators.conventions import options_from
from kentroid.fit import partial_fit
from kentroid.fitting.restarts import Fit
from kentroid.solvers.base import Progress, Solver, silent
from kentroid.solvers.minibatch import MiniBatch


@dataclass(eq=False, repr=False)
class MiniBatchKMeans(Clusterer):
    """K-means on random batches of rows, or on a stream of them, as a drop-in for scikit-learn's.

    The centres are approximate. Labels are exact, as for `KMeans`.

    Parameters
    ----------
    n_clusters : int
    init : str, array of shape (n_clusters, n_features) or callable
        As for `KMeans`. Unless it gives the centres, a short fit on `init_size` rows follows.
    max_iter : int
        The most passes over the rows.
    batch_size : int
    verbose : int
        Show a progress bar on standard error.
    compute_labels : bool
        Whether to label the rows. `fit` then ends with a step or two of Lloyd's algorithm on all of
        them; otherwise it estimates its statistics from a sample.
    random_state : int, RandomState, Generator or None
    tol : float
        If above 0, stop when a batch shifts no centre by more than `tol` times its own cluster's mean
        squared radius.
    max_no_improvement : int or None
        Stop when the smoothed inertia has not fallen for so many batches.
    init_size : int or None
        Rows to start from. None, or fewer than `n_clusters`, means 3 batches and at least 16 rows a cluster.
    n_init : int or "auto"
        Starts, of which the best goes on. "auto" is 3 for "random" or a callable, otherwise 1.
    reassignment_ratio : float
        A centre that has won less than this share of the heaviest one's weight is moved to where it is of
        more use, unless its rows lie far from all other centres.
    metric : "euclidean" or "cosine"
    n_jobs : int or None
        Threads. None means every CPU, or the limit of OMP_NUM_THREADS. The result does not depend on it.

    Attributes
    ----------
    n_steps_ : int
        Batches taken in.

    The others are those of `KMeans`. After `partial_fit`, `labels_` and `inertia_` describe the last batch,
    while `cluster_sizes_` and `cluster_inertia_` add up all batches, each as it arrived.
    """

    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "k-means++"
    max_iter: int = 100
    batch_size: int = 1024
    verbose: int = 0
    compute_labels: bool = True
    random_state: Any = None
    tol: float = 0.0
    max_no_improvement: int | None = 10
    init_size: int | None = None
    n_init: int | str = "auto"
    reassignment_ratio: float = 0.01
    metric: str = "euclidean"
    n_jobs: int | None = None

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Move the centres by one batch. It goes on from `fit` or `load`, and never renumbers them."""
        self._check(vars(self))
        if self._follows and not hasattr(self, "model_"):
            return self.fit(X, sample_weight=sample_weight)
        model, empty = self._whole_model() if hasattr(self, "model_") else None, None
        if model is None:
            rows = as_data(
                X := self._validated(X, True), sample_weight, metric=self.metric, n_jobs=self.n_jobs
            )
        else:
            rows, empty = prepared_rows(model, self._new_rows(X), sample_weight, self.n_jobs)
        options, steps = options_from(vars(self), X, self._solver(silent)), getattr(self, "n_steps_", 0) + 1
        (updated, labels, *_), inertia = partial_fit(
            rows, model, replace(options, seed=(options.seed or 0) + steps)
        )
        if model is not None:
            kept = ("n_iter", "preparation", "names", "cluster_ids", "next_id")
            updated = replace(updated, **{name: getattr(model, name) for name in kept})
        self._adopt(Fit(updated, labels, n_steps=steps))
        if self.compute_labels:
            self.inertia_ = inertia
            if empty is not None:
                self.labels_[empty] = -1
        return self

    def _solver(self, progress: Progress) -> Solver:
        own = {
            field.name: getattr(self, field.name) for field in fields(MiniBatch) if hasattr(self, field.name)
        }
        return MiniBatch(**own, progress=progress)

    def _adopt(self, result: Fit) -> None:
        super()._adopt(result)
        self.n_steps_ = result.n_steps
