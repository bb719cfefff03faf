"""The k-means estimator."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from kentroid.estimators.base import Clusterer
from kentroid.objectives.euclidean import OBJECTIVE
from kentroid.solvers import ALGORITHMS, SOLVERS
from kentroid.solvers.base import Progress, Solver


@dataclass(eq=False, repr=False)
class KMeans(Clusterer):
    """Exact k-means, as a drop-in for scikit-learn's.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of clusters. "auto" chooses it as `choose_k` does.
    init : str, array of shape (n_clusters, n_features) or callable
        The start: "k-means++", "random", "first", "gaussian", "mst" or "merge", the centres themselves,
        or `init(X, n_clusters, random_state)` that returns them.
    n_init : int or "auto"
        Restarts, of which the best is kept. "auto" is 10 for "random" or a callable, otherwise 1.
    refine : bool or "auto"
        Whether to search for a better optimum than the start leads to. "auto" does so for "k-means++".
    max_iter : int
        The most iterations of one run of Lloyd's algorithm.
    tol : float
        A run stops when no label changes, or when each centre's squared shift is at most `tol` times its
        own cluster's mean squared radius.
    metric : "euclidean", "cosine" or "manhattan"
        "manhattan" is k-medians: a centre is the median of each column.
    trim : float or "auto"
        The share of rows, the farthest, that do not pull the centres and get the label -1. "auto"
        estimates the share of clutter, which may be none.
    size_min, size_max : float, array of shape (n_clusters,) or None
        Limits on a cluster's summed `sample_weight`, which without weights is its number of rows.
    balanced : bool
        Whether all clusters are of one size: to within a row, or with weights as nearly as whole rows allow.
    max_samples : int or None
        Train on at most this many rows, then label all.
    n_jobs : int or None
        Threads. None means every CPU, or the limit of OMP_NUM_THREADS. The result does not depend on it.
    random_state : int, RandomState, Generator or None
    verbose : int
        Show a progress bar on standard error.
    algorithm : "auto" or "approximate"
        "approximate" is for hundreds of clusters or more: it finds slightly worse centres in a fraction of
        the time, and labels are still exact. scikit-learn's "lloyd" and "elkan" mean "auto".
    copy_x
        Accepted so that scikit-learn's programs run. The input is never modified.

    Attributes
    ----------
    cluster_centers_ : float64 array of shape (n_clusters_, n_features_in_)
        The heaviest cluster comes first, unless `init` gave the centres or each has its own size limits.
    labels_ : int32 array of shape (n_samples,)
    inertia_ : float
        The weighted sum of squared distances, or under another metric of distances, over all untrimmed rows.
    trim_threshold_ : float
        Rows farther than this from every centre get the label -1. Infinite without `trim`.
    prices_ : float64 array of shape (n_clusters_,) or None
        Where size limits moved the borders: a row goes to the centre of least squared distance plus price.
    choice_ : Choice or None
        With n_clusters="auto", the scores behind `n_clusters_` and how sure it is.
    cluster_sizes_, cluster_inertia_ : arrays of shape (n_clusters_,)
    n_clusters_, n_iter_, converged_, n_features_in_, feature_names_in_
    """

    n_clusters: int | str = 8
    _: KW_ONLY
    init: Any = "k-means++"
    n_init: int | str = "auto"
    refine: bool | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    metric: str = "euclidean"
    trim: float | str = 0.0
    size_min: Any = None
    size_max: Any = None
    balanced: bool = False
    max_samples: int | None = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0
    algorithm: str = "auto"
    copy_x: bool = True

    def _solver(self, progress: Progress) -> Solver:
        return SOLVERS[ALGORITHMS[self.algorithm]](self.max_iter, self.tol, progress)

    def to_sklearn(self) -> Any:
        """A fitted `sklearn.cluster.KMeans` with these centres, for tools that take only that class.

        As is its way, it takes float32 rows if this model was fitted on such, and float64 rows otherwise.
        """
        from sklearn import cluster

        model = self._model()
        is_plain = model.trim_threshold == np.inf and model.prices is None and not model.preparation
        if model.objective is not OBJECTIVE or not is_plain:
            raise ValueError(
                "scikit-learn's KMeans has no other metric than 'euclidean', no trim, no size limits and no "
                "column preparation, so it would label rows differently from this model."
            )
        centers: np.ndarray = model.centers.astype(self._fitted_dtype)
        theirs = cluster.KMeans(len(centers), init=centers, n_init=1, max_iter=1)
        with warnings.catch_warnings(action="ignore"):  # of equal centres
            theirs.fit(centers)  # which sets its private attributes, whatever they are in this version
        theirs.set_params(max_iter=self.max_iter, tol=self.tol).cluster_centers_ = centers.copy()
        del theirs.labels_
        shared = ("labels_", "inertia_", "n_iter_", "feature_names_in_")
        vars(theirs).update({name: value for name, value in self.__getstate__().items() if name in shared})
        return theirs
