"""The estimator for clusters of any shape."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from kentroid.estimators.base import Clusterer
from kentroid.fitting.restarts import Fit
from kentroid.solvers.base import Progress, Solver
from kentroid.solvers.linked.solver import Linked


@dataclass(eq=False, repr=False)
class LinkedKMeans(Clusterer):
    """Clusters of any shape: k-means finds many small subclusters, and those that touch are linked.

    A row belongs to the cluster of its nearest subcluster, and its distance is to that subcluster's centre.
    The links are learnt from at most 20,000 rows, and then all rows are labelled.

    Parameters
    ----------
    n_clusters : int, range or "auto"
        "auto" finds as many clusters as lie apart, which may be 1.
    n_centers : int or "auto"
        The number of subclusters, at most 2,000. More follow finer shapes, and fewer make a smaller model.
        "auto" is 6 times the root of the sampled rows. Where plain k-means divides the rows as well, as
        for round clusters that overlap, the model has one centre for each cluster.
    trim : float or "auto"
        The share of rows that are clutter. They link nothing and get the label -1. "auto" estimates it.
    metric : "euclidean" or "cosine"
    n_jobs, random_state, verbose
        As in `KMeans`.

    Attributes
    ----------
    subcluster_centers_ : float64 array of shape (n_subclusters, n_features_in_)
    subcluster_labels_ : int32 array of shape (n_subclusters,)
        The cluster of each subcluster.
    cluster_centers_ : float64 array of shape (n_clusters_, n_features_in_)
        The clusters' means, the heaviest first. They describe the clusters, and have no part in `predict`.
    labels_, inertia_, trim_threshold_, choice_, cluster_sizes_, cluster_inertia_, n_clusters_
        As in `KMeans`.
    """

    n_clusters: int | range | str = "auto"
    _: KW_ONLY
    n_centers: int | str = "auto"
    trim: float | str = 0.0
    metric: str = "euclidean"
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    def _solver(self, progress: Progress) -> Solver:
        return Linked(progress=progress, n_centers=self.n_centers)

    def _adopt(self, result: Fit) -> None:
        super()._adopt(result)
        model, centers = result.model, result.model.measured_centers()
        self.subcluster_centers_ = model.preparation.restore(centers) if model.preparation else centers
        self.subcluster_labels_ = model.subcluster_labels
