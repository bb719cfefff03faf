"""The k-medoids estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from kentroid.estimators.base import Clusterer
from kentroid.fitting.restarts import Fit
from kentroid.objectives import OBJECTIVES
from kentroid.solvers import SOLVERS
from kentroid.solvers.base import Progress, Solver
from kentroid.support import Need


@dataclass(eq=False, repr=False)
class KMedoids(Clusterer):
    """Clusters whose centres are rows of the data, with no n x n matrix.

    Up to 20,000 rows, and for any precomputed matrix, every row is tried as a medoid. Above that, "swap"
    searches a sample of about that size, and both methods try each cluster's most central rows. Labels and
    `inertia_` are exact over all rows at any size.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of clusters. "auto" chooses it as `choose_k` does.
    init : str, array or callable
        The start: "k-means++", "random", "first", "gaussian", "mst" or "merge", n_clusters row numbers,
        centres of shape (n_clusters, n_features), or `init(X, n_clusters, random_state)` that gives centres.
    method : "swap" or "alternate"
        "swap" (FasterPAM) exchanges medoids with other rows until no exchange lowers the cost. Above 3,072
        rows it screens the exchanges on samples. "alternate" is Lloyd's loop with each cluster's medoid as
        its centre: quicker, and usually costlier.
    metric : "euclidean", "manhattan", "cosine" or "precomputed"
        With "precomputed", `fit` takes the square matrix of distances, and the other methods take the
        distances from new rows to the rows that were fitted.
    max_iter : int
        The most iterations, or for "swap" the most passes over the rows.
    n_jobs : int or None
        Threads. None means every CPU, or the limit of OMP_NUM_THREADS. The result does not depend on it.
    random_state : int, RandomState, Generator or None

    Attributes
    ----------
    medoid_indices_ : int64 array of shape (n_clusters_,)
        The heaviest cluster comes first, unless `init` was an array.
    cluster_centers_ : float64 array of shape (n_clusters_, n_features_in_)
        `X[medoid_indices_]`.
    labels_ : int32 array of shape (n_samples,)
    inertia_ : float
        The weighted sum of the distances, not of their squares, from rows to their medoids.
    choice_ : Choice or None
        With n_clusters="auto", the scores behind `n_clusters_` and how sure it is.
    cluster_sizes_, cluster_inertia_ : arrays of shape (n_clusters_,)
    n_clusters_, n_iter_, converged_, n_features_in_, feature_names_in_
    """

    n_clusters: int | str = 8
    _: KW_ONLY
    init: Any = "k-means++"
    method: str = "swap"
    metric: str = "euclidean"
    max_iter: int = 300
    n_jobs: int | None = None
    random_state: Any = None

    def _solver(self, progress: Progress) -> Solver:
        return SOLVERS[self.method](self.max_iter, progress=progress)

    def _adopt(self, result: Fit) -> None:
        super()._adopt(result)
        self.medoid_indices_ = result.model.medoid_indices

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        takes_distances = self.metric in OBJECTIVES and Need.COORDINATES in OBJECTIVES[self.metric].lacks
        tags.input_tags.pairwise = tags.input_tags.positive_only = takes_distances
        tags.input_tags.sparse = False
        return tags
