"""Sketches: short vectors whose distances are lower bounds on the distances of long ones.

For a matrix B of norm at most 1, the *sketch* of z is B z followed by the residual sqrt(|z|^2 - |B z|^2). It
has the same norm as z, so it is quantised and scored in the same way. With principal axes in B, the bound is
often tight enough to rule out most centres.
"""

import math

import numpy as np
from numpy import float32, int32

from kentroid.kernels.assign.integer_products import add_short_products, short_tile
from kentroid.kernels.assign.quantisation import (
    ERRORS,
    LENGTH,
    NORMS,
    UNITS,
    Quantised,
    fact_of,
    finish_panel,
    make_quantised,
    rounded,
    words_in,
)
from kentroid.kernels.data.scaling import ROUNDOFF, ZERO
from kentroid.kernels.jit import routine
from kentroid.kernels.simd.tile import HEIGHT, padded
from kentroid.kernels.simd.vector import WIDTH, fma, maximum, narrow, root, splat, store

LONGEST_SKETCH = 128  # features: a longer sketch is tighter, but costs more for each centre
_ARANGE = np.arange(LONGEST_SKETCH, dtype=np.uint32)
_NORM = 0.995
"""The norm of B. It keeps the residual near |z| / 10 or above, where its square root is well conditioned."""


def quantised_basis(axes: np.ndarray) -> Quantised:
    """B for some orthonormal `axes`, with a last row of zeros in the place of the residual."""
    count, d = axes.shape
    shorts = np.zeros((count + 1, padded(d, 8)), np.int16)
    shorts[:count, :d] = np.rint(axes * LENGTH)
    gram = np.einsum("if,jf->ij", shorts, shorts, dtype=np.float64)
    unit = _NORM / math.sqrt(np.abs(gram).sum(axis=1).max() or 1)  # Gershgorin's bound on the norm
    return make_quantised(count, d)._replace(words=shorts.view(int32), units=np.full(1, unit, float32))


def sketching_error(length: int) -> float:
    """What sketching adds to the error of int16: rounding to integers, and float32 sums under the root."""
    return 1.04 * (0.5 * math.sqrt(length) / LENGTH + 6 * (length + 24) * ROUNDOFF)


@routine
def sketch_panel(basis: Quantised, quantised: np.ndarray, panel: int, sketches: np.ndarray, to: int) -> None:
    """Fill `sketches[to]` from `quantised[panel]`."""
    length, units = basis.words.shape[0], fact_of(quantised, panel, UNITS)
    taken, squares = splat(ZERO), splat(int32(0))
    for first in range(0, length, HEIGHT):
        products = short_tile(basis.words, _ARANGE, first, quantised, panel, 0, words_in(quantised))
        for r in range(0, HEIGHT, 2):
            even, odd = narrow(products[r]) * basis.units[0], narrow(products[r + 1]) * basis.units[0]
            taken = fma(even, even, fma(odd, odd, taken))
            if first + r + 2 == length:
                odd = root(maximum(fact_of(quantised, panel, NORMS) / (units * units) - taken, ZERO))
            pairs = rounded(even) & 0xFFFF | rounded(odd) << 16
            squares = add_short_products(pairs, pairs, squares)
            store(sketches, (to * sketches.shape[1] + (first + r) // 2) * WIDTH, pairs)
    finish_panel(sketches, to, units, narrow(squares) * units * units, fact_of(quantised, panel, ERRORS))
