"""The likelihood of a Gaussian mixture that starts from a k-means solution."""

import numpy as np

from kentroid.selection.coordinates import RESOLUTION

_EM_STEPS = 8
"""From a k-means start, 25 steps choose the same k on the calibration suite."""


def integrated_likelihood(points: np.ndarray, weights: np.ndarray, labels: np.ndarray, k: int) -> float:
    """The integrated completed likelihood (ICL): BIC, with each row counted in one cluster only.

    It is the mean for a row, of the better of two mixtures: clusters of one shape, or each of its own.
    `points` are centred, with a few columns of about unit size, and `weights` average 1.
    """
    n, d = points.shape
    extended = np.column_stack([np.ones(n), points])
    # A Gaussian's log density is linear in these products, and their sums are its moments.
    products = (extended[:, :, None] * extended[:, None]).reshape(n, -1)
    scores = []
    for shapes in {1, k}:
        shares = (labels == np.arange(k)[:, None]).astype(float)
        for _ in range(_EM_STEPS if k > 1 else 1):
            moments = ((shares * weights) @ products).reshape(k, d + 1, d + 1)
            logs = _log_density_terms(moments, shared=shapes == 1).reshape(k, -1) @ products.T
            best = logs.max(axis=0)
            shares = np.exp(logs - best)
            shares /= shares.sum(axis=0)
        parameters = k * (d + 1) + shapes * d * (d + 1) / 2
        scores.append(float(weights @ best - parameters * np.log(n) / 2) / n)
    return max(scores)


def _log_density_terms(moments: np.ndarray, shared: bool) -> np.ndarray:
    """The M step: for each cluster the matrix Q such that (1, x) Q (1, x) is its weighted log density."""
    masses = moments[:, :1, :1] + RESOLUTION
    means = moments[:, 1:, :1] / masses
    scatters = moments[:, 1:, 1:] - masses * means * means.transpose(0, 2, 1)
    pooled = scatters.sum(axis=0) / masses.sum() + RESOLUTION * np.eye(means.shape[1])
    # One row's worth of the pooled covariance keeps that of a small cluster from collapsing.
    covariances = pooled[None] if shared else (scatters + pooled) / (masses + 1)
    precisions = np.linalg.inv(covariances)
    pulls = precisions @ means
    terms = np.empty_like(moments)
    terms[:, 1:, 1:] = -precisions / 2
    terms[:, 0, 1:] = terms[:, 1:, 0] = pulls[..., 0] / 2
    terms[:, 0, 0] = np.log(masses[:, 0, 0] / masses.sum())
    terms[:, 0, 0] -= (np.linalg.slogdet(covariances)[1] + (pulls * means).sum(axis=(1, 2))) / 2
    return terms
