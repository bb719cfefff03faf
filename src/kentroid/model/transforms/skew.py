"""Tell a long tail, which would give clusters of a few outliers, from real clusters that lie far out."""

import numpy as np

_STRONG_SKEWNESS = 2.0  # that of the exponential distribution
_BODY_SKEWNESS = 1.0  # what must remain without the extreme rows; a bell with outliers keeps none
_EXTREME_SHARE, _LEAST_EXTREME_ROWS = 0.01, 3
_LEAST_ROWS = 20  # in fewer, a tail cannot be told from a group
_RAREST_VALUES = 3  # at the end of a tail; their usual count is that of one row
_GLANCE_ROWS = 20_000  # enough to see that a long column is not skewed, without reading all of it
_SMALLEST_GROUP = 1 / 1024  # of the rows; the tail is followed this far
_CHANCE = 0.002  # for each m; a few exponential columns in a hundred then show a gap somewhere
_WIDE_GAP = 0.5  # of the span on one side of it; prices that heap at round numbers leave narrower ones
_VISIBLE_GAP = 0.05  # of the way from the median; rows piled up at a cap have a narrower one below them
# A step this many times as long as those after it is the way to a group. In simulated lognormal, Pareto and
# gamma columns the ratio passes 4 only by the noise of few rows, which the second number allows for.
_JUMP, _NOISY_ROWS = 4.0, 24


def has_long_tail(values: np.ndarray, weights: np.ndarray | None = None) -> bool:
    """Whether a column without gaps is strongly skewed, to either side, by a tail that thins out steadily.

    It is judged on the distinct values and their counts, so a weight does just what repeats of a row do.
    """
    if weights is None and abs(_skewness(values[:: len(values) // _GLANCE_ROWS | 1])) < _BODY_SKEWNESS / 2:
        return False
    if abs(skewness := _skewness(values, weights)) < _STRONG_SKEWNESS:
        return False
    values = values * np.sign(skewness) / np.abs(values).max()
    rising, rows = np.unique(values, return_counts=True)
    counts: np.ndarray = rows if weights is None else np.bincount(rising.searchsorted(values), weights)
    beyond, gaps = counts[::-1].cumsum()[::-1], np.diff(rising)  # `beyond` includes a value's own rows
    if beyond[0] < _LEAST_ROWS:
        return False
    grain = gaps.min()  # counts rise by whole numbers, which is no gap between groups
    # The skew must not be the work of a few extreme rows, nor of those beyond a wide gap.
    extreme = max(_LEAST_EXTREME_ROWS, int(_EXTREME_SHARE * beyond[1]))
    is_wide = gaps - grain > np.maximum(_WIDE_GAP * (rising[:-1] - rising[0]), np.append(gaps[1:], 0))
    is_wide &= 2 * beyond[1:] < beyond[0]
    for dropped in (extreme, *beyond[2:][is_wide[1:] & (beyond[2:] > extreme)]):
        kept = (beyond - dropped).clip(0, counts)
        if _skewness(rising[kept > 0], kept[kept > 0]) < _BODY_SKEWNESS:
            return False
    counts = counts / max(np.median(counts[-_RAREST_VALUES:]), 1)  # a survey weight makes no group of one row
    tail = np.flatnonzero(2 * np.append(beyond[1:], 0) <= beyond[0])[::-1]
    tail = tail.repeat(counts[tail].clip(1, _NOISY_ROWS).astype(int))
    return not (_has_gap(rising[tail], beyond[tail] / beyond[0], grain) or _has_bump(rising, counts))


def _skewness(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    centred = values / (max(values.max(), -values.min()) or 1.0)
    centred -= np.average(centred, weights=weights)
    squares = centred * centred
    variance = np.average(squares, weights=weights)
    return float(np.average(squares * centred, weights=weights) / (variance**1.5 or 1.0))


def _has_gap(falling: np.ndarray, shares: np.ndarray, grain: float) -> bool:
    """Whether the top m rows, for some m, stand further from the rest than chance would put them.

    In an exponential tail, m times the gap below them, over their mean height above the lowest of them,
    follows F(2, 2m - 2) (Rényi 1953). In a heavier tail it is smaller.
    """
    m, gaps = np.arange(2, len(falling)), -np.diff(falling)
    heights = np.cumsum(gaps * np.arange(1, len(falling)))[:-1] / (m - 1)
    ratios = (gaps[1:] - grain).clip(0) / np.maximum(heights, max(grain, np.finfo(float).eps))
    is_unlikely = (m - 1) * np.log1p(ratios * m / (m - 1)) > -np.log(_CHANCE)
    is_group = (m >= _LEAST_EXTREME_ROWS) & (shares[1:-1] >= _SMALLEST_GROUP)
    is_wide = (ratios > _WIDE_GAP) & (gaps[1:] > _VISIBLE_GAP * (falling[1:-1] - falling[-1]))
    return bool((is_unlikely & is_group & is_wide).any())


def _has_bump(rising: np.ndarray, counts: np.ndarray) -> bool:
    """Walk up the tail, halving the rows that lie beyond at each step.

    In an exponential tail the steps are equally long, and in a heavier one they grow. A far group shows as
    one long step, and then short ones inside the group. This needs no empty gap, but many rows.
    """
    below = counts[:-1].cumsum()  # a cap piles rows up at the top, and is no bump
    n = below[-1] + 1
    beyond = n // 2 ** np.arange(1, int(np.log2(n)) + 1)
    beyond = beyond[4 * beyond >= _SMALLEST_GROUP * n]
    at = below.searchsorted(n - beyond, side="right")
    steps = np.diff(rising[at])
    later = np.maximum((steps[1:-1] + steps[2:]) / 2, rising[at[3:]] - rising[at[3:] - 1])
    longest = np.maximum.accumulate(steps[:-2])
    return bool((longest > _JUMP * (1 + _NOISY_ROWS / beyond[1:-2]) * later).any())
