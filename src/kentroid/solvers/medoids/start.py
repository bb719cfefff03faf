"""Greedy k-means++ under any metric, and the sample that it and the swaps run on."""

import math

import numpy as np

from kentroid.data import sampling
from kentroid.data.dense import DenseData
from kentroid.data.local import weights_of
from kentroid.kernels.distances.pairwise import Pairwise
from kentroid.solvers.medoids.assignment import EXHAUSTIVE_ROWS, is_exhaustive, measure


def searched_rows(rows: DenseData, k: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Indices and weights: of all rows that count, or of a sample that keeps small, far clusters."""
    weights, size = weights_of(rows), max(EXHAUSTIVE_ROWS, 8 * k)
    among = np.flatnonzero(weights)
    if len(among) < k:  # the medoids are different rows, so some must be rows of no weight
        among = np.union1d(among, np.flatnonzero(weights == 0)[: k - len(among)])
    if is_exhaustive(rows) or len(among) <= size:
        return among, weights[among]
    pilot = rows.draw(max(1024, 4 * k), rng)
    rough = plus_plus(rows, pilot, np.ones(len(pilot)), k, rng)
    measured = measure(rows, rough)
    guide = sampling.Rough(*measured, sampling.rough_totals(*measured, weights, k))
    return sampling.entries_for_sample(rows.n, weights, guide, size, rng).winners(size)


def plus_plus(
    rows: DenseData, among: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw 2 + ln k of the rows `among` by what they cost so far, keep the best, and repeat."""
    pairwise = Pairwise(
        rows.data, rows.metric, np.float64 if rows.metric == "precomputed" else np.float32, among
    )
    panels, n, weights = pairwise.panels(among), len(among), weights / weights.max()
    chosen, closest = np.empty(k, np.int64), np.full(n, np.inf, pairwise.dtype)
    odds, trials = weights, 1
    for step in range(k):
        running = odds.cumsum()
        tried = np.searchsorted(running[:-1], rng.random(trials) * running[-1], side="right")
        distances = pairwise.block(pairwise.points(among[tried]), panels)[:, :n]
        np.minimum(distances, closest, out=distances)
        best = np.einsum("ij,j->i", distances, weights).argmin()
        chosen[step], closest = tried[best], np.maximum(distances[best], 0)
        odds, trials = weights * closest, 2 + int(math.log(k))
        odds[chosen[: step + 1]] = 0
        if not odds.any():  # every row is a copy of a medoid
            odds = np.ones(n)
            odds[chosen[: step + 1]] = 0
    return among[chosen]
