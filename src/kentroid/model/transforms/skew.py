"""Tell a long tail, which would give clusters of a few outliers, from real clusters that lie far out."""

import numpy as np

_STRONG_SKEWNESS = 2.0  # that of the exponential distribution
_BODY_SKEWNESS = 1.0  # what must remain without the extreme rows; a bell with outliers keeps none
_EXTREME_SHARE, _LEAST_EXTREME_ROWS = 0.01, 3
_LEAST_ROWS = 20  # in fewer, a tail cannot be told from a group
_SMALLEST_GROUP = 1 / 1024  # of the rows; the tail is followed this far
# A step this many times as long as those after it is the way to a group. In simulated lognormal, Pareto and
# gamma columns the ratio passes 4 only by the noise of few rows, which the second number allows for.
_JUMP, _NOISY_ROWS = 4.0, 24


def has_long_tail(values: np.ndarray) -> bool:
    """Whether a column without gaps is strongly skewed, to either side, by a tail that thins out steadily."""
    if len(values) < _LEAST_ROWS or abs(skewness := _skewness(values)) < _STRONG_SKEWNESS:
        return False
    rising = np.sort(values * np.sign(skewness))
    extreme = max(_LEAST_EXTREME_ROWS, int(_EXTREME_SHARE * np.count_nonzero(rising > rising[0])))
    return _skewness(rising[:-extreme]) >= _BODY_SKEWNESS and not _has_far_group(rising)


def _skewness(values: np.ndarray) -> float:
    centred = values / (max(values.max(), -values.min()) or 1.0)
    centred -= centred.mean()
    squares = centred * centred
    return float((squares * centred).mean() / (squares.mean() ** 1.5 or 1.0))


def _has_far_group(rising: np.ndarray) -> bool:
    """Walk up the tail, halving the rows that lie beyond at each step.

    In an exponential tail the steps are equally long, and in a heavier one they grow. A far group shows as
    one long step, and then short ones inside the group.
    """
    n = len(rising)
    beyond = n >> np.arange(1, n.bit_length())
    beyond = beyond[4 * beyond >= _SMALLEST_GROUP * n]
    steps = np.diff(rising[n - beyond])
    # Counts rise by whole numbers, so a step of 0 is only known to be shorter than their smallest gap.
    gaps = np.diff(rising)
    later = np.maximum((steps[1:-1] + steps[2:]) / 2, gaps[gaps > 0].min())
    longest = np.maximum.accumulate(steps[:-2])
    return bool((longest > _JUMP * (1 + _NOISY_ROWS / beyond[1:-2]) * later).any())
