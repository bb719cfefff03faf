"""Reading the curve of inertia against k."""

import numpy as np

from kentroid.selection.coordinates import RESOLUTION

SHARP, NOTABLE = 3.0, 2.3
"""A uniform square reaches a sharpness of 2.8, at k=4. Below 2.3 the likelihood is right more often."""
LOOK_AHEAD = 4
"""Values of k to solve beyond one, before judging it. Four equal clusters are cut in two in so many steps."""
_SLOWING = 1.4
"""The ratio of two powers that touching clusters reach, and the chance of local optima does not."""


def _logs(costs: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(costs / (costs[0] or 1), np.finfo(float).eps ** 2))  # less than that is rounding


def sharpness(ks: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """What the k-th cluster takes off the log inertia, over the most that any later one does.

    It is NaN at both ends, which have nothing before or nothing after them.
    """
    drops = (-np.diff(_logs(costs)) / np.diff(ks)).clip(0)
    later = np.maximum.accumulate(drops[::-1])[::-1][1:]
    values = np.full(len(ks), np.nan)
    values[1:-1] = drops[:-1] / later.clip(RESOLUTION)
    return values


def last_notable(ks: np.ndarray, costs: np.ndarray) -> int:
    """The last k that is the sharpest or is `NOTABLE`, however few values follow it; or 0."""
    values = sharpness(ks, costs)[1:-1]
    return int(ks[1:-1][values >= min(NOTABLE, values.max())][-1]) if len(values) else 0


def last_slowdown(ks: np.ndarray, costs: np.ndarray) -> int:
    """On a coarse series of k, a value just past the last place where the inertia slows down; or 0.

    Within smooth data the inertia falls as a power of k, or faster. So a power that falls shows a bend,
    even though the series steps over it. The step that holds the bend is part fast, part slow, so each
    step is compared with the two that follow the next.
    """
    powers = -np.diff(_logs(costs)) / np.diff(np.log(ks))
    later = np.maximum(powers, np.append(powers[1:], 0))[2:]
    slowing = np.flatnonzero(powers[:-2] > _SLOWING * later.clip(RESOLUTION))
    return int(ks[slowing[-1] + 2]) if len(slowing) else 0


def elbow(ks: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """How far the curve lies below its chord, with both axes scaled to 1 (Satopää et al. 2011)."""
    if costs[0] == costs[-1]:
        return np.zeros(len(ks))
    return (ks[-1] - ks) / (ks[-1] - ks[0]) - (costs - costs[-1]) / (costs[0] - costs[-1])
