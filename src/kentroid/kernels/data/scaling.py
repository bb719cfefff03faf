"""Centring and scaling, which let float32 filter the candidates for an exact label.

A *scaled* point is (x - origin) * scale, rounded to float32. The origin lies among the centres, and the scale
gives them about unit norm. From scaled points come a lower and an upper bound on the squared distance, which
hold for any rounding. A row goes on to float64 only if the bounds of two centres overlap. So a poor scaling
costs time, but never changes a label.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32

from kentroid.kernels.data.dense import (
    RUN,
    Dense,
    doubles_at,
    is_float32,
    load_columns,
    load_float32,
    load_run,
    read_columns,
    read_one,
    read_run,
    row_factor,
    splat_run,
)
from kentroid.kernels.distances.exact import squared_distance
from kentroid.kernels.jit import Array1D, Array2D, Real, inline, kernel, routine
from kentroid.kernels.simd.vector import WIDTH, Vec, fma, highest, load, splat, store, total, where

ROUNDOFF = 2.0**-24  # u, the relative error of one rounding to float32
ROUND_UP, ROUND_DOWN = float32(1 + 8 * ROUNDOFF), float32(1 - 8 * ROUNDOFF)
"""Factors that keep an upper or a lower bound valid through a few more roundings."""
TINY = float32(1e-30)  # more than underflow can take from a squared distance
HUGE = float32(1e30)  # a row whose scaled squared norm or distance is larger is left to float64
OUT_OF_RANGE = float32(1e33)
"""A centre with over ten times this squared norm is stored as zeros with this norm, still a lower bound."""
ZERO, INFINITY = float32(0), float32(np.inf)
_MAX_POINTS = 64  # that `scaling_around` reads: a rough origin is enough, and the cost must not grow with k
_FAR = 3  # a point beyond this many mean squared distances would pull the origin away from the others


class Scaling(NamedTuple):
    origin: Array1D[np.float64]  # (d,) float64
    scale: float
    # The origin again, if float32 holds it and the scale exactly.
    origin32: Array1D[np.float32] = np.empty(0, float32)


def rounding_margin(d: int) -> float32:
    """Bounds the error of a scaled squared distance, as a share of |x|^2 + |c|^2.

    The product and the two norms each take at most d roundings. 24 more cover the scaling and the last sums.
    """
    return float32((3 * d + 24) * ROUNDOFF)


@inline
def less_margin(norm: Vec, margin: float) -> Vec:
    """A squared norm less its share of the margin. Two of these, less 2 x.c, are a lower bound."""
    return norm * (float32(1) - margin) - TINY


@inline
def upper_bound_of(lower_bound: Vec, norm: Vec, margin: float) -> Vec:
    """At least the squared distance D, for a row of squared norm `norm`, since |c|^2 <= 2 |x|^2 + 2 D."""
    upper_bound = (lower_bound + norm * (float32(6) * margin) + float32(4) * TINY) * (
        ROUND_UP + float32(5) * margin
    )
    return where(upper_bound + norm < HUGE, upper_bound, INFINITY)


@inline
def bounds_of_differences(first: Vec, second: Vec, norm: Vec, margin: float) -> tuple[Vec, Vec]:
    """An upper bound for `first` and a lower bound for `second`, which are sums of squared differences.

    Nothing cancels in such sums, so only the rounding of the points counts. It moves a distance D by at most
    u (2 |x| + D), and D^2 by about 4 u |x| D, which is at most t D^2 + 4 u^2 |x|^2 / t for any t. Here t =
    2^-12.
    """
    relative, absolute = margin + float32(2.0**-12), norm * float32(4.5 * 2**12 * ROUNDOFF**2) + TINY
    upper_bound = (first + absolute) * (ROUND_UP + float32(1.1) * relative)
    return where(upper_bound + norm < HUGE, upper_bound, INFINITY), second * (
        ROUND_DOWN - relative
    ) - absolute


@kernel
def _locate(points: Array2D[np.float64], origin: Array1D[np.float64], squared: Array1D[np.float64]) -> float:
    """Set `origin` to the mean of the points that are not far out. Returns their mean squared distance."""
    k, d = points.shape
    reach = spread = np.inf
    for _ in range(4):
        count = 0
        for j in range(k):
            if squared[j] <= reach:
                count += 1
                for f in range(d):
                    origin[f] = points[j, f] if count == 1 else origin[f] + (points[j, f] - origin[f]) / count
        mean, farthest = 0.0, 0.0
        for j in range(k):
            inside, distance = squared[j] <= reach, 0.0
            for f in range(d):
                distance += (points[j, f] - origin[f]) * (points[j, f] - origin[f])
            squared[j] = distance
            if inside:
                mean += distance / count
                farthest = distance if distance > farthest else farthest
        if mean > 0:
            spread = mean
        if farthest <= _FAR * mean:
            break
        reach = _FAR * mean
    return spread


def scaling_around(points: np.ndarray) -> Scaling:
    points = np.ascontiguousarray(points[:: 1 + len(points) // _MAX_POINTS])
    origin, origin32 = np.empty(points.shape[1]), np.empty(points.shape[1], float32)
    spread = _locate(points, origin, np.zeros(len(points)))
    # The cap keeps TINY above the distances that underflow in float64, where they count as ties.
    scale = 2.0 ** min(-(math.frexp(spread)[1] // 2), 470) if spread < math.inf else 1.0
    return (
        Scaling(origin, scale, origin32) if _round_origin(origin, scale, origin32) else Scaling(origin, scale)
    )


@kernel
def _round_origin(origin: Array1D[np.float64], scale: float, origin32: Array1D[np.float32]) -> bool:
    """Move the origin to the nearest float32 point, unless that is far off."""
    squared = 0.0
    for f in range(origin.shape[0]):
        origin32[f] = origin[f]
        squared += (origin32[f] - origin[f]) * (origin32[f] - origin[f])
    if not (squared * scale * scale < 1 and 1e-30 < scale < 1e30):
        return False
    for f in range(origin.shape[0]):
        origin[f] = origin32[f]
    return True


@inline
def scale_value(data: Dense, row: int, f: int, scaling: Scaling) -> float:
    return (read_one(data, row, f) * row_factor(data, row) - scaling.origin[f]) * scaling.scale


@routine
def scale_row(data: Dense, row: int, scaling: Scaling, out: np.ndarray, at: int) -> float:
    """Write a scaled row to `out[at]`, in that array's precision, and return its squared norm."""
    d, factor, start = data.d, row_factor(data, row), at * out.shape[1]
    done, norm = 0, 0.0
    if out.itemsize == 4 and is_float32(data) and scaling.origin32.shape[0] and d >= WIDTH:
        done, singles = d & -WIDTH, splat(ZERO)
        for f in range(0, done, WIDTH):
            scaled = (
                load_float32(data.address + 4 * (row * d + f)) - load(scaling.origin32, f)
            ) * scaling.scale
            singles = fma(scaled, scaled, singles)
            store(out, start + f, scaled)
        norm = total(singles)
    if d - done >= RUN:
        doubles = splat_run(0.0)
        for f in range(done, d & -RUN, RUN):
            values = (read_run(data, row, f) * factor - load_run(scaling.origin, f)) * scaling.scale
            doubles = fma(values, values, doubles)
            store(out, start + f, values)
        norm += total(doubles)
    for f in range(d & -RUN, d):
        out[at, f] = value = scale_value(data, row, f, scaling)
        norm += value * value
    return norm


@kernel
def scale_rows(data: Dense, indices: Array1D[np.int64], scaling: Scaling, out: Array2D[Real]) -> None:
    for at in range(len(indices)):
        scale_row(data, indices[at], scaling, out, at)


@inline
def scale_panel(
    data: Dense, index: np.ndarray, at: int, scaling: Scaling, panels: np.ndarray, panel: int
) -> None:
    """Write the scaled rows `index[at : at + WIDTH]` to a float32 panel."""
    d, start = data.d, panel * data.d * WIDTH
    # Columns are read four at a time, which at the very end of the array would run past it.
    if d & 3 and highest(load(index, at)) + 4 > data.n:
        for lane in range(WIDTH):
            for f in range(d):
                panels[panel, f, lane] = scale_value(data, index[at + lane], f, scaling)
    elif is_float32(data) and scaling.origin32.shape[0]:
        for f in range(0, d, 4):
            singles = load_columns(data.address + 4 * f, d, index, at)
            for c in range(4):
                if f + c < d:
                    store(
                        panels,
                        start + (f + c) * WIDTH,
                        (singles[c] - scaling.origin32[f + c]) * scaling.scale,
                    )
    else:
        factors = doubles_at(data.factors, index, at) if data.factors else splat(1.0)
        for f in range(0, d, 4):
            doubles = read_columns(data, index, at, f)
            for c in range(4):
                if f + c < d:
                    offsets = doubles[c] * factors - scaling.origin[f + c]
                    store(panels, start + (f + c) * WIDTH, offsets * scaling.scale)


@inline
def drift_of(centers: Dense, previous: np.ndarray, center: int, scale: float) -> float32:
    """An upper bound on the scaled distance that a centre has moved."""
    return float32(math.sqrt(squared_distance(centers, center, previous, center)) * scale) * ROUND_UP + TINY
