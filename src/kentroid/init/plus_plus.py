"""Greedy k-means++ (Arthur and Vassilvitskii 2007), for every objective and kind of rows."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from kentroid.data.base import Data
from kentroid.data.local import LocalData
from kentroid.init.base import Start
from kentroid.kernels.data.scaling import Scaling, scaling_around
from kentroid.kernels.init import kmeanspp
from kentroid.kernels.simd.tile import HEIGHT, aligned_zeros, padded
from kentroid.kernels.simd.vector import WIDTH
from kentroid.kernels.threads import LONGEST_TASK, Threads
from kentroid.support import Need

_SAMPLE_ROWS, _SAMPLE_CELLS = 16384, 8_000_000
"""Up to here a sample's float32 copy stays in the last cache."""
_LARGEST_COST = 1e28
"""Times the median cost, so that float32 holds their sums."""


def plus_plus(rows: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    return rows.take(plus_plus_indices(rows, k, rng))


START = Start(plus_plus, refined=True, seeks_far_rows=True)


def usual_trials(k: int) -> int:
    return 2 + int(math.log(k))


def plus_plus_indices(rows: Data, k: int, rng: np.random.Generator, trials: int | None = None) -> np.ndarray:
    """Draw 2 + ln k rows by their cost at the centres so far, keep the best, and repeat."""
    each = 48 if rows.width < 8 else 32  # rows a centre: in few dimensions a sample is overfitted sooner
    size = max(8 * k, min(max(_SAMPLE_ROWS, each * k), _SAMPLE_CELLS // rows.width))
    if rows.n <= 2 * size:
        return greedy_indices(rows.in_memory(), k, trials or usual_trials(k), rng)
    indices, weights = rows.sampled(size, rng, around=rough_centers(rows, k, rng))
    trials = trials or padded(usual_trials(k) + 2, HEIGHT)  # more trials make up for the sample's noise
    return indices[greedy_indices(rows.subset(indices, weights), k, trials, rng)]


def representative_sample(rows: Data, k: int, rng: np.random.Generator, size: int) -> LocalData:
    """The rows themselves if they are few, or a weighted sample that keeps small, far clusters."""
    if rows.n <= 2 * size:
        return rows.in_memory()
    return rows.sample(size, rng, around=rough_centers(rows, k, rng))


def rough_centers(rows: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    pilot = rows.sample(max(1024, 4 * k), rng)
    return pilot.take(greedy_indices(pilot, k, 2, rng))


def greedy_indices(rows: LocalData, k: int, trials: int, rng: np.random.Generator) -> np.ndarray:
    """Which rows are chosen. A row repeats only when fewer than k differ."""
    if rows.supports(Need.DENSE) and rows.supports(Need.MEANS):  # the kernel measures these by itself
        counted = rows.counted()
        scaling = scaling_around(rows.take(np.asarray(counted[:: 1 + len(counted) // 32])))
        panels, weights = scaled_panels(rows, np.arange(rows.n), scaling)
        return _greedy(panels, weights, rows.draw(1, rng), rng.random((k, trials)), rows.threads)
    return _greedy_by_lengths(rows.narrowed()[0], rows.draw(1, rng), rng.random((k, trials)))


def _greedy_by_lengths(rows: LocalData, given: np.ndarray, draws: np.ndarray) -> np.ndarray:
    def costs_at(tried: np.ndarray) -> np.ndarray:
        return np.power(rows.lengths(rows.take(tried)).T, rows.objective.power, dtype=np.float64)

    weights, lines = rows.every_weight(), np.zeros(padded(rows.n), np.float32)
    lines[: rows.n] = weights / weights.max()
    first = costs_at(given)[0]
    first = np.sort(first[(first > 0) & (weights > 0)])
    unit = float(first[len(first) // 2]) if len(first) else 1.0

    def fill(tried: np.ndarray, out: np.ndarray) -> None:
        out[: len(tried), : rows.n] = costs_at(tried).clip(0, np.float64(unit * _LARGEST_COST)) / unit

    return _greedy(
        np.empty((len(lines) // WIDTH, 0, WIDTH), np.float32), lines, given, draws, Threads(1), fill
    )


def _greedy(
    panels: np.ndarray,
    weights: np.ndarray,
    given: np.ndarray,
    draws: np.ndarray,
    threads: Threads,
    fill: Callable[[np.ndarray, np.ndarray], None] | None = None,
) -> np.ndarray:
    """`draws` holds (k, trials) uniform numbers. Where `panels` have no features, `fill` gives the costs."""
    (k, trials), n, d = draws.shape, len(weights), panels.shape[1]
    lines, chunks = padded(trials, HEIGHT), -(-len(panels) // kmeanspp.CHUNK)
    costs, tried = np.zeros((2, lines, n), np.float32), np.empty(lines, np.int64)
    costs[1, 0] = np.inf
    points, arange = np.zeros((lines, d), np.float32), np.arange(lines, dtype=np.uint32)
    state = kmeanspp.Seeding(panels, weights, costs, np.empty((lines, chunks)), tried, points, arange)
    cycles = n * lines * (d + 6) / 12
    blocks, chosen, kept = threads.split(chunks, cycles), np.empty(k, np.int64), 0

    def try_rows(block: tuple[int, int]) -> None:
        kmeanspp.try_rows(state, step, kept, count, *block)

    for step in range(k):
        if step >= len(given) and not fill and len(blocks) == 1 and k * cycles < LONGEST_TASK:
            kmeanspp.take_steps(state, step, kept, draws, chosen)
            break
        count = 1 if step < len(given) else trials
        if step < len(given):
            tried[0], points[0] = given[step], panels[given[step] // WIDTH, :, given[step] % WIDTH]
        if fill:
            fill(tried[:count], costs[step % 2])
        threads.map(try_rows, blocks, cycles)
        kept = kmeanspp.keep_and_draw(state, step, count, draws, chosen)
    return chosen


def scaled_panels(rows: LocalData, order: np.ndarray, scaling: Scaling) -> tuple[np.ndarray, np.ndarray]:
    """The dense rows `order` as float32 panels, and their weights over the largest. Padding has none."""
    n = padded(len(order))
    weights, index = np.zeros(n, np.float32), np.zeros(n, np.uint32)
    weights[: len(order)] = 1 if rows.weights is None else rows.weights[order] / rows.weights.max()
    index[: len(order)] = order
    panels = aligned_zeros((n // WIDTH, rows.d, WIDTH))
    scale = partial(kmeanspp.scale_panels, rows.view, index, scaling, panels)
    rows.threads.for_blocks(scale, len(panels), 2 * panels.size)
    return panels, weights
