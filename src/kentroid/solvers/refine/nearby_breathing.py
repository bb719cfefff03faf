"""`breathing` for thousands of clusters: every step looks only at a cluster and its neighbours."""

import heapq

import numpy as np

from kentroid.solvers.base import Progress
from kentroid.solvers.hierarchy import Hierarchy
from kentroid.solvers.nearby import Clustering

_BREATHS, _FIRST_SHARE, _SHRINK = 10, 0.25, 0.8
"""At most so many. The first adds this share of k clusters, and later ones fewer, as faults become fewer."""
_PARTNERS = 4
"""The cheapest merges of each cluster that are considered."""


def breathe_nearby(
    clustering: Clustering,
    hierarchy: Hierarchy,
    worthwhile: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Clustering:
    """Cut some clusters and merge as many, for as long as that saves this share of the inertia."""
    rows, k = clustering.rows, len(clustering.centers)
    for done in range(_BREATHS):
        if k == 1 or not 0 < clustering.inertia < np.inf:
            break
        progress("refining", done, _BREATHS)
        more = k + 1 + int(k * _FIRST_SHARE * _SHRINK**done)
        tried = hierarchy.subdivide(rows, clustering.labels, clustering.stats.inertias, more, rng).clustering
        tried.settle(worthwhile, max_iter=2)
        tried = _merged(tried, k)
        tried.settle(worthwhile, max_iter=3)
        saved = 1 - tried.inertia / clustering.inertia
        clustering = tried if saved > 0 else clustering
        if saved < worthwhile:
            break
    return clustering


def merge_costs(clustering: Clustering) -> np.ndarray:
    """What joining each cluster with each of its neighbours would add to the inertia (Ward 1963)."""
    (others, squared), masses = clustering.neighbours, clustering.stats.weights
    return np.where(
        others == np.arange(len(others))[:, None], np.inf, _ward(squared, masses[:, None], masses[others])
    )


def _ward(squared: np.ndarray, mass: np.ndarray, other: np.ndarray) -> np.ndarray:
    return squared * mass * (other / (mass + other + 1e-300))


def _merged(clustering: Clustering, k: int) -> Clustering:
    """The k clusters that are left when the cheapest pair is joined, again and again."""
    means, masses = clustering.centers.copy(), clustering.stats.weights.copy()
    costs, into = merge_costs(clustering), np.arange(len(means), dtype=np.int32)
    cheapest = into[:, None], costs.argsort(axis=1, kind="stable")[:, :_PARTNERS]
    columns = costs[cheapest], into.repeat(cheapest[1].shape[1]), clustering.neighbours.indices[cheapest]
    pairs, left = sorted(zip(*(column.ravel().tolist() for column in columns), strict=True)), len(means)
    while left > k:
        _, one, other = heapq.heappop(pairs)
        while into[one] != one or into[other] != other:
            one, other = int(into[one]), int(into[other])
        if one == other:
            continue
        offset = means[other] - means[one]
        cost = float(_ward(np.square(offset).sum(), masses[one], masses[other]))
        if pairs and cost > pairs[0][0]:  # one of the two has moved or grown since
            heapq.heappush(pairs, (cost, one, other))
            continue
        masses[one] += masses[other]
        means[one] += offset * (masses[other] / (masses[one] or 1))
        into[other], left = one, left - 1
    while (into[into] != into).any():
        into = into[into]
    kept, numbers = np.unique(into, return_inverse=True)
    return Clustering(clustering.rows, numbers.astype(np.int32)[clustering.labels], means[kept])
