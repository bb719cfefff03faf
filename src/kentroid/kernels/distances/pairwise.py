"""Blocks of distances between rows, under every metric, in float32 or float64.

Distances are summed from differences, not from products, so near rows lose no precision and equal rows are at
exactly zero. Under precomputed distances a scaled row has one feature: its own number.
"""

from typing import Any, NamedTuple

import numpy as np

from kentroid.kernels.data.dense import Dense, read_one
from kentroid.kernels.data.scaling import ROUNDOFF, Scaling, scale_rows, scaling_around
from kentroid.kernels.jit import Array1D, Array2D, Array3D, Real, kernel, routine
from kentroid.kernels.simd.tile import (
    HEIGHT,
    absolute_difference,
    aligned_zeros,
    as_panels,
    make_tile,
    padded,
    squares_tile,
)
from kentroid.kernels.simd.vector import WIDTH, fma, load, root, splat, store, widen

METRICS = ("euclidean", "manhattan", "cosine", "precomputed")
EUCLIDEAN, MANHATTAN, COSINE, PRECOMPUTED = range(len(METRICS))

STRIP = 16 * HEIGHT  # rows that `fill_strip` takes at once: few enough that they stay in the cache

_manhattan_tile = make_tile(absolute_difference, HEIGHT)
_ARANGE = np.arange(STRIP, dtype=np.uint32)
_PIECE = 2048  # rows laid out as panels at once, so that there is no second copy of them all
EDGE = 1e15  # scaled values are clipped here, so that sums of their squares stay finite in float32


def precisions(metric: str) -> tuple[type, ...]:
    """The dtypes worth trying, the quickest first. Precomputed distances are only looked up."""
    return (np.float64,) if metric == "precomputed" else (np.float32, np.float64)


class Space(NamedTuple):
    """What a kernel needs in order to measure scaled rows."""

    metric: int  # an index into METRICS
    data: Dense
    scale: float  # of precomputed distances


class Pairwise:
    """Scales rows of `data`, which under the cosine metric carries the factors that make them unit length.

    A scaled distance times `unit` is the true one. Float64 rows are copied as they are. Float32 rows are
    centred on the rows `among`, by default all, and each is then off by up to 2^-24 of its distance from that
    origin.
    """

    def __init__(
        self, data: Dense, metric: str, dtype: Any = np.float64, among: np.ndarray | None = None
    ) -> None:
        self.dtype, self.scaling = np.dtype(dtype), Scaling(np.zeros(data.d), 1.0)
        if self.dtype == np.float32:
            pool = range(data.n) if among is None else among
            landmarks = np.array(pool[:: 1 + len(pool) // 64], np.int64)
            points = np.empty((len(landmarks), data.d))
            scale_rows(data, landmarks, self.scaling, points)
            self.scaling = scaling_around(points)
        self.space = Space(METRICS.index(metric), data, self.scaling.scale)
        self.unit = self.scaling.scale ** (-2 if metric == "cosine" else -1)

    def points(self, indices: np.ndarray) -> np.ndarray:
        """Some rows, scaled. A tile may read past them, so spare rows follow in memory."""
        data, n = self.space.data, len(indices)
        if self.space.metric == PRECOMPUTED:
            return np.asarray(indices, self.dtype).reshape(n, 1).copy()
        scaled = aligned_zeros((n + HEIGHT, data.d), self.dtype)[:n]
        scale_rows(data, np.ascontiguousarray(indices, np.int64), self.scaling, scaled)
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
        """The scaled distance from each point to each lane of the panels, the padding included."""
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

    def rounding(self, points: np.ndarray) -> np.ndarray:
        """How far the copy of each row may lie from the row, as a length."""
        if self.dtype == np.float64:
            return np.zeros(len(points))
        if self.space.metric == MANHATTAN:
            return ROUNDOFF * np.abs(points).sum(axis=1)
        return ROUNDOFF * np.sqrt(np.einsum("ij,ij->i", points, points))

    def is_accurate(self, points: np.ndarray, distances: np.ndarray, tolerance: float) -> np.ndarray:
        """Whether each row's `rounding` is within a share of these true distances."""
        rounding, lengths = self.rounding(points), distances / self.unit
        if self.space.metric == COSINE:
            lengths = np.sqrt(lengths / 2)
        # Nothing clipped or underflows.
        in_range = (rounding.max() < ROUNDOFF * EDGE / 10) & (lengths > 1e-12)
        return (self.dtype == np.float64) | (in_range & (rounding <= tolerance * lengths))

    def cycles(self, pairs: float) -> float:
        """About the CPU cycles that so many distances take."""
        if self.space.metric == PRECOMPUTED:
            return 4.0 * pairs
        return pairs * (self.space.data.d + 12) * self.dtype.itemsize / 56


@routine
def fill_strip(space: Space, points: np.ndarray, panels: np.ndarray, panel: int, strip: np.ndarray) -> None:
    """Set `strip[r, p]` to the scaled distance from `points[r]` (at most `STRIP`) to a panel's lane p."""
    count, d = points.shape
    if space.metric == PRECOMPUTED:
        for r in range(count):
            for lane in range(WIDTH):
                distance = read_one(space.data, int(points[r, 0]), int(panels[panel, 0, lane])) * space.scale
                strip[r, lane] = distance if distance < 1e30 or strip.itemsize == 8 else 1e30
    elif space.metric == MANHATTAN:
        for at in range(0, count, HEIGHT):
            sums = _manhattan_tile(points, _ARANGE, at, panels, panel, 0, d)
            for r in range(HEIGHT):
                store(strip, (at + r) * WIDTH, sums[r])
    else:
        for at in range(0, count, HEIGHT):
            sums = squares_tile(points, _ARANGE, at, panels, panel, 0, d)
            for r in range(HEIGHT):
                # Between unit rows, |x - y|^2 = 2 (1 - cosine).
                store(strip, (at + r) * WIDTH, root(sums[r]) if space.metric == EUCLIDEAN else sums[r] * 0.5)


@kernel
def _fill_block(
    space: Space, points: Array2D[Real], panels: Array3D[Real], strip: Array2D[Real], out: Array2D[Real]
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
    points: Array2D[Real],
    weights: Array1D[np.float64],
    bounds: Array1D[np.int64],
    panels: Array3D[Real],
    strip: Array2D[Real],
    out: Array2D[np.float64],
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
