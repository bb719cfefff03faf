"""The two halves of a greedy k-means++ step: price the candidate rows, then keep one and draw the next."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from kentroid.kernels.data.dense import Dense
from kentroid.kernels.data.scaling import ZERO, Scaling, scale_panel
from kentroid.kernels.jit import Array1D, Array2D, Array3D, kernel
from kentroid.kernels.simd.tile import (
    HEIGHT,
    squares_tile,
)
from kentroid.kernels.simd.vector import WIDTH, fma, load, maximum, minimum, splat, store, total

CHUNK = 16
"""Panels in a chunk. Costs are summed chunk by chunk, so that threads cannot change their order."""
_EDGE = float32(1e14)  # scaled values are clipped here, so that sums of their squares stay finite in float32


class Seeding(NamedTuple):
    panels: Array3D[np.float32]  # the rows, scaled
    weights: Array1D[np.float32]  # (padded n,) float32, at most 1
    squared: Array3D[
        np.float32
    ]  # (2, trials, padded n): to the nearest centre, if a trial joined the centres
    costs: Array2D[np.float64]  # (trials, chunks) float64: the weighted sums of these
    trials: Array1D[np.int64]  # (trials,) the rows on trial
    points: Array2D[np.float32]  # (trials, d) the same, scaled
    arange: Array1D[np.uint32]  # 0, 1, 2, ...


@kernel
def scale_panels(
    data: Dense,
    index: Array1D[np.uint32],
    scaling: Scaling,
    panels: Array3D[np.float32],
    first: int,
    last: int,
) -> None:
    for panel in range(first, last):
        scale_panel(data, index, panel * WIDTH, scaling, panels, panel)
        for at in range(panel * data.d * WIDTH, (panel + 1) * data.d * WIDTH, WIDTH):
            store(panels, at, minimum(maximum(load(panels, at), -_EDGE), _EDGE))


@kernel
def try_rows(state: Seeding, step: int, kept: int, count: int, first: int, last: int) -> None:
    """Price `count` trials on the chunks first:last. `kept` is the trial that the last step chose.

    Where the panels have no features, the caller has put the trials' costs in `squared[step % 2]`.
    """
    panels, weights, squared, costs, _, points, arange = state
    _, lines, n = squared.shape
    closest = ((1 - step % 2) * lines + kept) * n
    for chunk in range(first, last):
        stop = (chunk + 1) * CHUNK if (chunk + 1) * CHUNK < panels.shape[0] else panels.shape[0]
        for trial in range(0, count, HEIGHT):
            for panel in range(chunk * CHUNK, stop):
                distances = squares_tile(points, arange, trial, panels, panel, 0, panels.shape[1])
                so_far = load(squared, closest + panel * WIDTH)
                for r in range(HEIGHT):
                    at = (step % 2 * lines + trial + r) * n + panel * WIDTH
                    store(
                        squared, at, minimum(distances[r] if panels.shape[1] else load(squared, at), so_far)
                    )
        for trial in range(count):
            cost = splat(ZERO)
            for at in range(chunk * CHUNK * WIDTH, stop * WIDTH, WIDTH):
                cost = fma(load(squared, (step % 2 * lines + trial) * n + at), load(weights, at), cost)
            costs[trial, chunk] = total(cost)


@kernel
def keep_and_draw(
    state: Seeding, step: int, count: int, draws: Array2D[np.float64], chosen: Array1D[np.int64]
) -> int:
    """Keep the cheapest of `count` trials, and draw the next ones by their cost. Returns which was kept."""
    panels, weights, squared, costs, trials, points, _ = state
    kept, least = 0, np.inf
    for trial in range(count):
        cost = 0.0
        for chunk in range(costs.shape[1]):
            cost += costs[trial, chunk]
        if cost < least:
            kept, least = trial, cost
    chosen[step] = trials[kept]

    for trial in range(draws.shape[1]):
        left, chunk = draws[step, trial] * least, 0
        while chunk + 1 < costs.shape[1] and left >= costs[kept, chunk]:
            left -= costs[kept, chunk]
            chunk += 1
        row, start = chosen[0], chunk * CHUNK * WIDTH  # with no cost left, repeat a centre
        for at in range(start, start + CHUNK * WIDTH):
            if at == weights.shape[0] or left < 0:
                break
            cost = squared[step % 2, kept, at] * weights[at]
            row = at if cost > 0 else row
            left -= cost
        trials[trial] = row
        for f in range(points.shape[1]):
            points[trial, f] = panels[row // WIDTH, f, row % WIDTH]
    return kept


@kernel
def take_steps(
    state: Seeding, first: int, kept: int, draws: Array2D[np.float64], chosen: Array1D[np.int64]
) -> None:
    """All steps from `first` on, where they are too short to repay a call from Python each."""
    for step in range(first, draws.shape[0]):
        try_rows(state, step, kept, draws.shape[1], np.int64(0), state.costs.shape[1])
        kept = keep_and_draw(state, step, draws.shape[1], draws, chosen)
