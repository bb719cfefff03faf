"""Sketches: short vectors whose products bound the products of long ones.

For a matrix B of norm at most 1, the *sketch* of z is B z, and its *tail* is sqrt(|z|^2 - |B z|^2). Then x.c
is at most the product of the sketches plus that of the tails. With principal axes in B, this is often tight
enough to rule out most centres. Sketches are made from int16 points, and rounded again as
`quantisation` says of bytes. By Cauchy-Schwarz, the tail and that error combine into one.
"""

import math

import numpy as np
from numpy import float32, int32

from kentroid.kernels.assign.integer_products import FAST_BYTES, add_byte_products, flip_bits, short_tile
from kentroid.kernels.assign.quantisation import (
    LENGTH,
    NORMS,
    SIGN_BITS,
    UNITS,
    Quantised,
    fact_of,
    finish_panel,
    make_quantised,
    move_of,
    product_error,
    rounded,
    words_in,
)
from kentroid.kernels.data.scaling import ZERO
from kentroid.kernels.jit import routine
from kentroid.kernels.simd.tile import HEIGHT, padded
from kentroid.kernels.simd.vector import WIDTH, Vec, fma, load, maximum, narrow, root, splat, store

LONGEST_SKETCH = 128  # features: a longer sketch is tighter, but costs more for each centre
_ARANGE = np.arange(LONGEST_SKETCH, dtype=np.uint32)
_BITS = 8 if FAST_BYTES else 16
_PER_WORD, _MASK = 32 // _BITS, (1 << _BITS) - 1
_LARGEST = float32(127 if FAST_BYTES else 4000)  # a longest sketch's products fit an int32
_ROUNDING = float32(1e-4)  # of a squared norm: more than the float32 sums of a longest sketch can lose


def quantised_basis(axes: np.ndarray) -> Quantised:
    """B for some orthonormal `axes`, with rows of zeros up to a whole number of words."""
    count, d = axes.shape
    shorts = np.zeros((padded(count, 4 * _PER_WORD), padded(d, 8)), np.int16)
    shorts[:count, :d] = np.rint(axes * LENGTH)
    gram = np.einsum("if,jf->ij", shorts, shorts, dtype=np.float64)
    unit = (1 - 1e-6) / math.sqrt(np.abs(gram).sum(axis=1).max() or 1)  # Gershgorin's bound on the norm
    return make_quantised(0, d)._replace(words=shorts.view(int32), units=np.full(1, unit, float32))


@routine
def sketch_panel(
    basis: Quantised, quantised: np.ndarray, panel: int, along: np.ndarray, sketches: np.ndarray, to: int
) -> Vec:
    """Fill `sketches[to]` from `quantised[panel]`, by way of `along`. Returns the offsets of `Quantised`."""
    length, units = basis.words.shape[0], fact_of(quantised, panel, UNITS)
    taken, largest = splat(ZERO), splat(float32(1))
    for first in range(0, length, HEIGHT):
        products = short_tile(basis.words, _ARANGE, first, quantised, panel, 0, words_in(quantised))
        for r in range(HEIGHT):
            values = narrow(products[r]) * basis.units[0]
            taken, largest = fma(values, values, taken), maximum(maximum(values, values * -1), largest)
            store(along, (first + r) * WIDTH, values)
    scales, moves, excess = splat(_LARGEST) / largest, splat(ZERO), splat(int32(0))
    for line in range(length // _PER_WORD):
        words = splat(int32(0))
        for at in range(_PER_WORD):
            values = load(along, (line * _PER_WORD + at) * WIDTH) * scales
            words = words | (rounded(values) & _MASK) << at * _BITS
            moves = fma(move_of(values), move_of(values), moves)
        if FAST_BYTES:
            words, excess = flip_bits(words, SIGN_BITS), add_byte_products(splat(SIGN_BITS), words, excess)
        store(sketches, (to * sketches.shape[1] + line) * WIDTH, words)
    norms, steps = fact_of(quantised, panel, NORMS), units / scales
    errors = product_error(root(moves) * steps, root(taken) * units, _LARGEST)
    tails = maximum(norms - taken * units * units, ZERO) + norms * _ROUNDING
    finish_panel(sketches, to, steps, norms, root(fma(errors, errors, tails)))
    return flip_bits(excess, int32(-1)) + 1
