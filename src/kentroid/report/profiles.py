"""What sets each cluster apart: its means beside those of all rows, and its share of each category."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kentroid.contingency import contingency
from kentroid.metrics.strata import members_by_cluster
from kentroid.report.numbers import percent
from kentroid.report.style import shorten
from kentroid.report.variables import Variable, mean_text
from kentroid.wording import counted

NOTABLE_DEVIATION = 0.5
"""A mean stands out when it lies this many standard deviations from the mean of all rows."""

_MAX_CATEGORIES = 8  # that fit across a page


@dataclass(frozen=True, eq=False)
class Profile:
    """One variable, by cluster. It has one mean, or for a category the share of each level."""

    name: str
    kind: str
    levels: tuple[str, ...]
    means: np.ndarray  # (k, m) of the rows that have a value; NaN where none has
    overall: np.ndarray  # (m,)
    deviations: np.ndarray  # (k, m) standard deviations from `overall`; an angle's have no sign
    separation: float  # the share of its variance that lies between the clusters
    zeros: np.ndarray | None = None  # (k,) the share of rows at 0, where that is the least value

    def text(self, cluster: int | None, level: int = 0) -> str:
        """A cluster's mean, or that of all rows, with enough digits to tell the clusters apart."""
        spread = np.fmax.reduce(np.abs(self.means[:, level] - self.overall[level]))
        return mean_text(self.kind, (self.overall if cluster is None else self.means[cluster])[level], spread)


def profile_clusters(
    variables: Sequence[Variable], labels: np.ndarray, k: int, weights: np.ndarray | None = None
) -> list[Profile]:
    """The profile of each variable. Trimmed rows take no part."""
    if (labels < 0).any():
        kept = np.flatnonzero(labels >= 0)
        variables, labels = [variable.among(kept) for variable in variables], labels[kept]
        weights = None if weights is None else weights[kept]
    labels = labels.astype(np.intp)
    sizes = np.bincount(labels, weights, k)
    with np.errstate(invalid="ignore", divide="ignore"):  # a cluster may have no value
        return [_profile(variable, labels, weights, sizes) for variable in variables]


def _profile(
    variable: Variable, labels: np.ndarray, weights: np.ndarray | None, sizes: np.ndarray
) -> Profile:
    values, k, zeros = np.ascontiguousarray(variable.values), len(sizes), None
    if (gaps := np.isnan(values)).any():
        values, labels, weights = values[~gaps], labels[~gaps], None if weights is None else weights[~gaps]
        sizes = np.bincount(labels, weights, k)
    total = sizes.sum()

    def moments(feature: np.ndarray) -> tuple[np.ndarray, float]:
        weighted = feature if weights is None else feature * weights
        return np.bincount(labels, weighted, k), np.einsum("i,i", weighted, feature)

    low, high = (values.min(), values.max()) if len(values) else (np.nan, np.nan)
    if variable.kind == "category":
        sums = contingency(labels, values, weights, (k, len(variable.levels)))
        squares = sums.sum(axis=0)
    else:
        # Values from 0 to 1 have squares that neither overflow nor cancel.
        turns = np.radians(values) if variable.kind == "angle" else None
        features = [(values - low) / (high - low or 1)] if turns is None else [np.cos(turns), np.sin(turns)]
        by_cluster, of_all = zip(*map(moments, features), strict=True)
        sums, squares = np.transpose(by_cluster), np.array(of_all)
    means, overall = sums / sizes[:, None], sums.sum(axis=0) / total
    shifts, variances = np.nan_to_num(means - overall), (squares / total - overall**2).clip(0)
    between = (sizes @ np.square(shifts)).sum() / total
    separation = min(1.0, between / variances.sum()) if high > low and variances.any() else 0.0
    if variable.kind == "angle":
        shifts, variances = np.linalg.norm(shifts, axis=1, keepdims=True), variances.sum(keepdims=True)
        start = -180 if low < 0 else 0
        means, overall = (
            (np.degrees(np.arctan2(each[..., 1:], each[..., :1])) - start) % 360 + start
            for each in (means, overall)
        )
    elif variable.kind != "category":
        means, overall = low + means * (high - low), low + overall * (high - low)
        if low == 0 < high:
            zeros = moments((values == 0).astype(np.float64))[0] / sizes
    deviations = np.where((variances > 0) & (high > low), shifts / np.sqrt(variances), 0)
    return Profile(
        variable.name, variable.kind, variable.levels, means, overall, deviations, float(separation), zeros
    )


def most_separating(profiles: Sequence[Profile], count: int) -> list[int]:
    """The indices of the variables that differ most between clusters, strongest first."""
    return sorted(range(len(profiles)), key=lambda j: -profiles[j].separation)[:count]


def cluster_means(points: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """(k, d) means. A cluster with no rows gets the mean of all clustered rows."""
    points, labels = points[labels >= 0], labels[labels >= 0]
    origin = points.mean(axis=0, dtype=np.float64)
    sums = np.zeros((k, points.shape[1]))
    np.add.at(sums, labels, points - origin)
    return origin + sums / np.bincount(labels, minlength=k).clip(1)[:, None]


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
        return self.counts / np.where(self.counts.any(axis=1), self.counts.sum(axis=1), 1)[:, None]


def split_categories(
    name: str,
    codes: np.ndarray,
    values: Sequence[str],
    labels: np.ndarray,
    k: int,
    named: int | None = None,
    weights: np.ndarray | None = None,
) -> Split:
    """Count `codes`, which index `values` (commonest first) or are -1, by cluster.

    Rare values are pooled, and only the first `named` values ever appear by name.
    """
    names = values[:named]
    shown = len(names) if len(names) <= _MAX_CATEGORIES + 1 else _MAX_CATEGORIES
    headings = (*values[:shown], f"({counted(len(values) - shown, 'other')})", "(empty)")
    columns = np.where(codes < 0, shown + 1, np.minimum(codes, shown))
    counts = contingency(labels, columns, weights, (k, len(headings)))
    used = np.flatnonzero(counts.any(axis=0))
    commonest = _commonest(codes, names, labels, weights, counts.sum(axis=1)) if shown < len(names) else ()
    return Split(name, tuple(headings[j] for j in used), counts[:, used], commonest)


def _commonest(
    codes: np.ndarray,
    values: Sequence[str],
    labels: np.ndarray,
    weights: np.ndarray | None,
    sizes: np.ndarray,
) -> tuple[str, ...]:
    texts = [""] * len(sizes)
    for cluster, members in members_by_cluster(np.where(codes < 0, -1, labels)).items():
        if cluster >= 0 and sizes[cluster]:
            found, at = np.unique(codes[members], return_inverse=True)
            counts = np.bincount(at, None if weights is None else weights[members])
            if (leader := found[counts.argmax()]) < len(values):
                texts[cluster] = f"{shorten(values[leader], 20)} ({percent(counts.max() / sizes[cluster])})"
    return tuple(texts)
