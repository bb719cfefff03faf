"""Greedy k-means++ (Arthur and Vassilvitskii 2007)."""

import math
from typing import Any

import numpy as np

from kentroid.data.base import Data
from kentroid.data.dense import DenseData
from kentroid.kernels.data.scaling import Scaling, scaling_around
from kentroid.kernels.init import kmeanspp
from kentroid.kernels.simd.tile import aligned_zeros, padded
from kentroid.kernels.simd.vector import WIDTH


def plus_plus(rows: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    """Draw 2 + ln k rows by squared distance to the centres so far, keep the best, and repeat."""
    trials = 2 + int(math.log(k))
    sample = representative_sample(rows, k, rng)
    if sample is not rows:
        trials = padded(trials + 2, kmeanspp.HEIGHT)  # more trials make up for the sample's noise
    return sample.take(greedy_indices(sample, k, trials, rng))


def representative_sample(rows: Data, k: int, rng: np.random.Generator, size: int | None = None) -> DenseData:
    """The rows themselves if they are few, or a weighted sample that keeps small, far clusters."""
    if size is None:
        each = 48 if rows.width < 8 else 32  # in few dimensions a small sample is overfitted sooner
        size = max(8 * k, min(max(16384, each * k), 8_000_000 // rows.width))
    if rows.n <= 2 * size:
        return rows.sample(rows.n, rng)
    pilot = rows.sample(max(1024, 4 * k), rng)
    return rows.sample(size, rng, around=pilot.take(greedy_indices(pilot, k, 2, rng)))


def greedy_indices(rows: Any, k: int, trials: int, rng: np.random.Generator) -> np.ndarray:
    """Which rows are chosen. A row repeats only when fewer than k differ."""
    if not isinstance(rows, DenseData):
        return _greedy_unstaged(rows.without_unused_columns(), k, trials, rng)
    state = _staged(rows, padded(trials, kmeanspp.HEIGHT))
    chunks = state.costs.shape[1]
    cycles = rows.n * len(state.trials) * (rows.d + 6) / 12
    blocks = rows.threads.split(chunks, cycles)

    state.trials[0] = first = rows.draw(1, rng)[0]
    state.points[0] = state.panels[first // WIDTH, :, first % WIDTH]
    draws, chosen = rng.random((k, trials)), np.empty(k, np.int64)
    kept, count = 0, 1

    def try_rows(block: tuple[int, int]) -> None:
        kmeanspp.try_rows(state, step, kept, count, *block)

    for step in range(k):
        rows.threads.map(try_rows, blocks, cycles)
        kept, count = kmeanspp.keep_and_draw(state, step, count, draws, chosen), trials
    return chosen


def _greedy_unstaged(rows: Any, k: int, trials: int, rng: np.random.Generator) -> np.ndarray:
    """The same for sparse rows, which cannot be laid out as panels."""
    weights = np.ones(rows.n) if rows.weights is None else rows.weights / rows.weights.max()
    chosen, tried, closest = np.empty(k, np.int64), rows.draw(1, rng), np.full(rows.n, np.inf)
    for step in range(k):
        squared = np.minimum(np.square(rows.distances(rows.take(tried)), dtype=np.float64).T, closest)
        kept = np.einsum("ti,i->t", squared, weights).argmin()
        chosen[step], closest = tried[kept], squared[kept]
        costs = np.cumsum(closest * weights)
        tried = costs.searchsorted((1 - rng.random(trials)) * costs[-1]) if costs[-1] > 0 else chosen[:1]
    return chosen


def staged_rows(rows: DenseData, order: np.ndarray, frame: Scaling) -> tuple[np.ndarray, np.ndarray]:
    """The rows `order` as float32 panels, and their weights over the largest. Padding weighs nothing."""
    n = padded(len(order))
    weights, index = np.zeros(n, np.float32), np.zeros(n, np.uint32)
    weights[: len(order)] = 1 if rows.weights is None else rows.weights[order] / rows.weights.max()
    index[: len(order)] = order
    panels = aligned_zeros((n // WIDTH, rows.d, WIDTH))
    rows.threads.for_blocks(
        lambda a, b: kmeanspp.scale_panels(rows.data, index, frame, panels, a, b),
        len(panels),
        2 * panels.size,
    )
    return panels, weights


def _staged(rows: DenseData, lines: int) -> kmeanspp.Seeding:
    every = np.arange(rows.n)
    landmarks = every if rows.weights is None else np.flatnonzero(rows.weights)
    frame = scaling_around(rows.take(landmarks[:: 1 + len(landmarks) // 32]))
    panels, weights = staged_rows(rows, every, frame)
    n = len(weights)
    squared = np.empty((2, lines, n), np.float32)
    squared[1, 0] = np.inf
    return kmeanspp.Seeding(
        panels,
        weights,
        squared,
        np.empty((lines, -(-len(panels) // kmeanspp.CHUNK))),
        np.empty(lines, np.int64),
        np.zeros((lines, rows.d), np.float32),
        np.arange(lines, dtype=np.uint32),
    )
