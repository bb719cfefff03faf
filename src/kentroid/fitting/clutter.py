"""The share of the rows that are clutter, for trim="auto".

Clutter makes a peak of its own among the rows' distances to their neighbours (Byers and Raftery 1998), which
the tails of clusters do not. A sparse cluster makes one too. But clutter lies everywhere: no random place is
more isolated than its rows are (Hopkins and Skellam 1954), and it surrounds the other rows.
"""

import numpy as np

from kentroid.data.base import Data
from kentroid.data.dense import DenseData
from kentroid.init.neighbourhoods import CLUTTER_NEIGHBOURS, Neighbourhoods, distinct_sample

_PROBES, _EMPTY = 200, 0.85  # random places, and the quantile of their radii that stands for empty space
_EVEN = 1.2  # empty space had up to 1.16 times the radius of clutter, and from 1.26 that of sparse clusters
_NEAR = 2.0  # radii within this factor are alike: clusters had up to 1.7 times their clutter's
_WINDOWS = (0.8, 0.4, 0.2)  # widths in log radius: much clutter makes a sharp peak, little a broad one
_STEPS = 4  # positions of a window within its width
_DEVIATIONS = 3.0  # by which a peak's count must exceed its valley's
_MOST_CLUTTER = 0.9  # of the rows; with more, too few are left to show clusters
_CONTRAST = np.log(6)  # chance clumps of a few rows are up to 4 times as dense as the rest
_GAP = np.log(4)  # rows too few for a peak are clutter if they are this much more isolated than all others
_LEEWAY, _CLOSE = 3, 0.05  # the factor by which a guess at the share may be off, and an error that is none


def clutter_share(rows: Data) -> float:
    """Of the weight. It is 0 where the rows show no clutter."""
    rng = np.random.default_rng(0)  # so that the share depends on the rows alone
    sample = distinct_sample(rows, 1, rng)
    if sample.n <= 4 * CLUTTER_NEIGHBOURS:
        return 0.0
    near = Neighbourhoods(sample, CLUTTER_NEIGHBOURS)
    share = np.average(_background(near, rng) | _beyond_gap(near.isolation), weights=sample.weights)
    return float(share) if share < _MOST_CLUTTER else 0.0


def corrected_share(rows: Data, guess: float) -> float:
    """The share of clutter if it is near the caller's `guess`, or else that guess."""
    share = clutter_share(rows)
    is_near = guess / _LEEWAY <= share <= min(_LEEWAY * guess, 1 / 2)
    return share if is_near and abs(share - guess) > _CLOSE * share else guess


def _background(near: Neighbourhoods, rng: np.random.Generator) -> np.ndarray:
    """Whether each row lies beyond the valley below a peak of isolation that clutter explains."""
    rows, isolation = near.rows, near.isolation
    low, high = np.quantile(rows.X, [0.005, 0.995], axis=0)  # a few wild rows must not widen the box
    places = rows.objective.project(rng.uniform(low, high, (_PROBES, rows.d)))
    empty = np.quantile(_radii(rows.X, places), _EMPTY)
    suspects = isolation[near.radii >= empty / _NEAR]
    for window in _WINDOWS if len(suspects) else ():
        beyond = isolation > _valley(isolation, rows.every_weight(), np.quantile(suspects, 0.1), window)
        if not CLUTTER_NEIGHBOURS < beyond.sum() < _MOST_CLUTTER * rows.n:
            continue
        if (np.median(isolation[beyond]) - np.median(isolation[~beyond])) * near.dimension < _CONTRAST:
            continue
        around_others = _radii(rows.X[beyond], rng.choice(rows.X[~beyond], _PROBES))
        radii = near.radii[beyond]
        if empty < _EVEN * np.quantile(radii, _EMPTY) and np.median(around_others) < _NEAR * np.median(radii):
            return beyond
    return np.zeros(rows.n, bool)


def _valley(isolation: np.ndarray, weights: np.ndarray, lowest_peak: float, window: float) -> float:
    """The first deep minimum of the rows' counts below their highest peak, or infinity."""
    order = np.argsort(isolation)
    ranked, below = isolation[order], np.append(0, weights[order].cumsum())
    middles = np.arange(ranked[-1], ranked[0] - window, -window / _STEPS)
    counts = np.subtract(*below[np.searchsorted(ranked, [middles + window / 2, middles - window / 2])])
    peak = counts[middles >= lowest_peak].argmax()
    counts, middles, height = counts[peak:], middles[peak:], counts[peak]
    is_deep = (2 * counts <= height) & (height - counts > _DEVIATIONS * np.sqrt(height + counts))
    found = np.flatnonzero(is_deep[:-2] & (counts[:-2] <= np.minimum(counts[1:-1], counts[2:])))
    return float(middles[found[0]]) if len(found) else np.inf


def _radii(points: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The distance from each place to its last neighbour among the points."""
    return np.sqrt(DenseData(places).few_nearest(points, CLUTTER_NEIGHBOURS).costs[:, -1])


def _beyond_gap(isolation: np.ndarray) -> np.ndarray:
    last = np.sort(isolation)[-2 * CLUTTER_NEIGHBOURS - 1 :]
    gaps = np.flatnonzero(np.diff(last) > _GAP)
    return isolation > (last[gaps[0]] if len(gaps) else np.inf)
