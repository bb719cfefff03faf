"""Tell a long tail, which would give clusters of a few outliers, from real clusters that lie far out."""

import numpy as np

_STRONG_SKEWNESS = 2.0  # that of the exponential distribution
_BODY_SKEWNESS = 1.0  # what must remain without the extreme rows; a bell with outliers keeps none
_EXTREME_SHARE, _LEAST_EXTREME_ROWS = 0.01, 3
_LEAST_ROWS = 20  # in fewer, a tail cannot be told from a group
_GLANCE_ROWS = 20_000  # enough to see that a long column is not skewed, without reading all of it
_SMALLEST_GROUP = 1 / 1024  # of the rows; the tail is followed this far
_CHANCE = 0.002  # for each m; a few exponential columns in a hundred then show a gap somewhere
_WIDE_GAP = 0.5  # of the group's mean height; prices that heap at round numbers leave narrower ones
_VISIBLE_GAP = 0.05  # of the way from the median; rows piled up at a cap have a narrower one below them
# A step this many times as long as those after it is the way to a group. In simulated lognormal, Pareto and
# gamma columns the ratio passes 4 only by the noise of few rows, which the second number allows for.
_JUMP, _NOISY_ROWS = 4.0, 24


def has_long_tail(values: np.ndarray) -> bool:
    """Whether a column without gaps is strongly skewed, to either side, by a tail that thins out steadily."""
    if (
        len(values) < _LEAST_ROWS
        or abs(_skewness(values[:: len(values) // _GLANCE_ROWS | 1])) < _BODY_SKEWNESS / 2
    ):
        return False
    if abs(skewness := _skewness(values)) < _STRONG_SKEWNESS:
        return False
    rising = np.sort(values * np.sign(skewness))
    extreme = max(_LEAST_EXTREME_ROWS, int(_EXTREME_SHARE * np.count_nonzero(rising > rising[0])))
    if _skewness(rising[:-extreme]) < _BODY_SKEWNESS:
        return False
    gaps = np.diff(rising)
    grain = gaps[gaps > 0].min()  # counts rise by whole numbers, which is no gap between groups
    return not (_has_gap(rising, grain) or _has_bump(rising, grain))


def _skewness(values: np.ndarray) -> float:
    centred = values / (max(values.max(), -values.min()) or 1.0)
    centred -= centred.mean()
    squares = centred * centred
    return float((squares * centred).mean() / (squares.mean() ** 1.5 or 1.0))


def _has_gap(rising: np.ndarray, grain: float) -> bool:
    """Whether the top m rows, for some m, stand further from the rest than chance would put them.

    In an exponential tail, m times the gap below them, over their mean height above the lowest of them,
    follows F(2, 2m - 2) (Rényi 1953). In a heavier tail it is smaller.
    """
    falling = rising[::-1][: len(rising) // 2 + 1] / np.abs(rising).max()
    grain /= np.abs(rising).max()
    m, gaps = np.arange(2, len(falling)), -np.diff(falling)
    heights = np.cumsum(gaps * np.arange(1, len(falling)))[:-1] / (m - 1)
    ratios = (gaps[1:] - grain).clip(0) / np.maximum(heights, max(grain, np.finfo(float).eps))
    is_unlikely = (m - 1) * np.log1p(ratios * m / (m - 1)) > -np.log(_CHANCE)
    is_group = m >= max(_LEAST_EXTREME_ROWS, _SMALLEST_GROUP * len(rising))
    is_wide = (ratios > _WIDE_GAP) & (gaps[1:] > _VISIBLE_GAP * (falling[1:-1] - falling[-1]))
    return bool((is_unlikely & is_group & is_wide).any())


def _has_bump(rising: np.ndarray, grain: float) -> bool:
    """Walk up the tail, halving the rows that lie beyond at each step.

    In an exponential tail the steps are equally long, and in a heavier one they grow. A far group shows as
    one long step, and then short ones inside the group. This needs no empty gap, but many rows.
    """
    n = int(rising.searchsorted(rising[-1])) + 1  # a cap piles rows up at the top, and is no bump
    beyond = n >> np.arange(1, n.bit_length())
    beyond = beyond[4 * beyond >= _SMALLEST_GROUP * n]
    steps = np.diff(rising[n - beyond])
    later = np.maximum((steps[1:-1] + steps[2:]) / 2, grain)
    longest = np.maximum.accumulate(steps[:-2])
    return bool((longest > _JUMP * (1 + _NOISY_ROWS / beyond[1:-2]) * later).any())
