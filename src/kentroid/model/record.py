"""What a fit learns."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from kentroid.data.dense import DenseData
from kentroid.model.preparation import Preparation
from kentroid.objectives import OBJECTIVES
from kentroid.objectives.base import Objective
from kentroid.support import Need

OUTLIER_SCORE_LIMIT = 3.0
"""A row more than this many spreads from its centre is flagged as an outlier."""
_MOST_STRAY_ROWS = 4
_STRAY_SHARE = 0.1  # of the cluster that an average row is in
_LONGEST_NAME = 200  # far more than fits a table's cell


def is_name(name: object) -> bool:
    """Control characters could drive a terminal, and no file format holds a lone surrogate."""
    is_short = isinstance(name, str) and len(name) <= _LONGEST_NAME
    return is_short and not any(unicodedata.category(letter) in ("Cc", "Cs") for letter in str(name))


def are_strays(sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    usual = np.average(weights, weights=weights / weights.max())
    return (sizes <= _MOST_STRAY_ROWS) & (weights > 0) & (weights <= _STRAY_SHARE * usual)


@dataclass(frozen=True, eq=False)
class Model:
    """Centres and the statistics of their clusters, in prepared units.

    A row adds its squared distance to the inertia for Euclidean means, and its distance otherwise.
    A cluster of any shape is a group of *subclusters*. A row is then measured against the nearest of their
    centres, and `centers` only describe the clusters. All statistics stay those of the k clusters.
    """

    centers: np.ndarray  # (k, d) float64
    sizes: np.ndarray  # (k,) int64: untrimmed rows of positive weight
    weights: np.ndarray  # (k,) their summed weight
    inertias: np.ndarray  # (k,) their share of the inertia
    metric: str = "euclidean"  # the name of the objective
    kind: str = "centroid"  # or "medoid"
    n_iter: int = 0
    converged: bool = True
    trim_threshold: float = np.inf  # a distance: rows beyond it get the label -1
    medoid_indices: np.ndarray | None = None
    preparation: Preparation | None = None
    prices: np.ndarray | None = None  # (k,) >= 0: a row goes to the centre of least cost plus price
    subcluster_centers: np.ndarray | None = None  # (m, d) float64, cluster after cluster
    subcluster_labels: np.ndarray | None = None  # (m,) int32: the cluster of each, rising from 0 to k - 1
    cluster_ids: np.ndarray | None = None  # (k,) int64: lasting numbers, where it follows an earlier model
    next_id: int = 0  # above the numbers of all clusters that the earlier models had
    names: tuple[str, ...] = ()  # none, or one for each cluster, which may be empty

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickles of release 0.1 do not state their kind."""
        vars(self).update({"kind": "centroid" if state["medoid_indices"] is None else "medoid"} | state)

    @property
    def objective(self) -> Objective:
        return OBJECTIVES[self.metric]

    @property
    def k(self) -> int:
        return len(self.sizes)

    @property
    def ids(self) -> np.ndarray:
        """The number by which users know each cluster."""
        return np.arange(self.k) if self.cluster_ids is None else self.cluster_ids

    def ids_of(self, labels: np.ndarray) -> np.ndarray:
        return labels if self.cluster_ids is None else np.append(self.cluster_ids, -1)[labels]

    @property
    def names_by_id(self) -> dict[int, str]:
        """Of the clusters that have one."""
        return {number: name for number, name in zip(self.ids.tolist(), self.names, strict=False) if name}

    def title(self, cluster: int) -> str:
        return f"{self.ids[cluster]} {self.names[cluster] if self.names else ''}".rstrip()

    def named(self, names: Mapping[int, str]) -> "Model":
        """With these names, by the clusters' `ids`. An empty one takes a name away."""
        every = dict(zip(self.ids.tolist(), self.names or [""] * self.k, strict=True))
        for number, name in names.items():
            if number not in every:
                raise ValueError(
                    f"There is no cluster {number}. The model has {str(list(every))[1:-1]:.200}."
                )
            if not is_name(name):
                raise ValueError(
                    f"A name is one line of at most {_LONGEST_NAME} characters. Got {name!r:.60}."
                )
            every[number] = name
        return replace(self, names=tuple(every.values()) if any(every.values()) else ())

    @property
    def inertia(self) -> float:
        return float(self.inertias.sum())

    @property
    def power(self) -> int:
        """A row adds its distance to this power to the inertia."""
        return self.objective.inertia_power if self.kind == "centroid" else 1

    def measured_centers(self) -> np.ndarray:
        """The centres that rows are measured against, as the objective takes them."""
        if self.subcluster_centers is not None:
            return self.subcluster_centers
        if self.medoid_indices is None:
            return self.centers
        if Need.COORDINATES in self.objective.lacks:
            return self.medoid_indices[:, None].astype(np.float64)
        return DenseData(self.centers, objective=self.objective).matrix()

    def clusters_of(self, centers: np.ndarray) -> np.ndarray:
        """The cluster of each of these indices into `measured_centers`."""
        return centers if self.subcluster_labels is None else self.subcluster_labels[centers]

    @cached_property
    def spreads(self) -> np.ndarray:
        """Each cluster's typical distance: the root mean square for Euclidean means, else the mean.

        A cluster of identical rows has no spread of its own and takes that of all clusters pooled.
        """
        pooled = np.full(self.k, self.inertia / self.weights.sum())
        return np.divide(self.inertias, self.weights, out=pooled, where=self.inertias > 0) ** (1 / self.power)

    @property
    def radii(self) -> np.ndarray:
        """The spreads as lengths, so that one limit suits every metric."""
        return self.objective.length(self.spreads)

    def outlier_scores(self, nearest: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Distances to the `nearest` clusters, in units of their spreads."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(distances > 0, self.objective.length(distances) / self.radii[nearest], 0.0)

    @cached_property
    def strays(self) -> np.ndarray:
        """For each cluster, whether it is only a few rows so far from all others that they drew a centre."""
        return are_strays(self.sizes, self.weights)

    def flag_outliers(self, nearest: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Whether each row is trimmed, far from its centre, or in a cluster of strays."""
        is_far = self.outlier_scores(nearest, distances) > OUTLIER_SCORE_LIMIT
        return is_far | (distances > self.trim_threshold) | self.strays[nearest]

    def trim_labels(self, nearest: np.ndarray, distances: np.ndarray) -> np.ndarray:
        return np.where(distances > self.trim_threshold, np.int32(-1), nearest)
