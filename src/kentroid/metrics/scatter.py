"""How rows scatter around their clusters' means, and the two indices that need no more than that."""

from typing import NamedTuple

import numpy as np

from kentroid.data.local import LocalData
from kentroid.kernels.distances.between import squared_between

_CELLS = 1 << 21  # of a table of distances between means, at once


class Scatter(NamedTuple):
    means: np.ndarray  # (k, d)
    weights: np.ndarray  # (k,)
    inertias: np.ndarray  # (k,) weighted squared distances to the mean
    radii: np.ndarray  # (k,) mean distance to the mean

    @property
    def between(self) -> float:
        """The inertia of the means, each with its cluster's weight."""
        offsets = self.means - self.means[0]
        offsets -= np.average(offsets, axis=0, weights=self.weights)
        return float(np.einsum("j,jf,jf->", self.weights, offsets, offsets))


def cluster_means(rows: LocalData, labels: np.ndarray, k: int) -> np.ndarray:
    """The weighted mean of each label below k. The label -1 is left out."""
    members = np.zeros(k + 1, np.int64)
    members[labels] = every = np.arange(rows.n)
    partition = rows.partition(k, once=True)
    partition.assign(rows.take(members[:k]))
    return partition.transfer(every, labels).centroids


def scatter_of(rows: LocalData, labels: np.ndarray, k: int) -> Scatter:
    means, present = cluster_means(rows, labels, k), labels.clip(0).astype(np.int32)
    squared = rows.costs(means, present)
    weights = rows.weighted(labels >= 0)
    masses, inertias, spans = (np.bincount(present, weights * x, k) for x in (1, squared, np.sqrt(squared)))
    return Scatter(means, masses, inertias, spans / np.where(masses > 0, masses, 1))


def calinski_harabasz(scatter: Scatter, n: float) -> float:
    """Variance between the clusters over variance within them (Caliński and Harabasz 1974), for n rows."""
    k, within = len(scatter.means), scatter.inertias.sum()
    return float(scatter.between / within * (n - k) / (k - 1)) if within > 0 else np.inf


def davies_bouldin(scatter: Scatter) -> float:
    """The mean, over clusters, of the largest sum of two radii over the distance between the two means.

    From Davies and Bouldin 1979. As in scikit-learn, clusters with one and the same mean are not compared.
    """
    means, radii = scatter.means, scatter.radii
    step, worst = max(1, _CELLS // max(len(means), means.size // 32)), []
    for start in range(0, len(means), step):
        distances = np.sqrt(squared_between(means[start : start + step], means))
        distances[distances == 0] = np.inf
        worst.append(((radii[start : start + step, None] + radii) / distances).max(axis=1))
    return float(np.concatenate(worst).mean())
