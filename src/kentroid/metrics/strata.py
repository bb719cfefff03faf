"""A sample of labelled rows that takes in every cluster."""

import numpy as np

from kentroid.assign.base import members_by_label
from kentroid.data.sampling import PrioritySample, priority_keys

_LEAST_PER_CLUSTER = 30  # rows: the usual size from which a mean is about normal


def stratified_sample(
    labels: np.ndarray, size: int, rng: np.random.Generator, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The sorted indices of about `size` rows, and the weight that each stands for.

    Each cluster gets its share of the sample, but at least 30 rows, or 2 where clusters are very many.
    `weights` are positive.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    if len(labels) <= size:
        return np.arange(len(labels)), weights
    groups, total = members_by_cluster(labels), weights.sum()
    least = max(2, min(_LEAST_PER_CLUSTER, size // (2 * len(groups))))
    picks, shares = [], []
    for members in groups.values():
        own = weights[members]
        count = min(len(members), max(least, int(size * own.sum() / total)))
        drawn, share = _draw(own, count, rng)
        picks.append(members[drawn])
        shares.append(share * (own.sum() / share.sum()))
    rows = np.concatenate(picks)
    order = np.argsort(rows)
    return rows[order], np.concatenate(shares)[order]


def _draw(weights: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    if weights.min() == weights.max():
        return rng.choice(len(weights), count, replace=False), np.ones(count)
    return PrioritySample.among(priority_keys(weights, rng), weights, weights, count).winners(count)


def members_by_cluster(labels: np.ndarray) -> dict[int, np.ndarray]:
    """The row indices of each label that occurs, in order of label."""
    groups = members_by_label(labels + 1, int(labels.max()) + 2)
    return {label: members for label, members in enumerate(groups, -1) if len(members)}
