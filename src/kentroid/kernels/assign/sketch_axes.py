"""Matrix products and Gram-Schmidt, for choosing a sketch's axes.

BLAS is avoided, because its threads keep spinning after a call and take the CPUs from the next pass.
"""

import math

import numpy as np

from kentroid.kernels.data.scaling import ZERO
from kentroid.kernels.jit import Array1D, Array2D, Array3D, kernel
from kentroid.kernels.simd.tile import (
    TALL,
    as_panels,
    padded,
    tall_product_tile,
)
from kentroid.kernels.simd.vector import WIDTH, fma, load, splat, store, total


@kernel
def _multiply(
    left: Array2D[np.float32],
    arange: Array1D[np.uint32],
    panels: Array3D[np.float32],
    out: Array2D[np.float32],
) -> None:
    for panel in range(panels.shape[0]):
        for at in range(0, left.shape[0], TALL):
            sums = tall_product_tile(left, arange, at, panels, panel, 0, left.shape[1])
            for r in range(TALL):
                store(out, (at + r) * out.shape[1] + panel * WIDTH, sums[r])


def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right.T` in float32."""
    arange = np.arange(padded(len(left), TALL), dtype=np.uint32) % len(left)
    out = np.empty((len(arange), padded(len(right))), np.float32)
    _multiply(np.ascontiguousarray(left, np.float32), arange, as_panels(right), out)
    return out[: len(left), : len(right)]


@kernel
def _gram_schmidt(rows: Array2D[np.float32]) -> None:
    width = rows.shape[1]
    for row in range(rows.shape[0]):
        for step in range(2 * row + 1):  # twice against each earlier row, then against itself
            other, sums = step % row if step < 2 * row else row, splat(ZERO)
            for f in range(0, width, WIDTH):
                sums = fma(load(rows, row * width + f), load(rows, other * width + f), sums)
            overlap = total(sums)
            scale = 1 / math.sqrt(overlap) if overlap > 1e-30 else 0.0
            for f in range(0, width, WIDTH):
                values, along = load(rows, row * width + f), load(rows, other * width + f)
                store(rows, row * width + f, values * scale if other == row else values - along * overlap)


def orthonormal(rows: np.ndarray) -> np.ndarray:
    """Each row less its parts along the earlier ones, at unit length; zeros where nothing is left."""
    count, d = rows.shape
    wide = np.zeros((count, padded(d)), np.float32)
    wide[:, :d] = rows
    _gram_schmidt(wide)
    return wide[:, :d]
