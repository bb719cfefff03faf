"""Correcting the caller's `trim` for the search over k, by the rows' isolation (Byers and Raftery 1998).

It looks only near that guess. `fitting.clutter` estimates the share without one, for trim="auto".
"""

import numpy as np

from kentroid.assign.trimmed import trim_threshold
from kentroid.data.dense import DenseData
from kentroid.init.plus_plus import greedy_indices, usual_trials
from kentroid.selection.evidence import LEAST_ROWS
from kentroid.solvers.lloyd import lloyd

LEEWAY = 3
"""The factor by which a caller's guess at the share may be off."""
_GAP, _IN_GAP = 2.0, 0.05
"""A gap is a doubling of the distance, in which lies at most this share of what is beyond its near side."""
_SETS, _LANDMARKS = 3, 256
"""A row is isolated unless each set has a landmark near it, since one of two outliers may be a landmark."""
_GROUPS = 6
"""The most loose clusters that the isolated rows are tested for."""


def corrected_share(rows: DenseData, steps: np.ndarray, guess: float, rng: np.random.Generator) -> float:
    """The share of the weight beyond a gap in the rows' isolation, if there is one near `guess`; or `guess`.

    `steps` are those to which the columns are rounded.
    """
    most = min(LEEWAY * guess, 1 / 2)
    squared = _isolation(rows, most, rng) + steps @ steps
    order = np.argsort(squared, kind="stable")
    squared, weights = squared[order], rows.every_weight()[order]
    shares = np.append(weights[::-1].cumsum()[::-1], 0) / weights.sum()
    near, far = (np.searchsorted(squared, squared * factor, side="right") for factor in (1, _GAP**2))
    is_gap = (squared > 0) & (rows.n - far > LEAST_ROWS) & (shares[far] >= (1 - _IN_GAP) * shares[near])
    cuts = near[is_gap & (guess / LEEWAY <= shares[near]) & (shares[near] <= most)]
    if not len(cuts) or (1 - _IN_GAP) * shares[cuts[-1]] <= guess <= shares[cuts[0]]:
        return guess
    dense, isolated = np.split(order, cuts[:1])
    is_loose_clusters = guess < shares[cuts[0]] and _lie_in_groups(rows, isolated, dense, rng)
    return guess if is_loose_clusters else float(shares[cuts[0]])


def _lie_in_groups(
    rows: DenseData, isolated: np.ndarray, dense: np.ndarray, rng: np.random.Generator
) -> bool:
    """Whether the isolated rows gain more from a few centres of their own than uniform clutter would."""
    own, count = rows.subset(isolated, None), min(_GROUPS, len(isolated) // LEAST_ROWS)
    to_own = lloyd(own, own.take(greedy_indices(own, count, usual_trials(count), rng)), _GROUPS, 0).inertia
    to_dense = own.measure(rows.take(rng.permutation(dense)[:_LANDMARKS]))[1].sum()
    # A uniform box costs 4 times as much from a corner as from its middle, and k^(2/d) less with k centres.
    return bool(to_dense > (2 * count ** (1 / rows.d)) ** 2 * to_own)


def _isolation(rows: DenseData, share: float, rng: np.random.Generator) -> np.ndarray:
    """The squared distance within which each row has a landmark of each of several random sets.

    Later rounds draw landmarks from the most isolated `share`, where small clusters that had none turn up.
    """
    squared, suspects = np.full(rows.n, np.inf), np.arange(rows.n)
    for _ in range(_SETS):
        if len(suspects) < _SETS:
            break
        landmarks = rows.take(rng.permutation(suspects)[: _SETS * _LANDMARKS])
        reach = [rows.measure(landmarks[first::_SETS].copy())[1] for first in range(_SETS)]
        np.minimum(squared, np.max(reach, axis=0), out=squared)
        suspects = np.flatnonzero(squared > trim_threshold(squared, rows.weights, share))
    return squared
