"""The test against noise: whether the rows thin out between two clusters.

It is a test of unimodality. In one cloud, be it uniform, bell-shaped or skewed, the density between two
points is at least that at the sparser of them. So a *valley* between two centres is evidence of groups.
"""

from collections.abc import Iterator

import numpy as np

from kentroid.kernels.distances.between import squared_between
from kentroid.selection.coordinates import RESOLUTION

_WINDOW = 1 / 6
"""Half a window's length, as a share of the distance between the centres. 1/4 and 1/8 calibrate alike."""
_TUBE = 0.9
"""The share of two clusters' rows that the tube around their centres takes in."""


def valley_depths(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, means: np.ndarray
) -> Iterator[float]:
    """The depth of the valley between each two neighbouring clusters in standard errors, nearest first.

    Three equal windows lie in a tube through two centres: one on each centre, and one half way. The depth
    is the sign test of the middle window against the emptier end. It is negative for a hump. Rows of all
    clusters count, as the cells of k-means have waists even in uniform data.
    """
    # Other directions than those between centres hold only noise, which would let other clusters into a tube.
    points, means, axes = points - means[0], means - means[0], np.linalg.qr((means[1:] - means[0]).T)[0]
    points, means, norms = points @ axes, means @ axes, np.einsum("if,if->i", points, points)
    residuals = norms - np.einsum("if,if->i", points, points)
    for pair, length in _spanning_tree(means):
        if not length:  # two clusters of medoids can have one mean
            yield 0.0
            continue
        squared, members = squared_between(means[pair], points), labels == pair[:, None]
        across = squared[0] - _position(squared, length) ** 2 * length
        for side, own in enumerate(members):
            # Each row is measured from the mean of the others, since it pulls its own centre towards itself.
            others = 1 - weights[own] / weights[own].sum()
            squared[side, own] += (squared[side, own] + residuals[own]) * (
                np.where(others > 0, others, 1) ** -2 - 1
            )
        widths = np.sort(across[members.any(axis=0)])
        inside = across <= widths[int(_TUBE * len(widths))] + RESOLUTION * length
        windows = np.abs(_position(squared[:, inside], length) - np.array([[0], [1 / 2], [1]])) < _WINDOW
        (first, middle, last), variances = windows @ weights[inside], windows @ weights[inside] ** 2
        variance = variances[1] + variances[0 if first < last else 2]
        yield float((min(first, last) - middle) / np.sqrt(variance)) if variance else 0.0


def _position(squared: np.ndarray, length: float) -> np.ndarray:
    """Along the line from one centre, at 0, to the other, at 1."""
    return (1 + (squared[0] - squared[1]) / length) / 2


def _spanning_tree(means: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """The pairs of the minimum spanning tree and their squared lengths, shortest first."""
    squared = squared_between(means, means)
    np.fill_diagonal(squared, np.inf)
    trees = np.arange(len(means))
    for _ in means[1:]:
        pair = np.array(np.unravel_index(squared.argmin(), squared.shape))
        yield pair, squared[*pair]
        joined = np.isin(trees, trees[pair])
        trees[joined] = trees[pair[0]]
        squared[np.ix_(joined, joined)] = np.inf
