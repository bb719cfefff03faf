"""Whether clusters stand apart. Unlike a bend in the inertia, this does not depend on their sizes."""

import numpy as np

from kentroid.metrics.scatter import Scatter

APART = 6.0
"""Standard deviations between two centres, at which normal clusters have three each and hardly touch.

The halves of one normal cluster are 2.7 apart, and those of a uniform one 3.5.
"""
LEAST_ROWS = 5
"""Fewer rows are strays rather than a cluster: they have no spread to speak of."""


def outlier_clusters(sizes: np.ndarray) -> np.ndarray:
    """Which clusters are a few strays beside much larger ones."""
    return (sizes < LEAST_ROWS) & (10 * sizes < sizes.max())


def are_separated(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, scatter: Scatter, steps: np.ndarray
) -> bool:
    """Whether each two clusters are `APART`, along the line between their means.

    `steps` are those to which the columns are rounded.
    """
    means, k, kept = scatter.means, len(scatter.means), labels >= 0
    if not scatter.weights.all():
        return False
    shares = weights[kept] / scatter.weights[labels[kept]]
    # The noise in a mean adds to its distance from others, and by much for few rows in many dimensions.
    unevenness = np.bincount(labels[kept], shares**2, k)
    noise = scatter.inertias / scatter.weights * unevenness / np.maximum(1 - unevenness, 1e-9)
    pooled = scatter.inertias.sum() / scatter.weights.sum() / points.shape[1]

    squared, deviations = np.zeros((k, k)), np.zeros((k, k))
    for j in range(k):
        lines = means - means[j]
        lengths = np.einsum("jf,jf->j", lines, lines)
        squared[j] = lengths - noise - noise[j]
        squared[j, j] = np.inf
        if squared[j].min() <= APART**2 * pooled:
            return False
        lengths[j] = 1
        lines /= np.sqrt(lengths)[:, None]
        members = labels == j
        along = np.einsum("if,jf->ij", points[members] - means[j], lines)
        variances = np.einsum("i,ij,ij->j", weights[members] / scatter.weights[j], along, along)
        deviations[j] = np.sqrt(np.maximum(variances, pooled) + lines**2 @ steps**2 / 12)
        if (np.sqrt(squared[j, :j]) < APART * (deviations[j, :j] + deviations[:j, j]) / 2).any():
            return False
    return True
