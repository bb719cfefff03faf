"""All distances from rows to centres."""

import math
from typing import NamedTuple

import numpy as np

from kentroid.kernels.data.dense import Dense
from kentroid.kernels.data.scaling import Scaling, scale_row, scaling_around
from kentroid.kernels.distances.exact import squared_distance
from kentroid.kernels.jit import Array1D, Array2D, Array3D, Real, inline, kernel
from kentroid.kernels.simd.tile import (
    TALL,
    aligned_zeros,
    as_panels,
    padded,
    tall_product_tile,
)
from kentroid.kernels.simd.vector import WIDTH, bits, first_bit, load, lowest, minimum, root, splat, store

_BATCH = 8 * TALL  # rows that reuse a panel of centres while it is in the cache
_STRETCH = 2048 // WIDTH  # features of a panel that stay in the L1 cache for a whole batch
_ARANGE = np.arange(_BATCH, dtype=np.uint32)

_CANCELLED = 1e-4
"""A squared distance below this share of the row's squared norm has lost digits to cancellation: redo it."""
_CLOSE = 1 + 1e-6
"""Those within this factor of the row's least are redone too, so that their order is exact."""


class _Centers(NamedTuple):
    points: Array2D[np.float64]
    panels: Array3D[np.float64]  # -2 (c - origin)
    norms: Array1D[np.float64]


class Transform:
    """Fills (n, k) blocks with Euclidean distances. A row's first least entry is at its label."""

    def __init__(self, centers: np.ndarray) -> None:
        self.scaling = Scaling(scaling_around(centers).origin, 1.0)
        shifted = centers - self.scaling.origin
        norms = np.full(padded(len(centers)), np.inf)
        norms[: len(centers)] = np.einsum("ij,ij->i", shifted, shifted)
        self.centers = _Centers(centers, as_panels(-2 * shifted, np.float64), norms)

    def __call__(self, data: Dense, out: np.ndarray) -> bool:
        """Returns whether every row was finite."""
        scaled = aligned_zeros((_BATCH, padded(data.d, 16) + 8), np.float64)  # rows in different cache sets
        squared = np.empty((_BATCH, len(self.centers.norms)))
        return _fill(data, self.scaling, self.centers, scaled, np.zeros(_BATCH), squared, out)


@inline
def _write_row(
    data: Dense, row: int, norm: float, centers: np.ndarray, squared: np.ndarray, at: int, out: np.ndarray
) -> bool:
    k, width = out.shape[1], squared.shape[1]
    least = splat(np.inf)
    for first in range(0, k, WIDTH):
        least = minimum(load(squared, at * width + first), least)
    limit = lowest(least) * _CLOSE
    unsure = not limit > _CANCELLED * norm
    limit = _CANCELLED * norm * _CLOSE if unsure else limit
    close = 0
    for first in range(0, k, WIDTH):
        values = load(squared, at * width + first)
        near = bits(values <= limit)
        close += (near != 0) + (near & (near - 1) != 0)
        if row * k + first + WIDTH <= out.size:  # what spills into the next row is overwritten
            store(out, row * k + first, root(values))
        else:
            for j in range(first, k):
                out[row, j] = math.sqrt(squared[at, j])
    if close > 1 or unsure:
        label, exact = 0, np.inf
        for first in range(0, k, WIDTH):
            near = bits(load(squared, at * width + first) <= limit)
            while near and first + first_bit(near) < k:
                j = first + first_bit(near)
                near &= near - 1
                squared[at, j] = value = squared_distance(data, row, centers, j)
                out[row, j] = math.sqrt(value)
                if value < exact:
                    label, exact = j, value
        for j in range(label):
            if out[row, j] <= out[row, label]:  # rounding has made a tie
                out[row, j] = out[row, label] * (1 + np.finfo(out.dtype).eps) + np.finfo(out.dtype).tiny
    return norm < np.inf


@kernel
def _fill(
    data: Dense,
    scaling: Scaling,
    centers: _Centers,
    scaled: Array2D[np.float64],
    norms: Array1D[np.float64],
    squared: Array2D[np.float64],
    out: Array2D[Real],
) -> bool:
    finite, width = True, squared.shape[1]
    for start in range(0, data.n, _BATCH):
        size = data.n - start if data.n - start < _BATCH else _BATCH
        for at in range(size):
            norms[at] = scale_row(data, start + at, scaling, scaled, at)
        for first in range(0, width, WIDTH):
            for f in range(0, data.d, _STRETCH):
                stop = f + _STRETCH if f + _STRETCH < data.d else data.d
                for at in range(0, size, TALL):
                    products = tall_product_tile(scaled, _ARANGE, at, centers.panels, first // WIDTH, f, stop)
                    for r in range(TALL):
                        place = (at + r) * width + first
                        so_far = load(squared, place) if f else load(centers.norms, first) + norms[at + r]
                        store(squared, place, products[r] + so_far)
        for at in range(size):
            finite &= _write_row(data, start + at, norms[at], centers.points, squared, at, out)
    return finite
