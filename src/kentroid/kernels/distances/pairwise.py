"""Blocks of distances between rows, under every metric, in float32 or float64.

Distances are summed from differences, not from products, so near rows keep their digits and equal rows
are at exactly zero. Under precomputed distances a staged row has one feature: its own number.
"""

from typing import Any, NamedTuple

import numpy as np

from kentroid.kernels.data.dense import Dense, read_one
from kentroid.kernels.data.scaling import Scaling, scale_row, scaling_around
from kentroid.kernels.jit import kernel, routine
from kentroid.kernels.simd.tile import (
    absolute_difference,
    aligned_zeros,
    as_panels,
    make_tile,
    padded,
    squared_difference,
)
from kentroid.kernels.simd.vector import WIDTH, fma, load, root, splat, store, widen

METRICS = ("euclidean", "manhattan", "cosine", "precomputed")
EUCLIDEAN, MANHATTAN, COSINE, PRECOMPUTED = range(len(METRICS))

HEIGHT = 4
STRIP = 16 * HEIGHT
"""How many rows `fill_strip` takes at once."""

_squares, _magnitudes = make_tile(squared_difference, HEIGHT), make_tile(absolute_difference, HEIGHT)
_ARANGE = np.arange(STRIP, dtype=np.uint32)
_PIECE = 2048  # rows laid out as panels at once, so that there is no second copy of them all
EDGE = 1e15  # in float32, a very far row stays very far, and its squares stay finite


class Space(NamedTuple):
    """What a kernel needs in order to measure staged rows."""

    metric: int  # an index into METRICS
    data: Dense
    scale: float  # of precomputed distances


class Pairwise:
    """Stages rows of `data`, which under the cosine metric carries the factors that make them unit length.

    A staged distance times `unit` is the true one. Float64 rows are staged as they are. Float32 rows are
    centred and scaled first, and each is then off by up to 2^-24 of its distance from the centre.
    That centre lies amid the rows `among`, by default all.
    """

    def __init__(
        self, data: Dense, metric: str, dtype: Any = np.float64, among: np.ndarray | None = None
    ) -> None:
        self.dtype, self.scaling = np.dtype(dtype), Scaling(np.zeros(data.d), 1.0)
        if self.dtype == np.float32:
            pool = range(data.n) if among is None else among
            landmarks = np.array(pool[:: 1 + len(pool) // 64], np.int64)
            points = np.empty((len(landmarks), data.d))
            _scale_rows(data, landmarks, self.scaling, points)
            self.scaling = scaling_around(points)
        self.space = Space(METRICS.index(metric), data, self.scaling.scale)
        self.unit = self.scaling.scale ** (-2 if metric == "cosine" else -1)

    def points(self, indices: np.ndarray) -> np.ndarray:
        """Some rows, staged. A tile may read past them, so spare rows follow in memory."""
        data, n = self.space.data, len(indices)
        if self.space.metric == PRECOMPUTED:
            return np.asarray(indices, self.dtype).reshape(n, 1).copy()
        scaled = aligned_zeros((n + HEIGHT, data.d), self.dtype)[:n]
        _scale_rows(data, np.ascontiguousarray(indices, np.int64), self.scaling, scaled)
        return np.clip(scaled, -EDGE, EDGE, out=scaled) if self.dtype == np.float32 else scaled

    def panels(self, indices: np.ndarray) -> np.ndarray:
        if len(indices) <= _PIECE:
            return as_panels(self.points(indices), self.dtype)
        features = 1 if self.space.metric == PRECOMPUTED else self.space.data.d
        panels = aligned_zeros((padded(len(indices)) // WIDTH, features, WIDTH), self.dtype)
        for at in range(0, len(indices), _PIECE):
            panels[at // WIDTH : (at + _PIECE) // WIDTH] = self.panels(indices[at : at + _PIECE])
        return panels

    def strip(self) -> np.ndarray:
        """Scratch space for `fill_strip`."""
        return aligned_zeros((STRIP, WIDTH), self.dtype)

    def block(self, points: np.ndarray, panels: np.ndarray) -> np.ndarray:
        """The staged distance from each point to each lane of the panels, the filling included."""
        out = np.empty((len(points), len(panels) * WIDTH), self.dtype)
        _fill_block(self.space, points, panels, self.strip(), out)
        return out

    def sums(
        self, points: np.ndarray, weights: np.ndarray, bounds: np.ndarray, panels: np.ndarray
    ) -> np.ndarray:
        """Per group `points[bounds[g] : bounds[g + 1]]`, the weighted sum of true distances to each lane.

        Weights are float64 and bounds int64. The result is float64, of shape (groups, lanes).
        """
        out = np.empty((len(bounds) - 1, len(panels) * WIDTH))
        _fill_sums(self.space, points, weights, bounds, panels, self.strip(), out)
        return out * self.unit

    def cycles(self, pairs: float) -> float:
        """About the work in so many distances."""
        if self.space.metric == PRECOMPUTED:
            return 4.0 * pairs
        return pairs * (self.space.data.d + 12) * self.dtype.itemsize / 56


@kernel
def _scale_rows(data: Dense, indices: np.ndarray, scaling: Scaling, out: np.ndarray) -> None:
    for at in range(len(indices)):
        scale_row(data, indices[at], scaling, out, at)


@routine
def fill_strip(space: Space, points: np.ndarray, panels: np.ndarray, panel: int, strip: np.ndarray) -> None:
    """Set `strip[r, p]` to the staged distance from `points[r]` (at most `STRIP`) to a panel's lane p."""
    count, d = points.shape
    if space.metric == PRECOMPUTED:
        for r in range(count):
            for lane in range(WIDTH):
                distance = read_one(space.data, int(points[r, 0]), int(panels[panel, 0, lane])) * space.scale
                strip[r, lane] = distance if distance < 1e30 or strip.itemsize == 8 else 1e30
    elif space.metric == MANHATTAN:
        for at in range(0, count, HEIGHT):
            sums = _magnitudes(points, _ARANGE, at, panels, panel, 0, d)
            for r in range(HEIGHT):
                store(strip, (at + r) * WIDTH, sums[r])
    else:
        for at in range(0, count, HEIGHT):
            sums = _squares(points, _ARANGE, at, panels, panel, 0, d)
            for r in range(HEIGHT):
                # Between unit rows, |x - y|^2 = 2 (1 - cosine).
                store(strip, (at + r) * WIDTH, root(sums[r]) if space.metric == EUCLIDEAN else sums[r] * 0.5)


@kernel
def _fill_block(
    space: Space, points: np.ndarray, panels: np.ndarray, strip: np.ndarray, out: np.ndarray
) -> None:
    for start in range(0, len(points), STRIP):
        some = points[start : start + STRIP]
        for panel in range(len(panels)):
            fill_strip(space, some, panels, panel, strip)
            for r in range(len(some)):
                store(out, (start + r) * out.shape[1] + panel * WIDTH, load(strip, r * WIDTH))


@kernel
def _fill_sums(
    space: Space,
    points: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
    panels: np.ndarray,
    strip: np.ndarray,
    out: np.ndarray,
) -> None:
    for group in range(len(out)):
        members = points[bounds[group] : bounds[group + 1]]
        for panel in range(len(panels)):
            store(out, group * out.shape[1] + panel * WIDTH, splat(0.0))
        for start in range(0, len(members), STRIP):
            some = members[start : start + STRIP]
            for panel in range(len(panels)):
                fill_strip(space, some, panels, panel, strip)
                sums = load(out, group * out.shape[1] + panel * WIDTH)
                for r in range(len(some)):
                    sums = fma(widen(load(strip, r * WIDTH)), weights[bounds[group] + start + r], sums)
                store(out, group * out.shape[1] + panel * WIDTH, sums)
