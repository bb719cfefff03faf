"""The two directions along which rows differ most."""

import numpy as np

from kentroid.linalg import leading_eigenvectors

_BASIS_SIZE = 32  # exact up to this many columns
_POWER_STEPS = 4


def principal_plane(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean of (n, d) points, their (d, 2) principal axes, and each one's share of the variance."""
    mean = points.mean(axis=0)
    centred = points - mean
    centred /= np.abs(centred).max() or 1.0
    rng = np.random.default_rng(0)
    variances, axes = leading_eigenvectors(
        lambda v: v @ centred.T @ centred, len(mean), _BASIS_SIZE, _POWER_STEPS, rng
    )
    axes = axes[:2].T
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])  # the strongest column points up its axis
    return mean, axes, variances[:2].clip(0) / (np.vdot(centred, centred) or 1.0)
