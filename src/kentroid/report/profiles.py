"""What sets each cluster apart: its means beside those of all rows, and its share of each category."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kentroid.metrics.strata import members_by_cluster
from kentroid.model.transforms import Angle, Category, Place
from kentroid.report.numbers import figure, percent
from kentroid.report.style import shorten

if TYPE_CHECKING:
    from kentroid.model.preparation import Preparation

NOTABLE_DEVIATION = 0.5
"""A mean stands out when it lies this many standard deviations from the mean of all rows."""

_MAX_CATEGORIES = 8  # that fit across a page


class Trait(NamedTuple):
    direction: str  # "high", "low" or, for an angle, "around"
    name: str
    value: str


@dataclass(frozen=True, eq=False)
class Profile:
    names: tuple[str, ...]
    means: np.ndarray  # (k, c) in the user's units
    overall: np.ndarray  # (c,)
    deviations: np.ndarray  # (k, c) standard deviations from `overall`
    angle: np.ndarray  # (c,) bool: these deviations have a size but no direction

    def mean_text(self, cluster: int | None, column: int) -> str:
        """A cluster's mean, or that of all rows, with enough digits to tell the clusters apart."""
        value = self.overall[column] if cluster is None else self.means[cluster, column]
        return figure(value, np.abs(self.means[:, column] - self.overall[column]).max())

    def traits(self, cluster: int, count: int = 3) -> list[Trait]:
        """The columns in which `cluster` stands out most."""
        deviations = self.deviations[cluster]
        return [
            Trait(
                "around" if self.angle[j] else "high" if deviations[j] > 0 else "low",
                self.names[j],
                self.mean_text(cluster, j),
            )
            for j in np.argsort(-np.abs(deviations), kind="stable")[:count]
            if abs(deviations[j]) >= NOTABLE_DEVIATION
        ]

    def separating_columns(self, count: int) -> np.ndarray:
        """The columns that differ most between clusters, strongest first."""
        return np.argsort(-np.square(self.deviations).sum(axis=0), kind="stable")[:count]


def cluster_means(points: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """(k, d) means. A cluster with no rows gets the mean of all clustered rows."""
    points, labels = points[labels >= 0], labels[labels >= 0]
    origin = points.mean(axis=0, dtype=np.float64)
    sums = np.zeros((k, points.shape[1]))
    np.add.at(sums, labels, points - origin)
    return origin + sums / np.bincount(labels, minlength=k).clip(1)[:, None]


def profile_clusters(
    points: np.ndarray,
    labels: np.ndarray,
    means: np.ndarray,
    names: Sequence[str],
    *,
    weights: np.ndarray | None = None,
    preparation: Preparation | None = None,
) -> Profile:
    """Compare the clusters' `means` with all clustered `points`; both are in prepared units."""
    kept = labels >= 0
    weights = np.ones(kept.sum()) if weights is None else weights[kept]
    overall = np.average(means, axis=0, weights=np.bincount(labels[kept], weights, len(means)))
    variances = np.average(np.square(points[kept] - overall), axis=0, weights=weights)
    gaps, angle = means - overall, np.zeros(len(names), dtype=bool)
    constant = np.ptp(points[kept], axis=0) == 0
    gaps[:, constant] = 0
    if preparation is not None:
        angle = preparation.is_of(Angle, Category, Place)
        by_feature, spread = gaps, variances
        gaps, variances = np.empty((len(means), len(names))), np.empty(len(names))
        for _, raw, features in preparation.parts:
            is_joint = angle[raw[0]]
            gaps[:, raw] = (
                np.linalg.norm(by_feature[:, features], axis=1)[:, None]
                if is_joint
                else by_feature[:, features]
            )
            variances[raw] = spread[features].sum() if is_joint else spread[features]
        means, overall = preparation.restore(means), preparation.restore(overall[None])[0]
    deviations = np.divide(gaps, np.sqrt(variances), out=np.zeros_like(gaps), where=variances > 0)
    return Profile(tuple(names), means, overall, deviations, angle)


@dataclass(frozen=True, eq=False)
class Split:
    """How the values of one text column fall across the clusters."""

    name: str
    values: tuple[str, ...]
    counts: np.ndarray  # (k, len(values))
    commonest: tuple[str, ...] = ()  # each cluster's leading value and its share, where some were pooled

    @property
    def shares(self) -> np.ndarray:
        """Each value's share of each cluster."""
        return self.counts / self.counts.sum(axis=1, keepdims=True).clip(1)


def split_categories(
    name: str, codes: np.ndarray, values: Sequence[str], labels: np.ndarray, k: int, named: int | None = None
) -> Split:
    """Count `codes`, which index `values` (commonest first) or are -1, by cluster.

    Rare values are pooled, and only the first `named` values ever appear by name.
    """
    names = values[:named]
    shown = len(names) if len(names) <= _MAX_CATEGORIES + 1 else _MAX_CATEGORIES
    headings = (*values[:shown], f"({len(values) - shown:,} others)", "(empty)")
    columns = np.where(codes < 0, shown + 1, np.minimum(codes, shown))
    cells = (labels.astype(np.int64) * len(headings) + columns)[labels >= 0]
    counts = np.bincount(cells, minlength=k * len(headings)).reshape(k, -1)
    used = np.flatnonzero(counts.any(axis=0))
    commonest = _commonest(codes, names, labels, counts.sum(axis=1)) if shown < len(names) else ()
    return Split(name, tuple(headings[j] for j in used), counts[:, used], commonest)


def _commonest(
    codes: np.ndarray, values: Sequence[str], labels: np.ndarray, sizes: np.ndarray
) -> tuple[str, ...]:
    texts = [""] * len(sizes)
    for cluster, members in members_by_cluster(np.where(codes < 0, -1, labels)).items():
        if cluster >= 0:
            found, counts = np.unique(codes[members], return_counts=True)
            if (leader := found[counts.argmax()]) < len(values):
                texts[cluster] = f"{shorten(values[leader], 20)} ({percent(counts.max() / sizes[cluster])})"
    return tuple(texts)
