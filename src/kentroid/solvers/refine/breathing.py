"""Moving many centres at once: split clusters, iterate, and merge as many again (after Fritzke 2020).

Splitting first shows which clusters hold two, and the work does not grow with the number of centres moved.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from kentroid.data.base import ClusterStats, Data
from kentroid.kernels.data.scaling import scaling_around
from kentroid.kernels.simd.tile import as_panels, padded
from kentroid.kernels.solvers import merges
from kentroid.kernels.solvers.relocation import BIG_GAIN
from kentroid.kernels.threads import Threads
from kentroid.solvers.lloyd import lloyd

_BREATHS = 8
_TOL = 1e-3
_APART = 8


def breathe(
    rows: Data,
    tally: ClusterStats,
    effort: float,
    rng: np.random.Generator,
    on_progress: Callable[[float], None],
) -> tuple[np.ndarray, float]:
    """The best means found from the clusters of `tally`, and the share of their inertia that is saved."""
    k, best = len(tally.sizes), tally
    least = given = float(tally.inertias.sum())
    breaths, idle = math.ceil(_BREATHS * effort), 0
    for done in range(breaths):
        on_progress(done / breaths)
        count = math.ceil(min(k, 64 + k / 3) * max(0.7**done, 0.4))
        tally = lloyd(rows, _split(tally, count, rng), 2, _TOL).tally
        if np.count_nonzero(tally.sizes) <= k:
            break
        # The next breath starts from here even if this one failed, so that it is not the same again.
        tally = lloyd(rows, _merged(tally, k), 3, _TOL).tally
        inertia = float(tally.inertias.sum())
        idle = 0 if inertia < least * (1 - max(BIG_GAIN / k, 1e-3)) else idle + 1
        if inertia < least:
            best, least = tally, inertia
        if idle >= 2 * effort:
            break
    return best.means, 1 - least / given if given else 0.0


def stand_apart(tally: ClusterStats) -> bool:
    """Whether joining any two clusters would cost many times what splitting another could save."""
    means, weights = tally.means, tally.weights
    partners, _ = _cheapest_merges(means, weights)
    squared, pulls = np.square(means - means[partners]).sum(axis=1), weights / (weights + weights[partners])
    costs = squared * pulls * weights[partners]
    return bool(costs.min() / _APART > tally.inertias.max())


def _split(tally: ClusterStats, count: int, rng: np.random.Generator) -> np.ndarray:
    """The means, with `count` of them made two: by turns those of the costliest and the widest clusters."""
    squared_radii = tally.inertias / np.where(tally.sizes > 0, tally.weights, 1)
    by_turns = np.column_stack([(-tally.inertias).argsort(), (-squared_radii).argsort()]).ravel()
    chosen = list(dict.fromkeys(by_turns))[:count]
    steps = rng.standard_normal((len(chosen), tally.means.shape[1]))
    steps *= 0.3 * np.sqrt(squared_radii[chosen] / (steps * steps).sum(axis=1))[:, None]
    centers = np.concatenate([tally.means, tally.means[chosen] + steps])
    centers[chosen] -= steps
    return centers


def _merged(tally: ClusterStats, k: int) -> np.ndarray:
    """The means of the k clusters that are left when the cheapest pairs are joined."""
    means, weights = tally.means[tally.sizes > 0], tally.weights[tally.sizes > 0]
    while len(means) > k:
        partners, costs = _cheapest_merges(means, weights)
        touched, kept = np.zeros(len(means), bool), np.ones(len(means), bool)
        # A pair comes up twice at most, so none is taken that a later sweep could undercut by much.
        for one in costs.argsort(kind="stable")[: len(means) - k]:
            other = partners[one]
            if not (touched[one] or touched[other]):
                touched[one], touched[other], kept[one] = True, True, False
                weights[other] += weights[one]
                means[other] += (means[one] - means[other]) * (weights[one] / weights[other])
        means, weights = means[kept], weights[kept]
    return means


def _cheapest_merges(means: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cluster, the partner whose union with it adds least to the inertia, and how much."""
    k, d = means.shape
    frame = scaling_around(means)
    staged = ((means - frame.origin) * frame.scale).clip(-1e9, 1e9).astype(np.float32)
    every = np.arange(padded(k), dtype=np.uint32) % k
    lightness = (weights.max() / np.maximum(weights, 1e-30 * weights.max())).astype(np.float32)[every]
    panels, partners, costs = as_panels(staged), np.empty_like(every), np.full(len(every), np.inf, np.float32)
    task = partial(merges.cheapest_merges, staged, panels, lightness, every, partners, costs)
    Threads(1).for_blocks(task, len(panels), k * k * d / 8)
    return partners[:k], costs[:k]
