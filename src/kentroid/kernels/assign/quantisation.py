"""Int16 quantisation of scaled points: their products are faster than float32's, in half the memory.

A point is scaled to the length `LENGTH` and rounded to integers, two features to an int32. Products of these
are exact. The only error is that the point x has moved, by at most `quantisation_error(d)` |x|.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int16, int32

from kentroid.kernels.compiler.toolkit import cgutils, intrinsic, ir
from kentroid.kernels.data.dense import Dense, load_columns, prefetch_row
from kentroid.kernels.data.scaling import INFINITY, ZERO, Scaling, rounding_margin, scale_row
from kentroid.kernels.jit import Array1D, Array2D, cpu_has, inline, routine
from kentroid.kernels.simd.tile import (
    HEIGHT,
    aligned_zeros,
    make_tile,
    padded,
)
from kentroid.kernels.simd.vector import (
    INT32,
    WIDTH,
    Vec,
    bits_of_floats,
    emit_join,
    emit_shuffle,
    floats_of_bits,
    load,
    maximum,
    narrow,
    root,
    splat,
    store,
    where,
)

LENGTH = 32000  # just under 2^15, so that a feature fits an int16 and a product of points an int32
_ROUNDER = float32(1.5 * 2**23)  # adding it leaves the nearest integer in a float's last bits
_ARANGE = np.arange(WIDTH, dtype=np.uint32)
SHORTEST = float32(1e-12)  # shorter points get the step of one this long, so that its square cannot underflow
MARGIN = rounding_margin(0)  # for the few float32 operations from an integer product to a lower bound
LONGEST_ROW = 100_000
"""With more features, the rounding of the norm that sets the step could overflow an int16."""
_PREFETCH_AHEAD = 4  # rows: early enough to hide a cache miss, late enough to stay in the cache

_MULTIPLY_PAIRS = (
    ("avx512bw", 16, "avx512.pmaddw.d.512"),
    ("avx2", 8, "avx2.pmadd.wd"),
    ("sse2", 4, "sse2.pmadd.wd"),
)


def quantisation_error(d: int) -> float:
    """Each feature moves by at most half a step. 4% more covers the float32 work that sets the step."""
    return 1.04 * 0.5 * math.sqrt(d) / LENGTH


def pair_product(builder: Any, x: Any, y: Any, running: Any) -> Any:
    """A tile's term: each lane gains the product of two pairs of int16."""
    count = x.type.count
    x, y = (builder.bitcast(value, ir.VectorType(ir.IntType(16), 2 * count)) for value in (x, y))
    for feature, lanes, name in _MULTIPLY_PAIRS:
        if cpu_has(feature) and lanes <= count:
            signature = ir.FunctionType(
                ir.VectorType(INT32, lanes), [ir.VectorType(ir.IntType(16), 2 * lanes)] * 2
            )
            function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.x86.{name}")
            parts = [
                builder.call(
                    function, [emit_shuffle(builder, v, v, range(at, at + 2 * lanes)) for v in (x, y)]
                )
                for at in range(0, 2 * count, 2 * lanes)
            ]
            return builder.add(running, emit_join(builder, parts))
    products = builder.mul(*(builder.sext(value, ir.VectorType(INT32, 2 * count)) for value in (x, y)))
    even, odd = (emit_shuffle(builder, products, products, range(at, 2 * count, 2)) for at in (0, 1))
    return builder.add(running, builder.add(even, odd))


tile = make_tile(pair_product, HEIGHT)


@intrinsic
def add_squares(_: Any, pairs: Any, running: Any) -> Any:
    return running(pairs, running), lambda _, builder, sig, args: pair_product(builder, args[0], *args)


class Buffers(NamedTuple):
    """Scratch space for `quantise_panel`."""

    scaled: Array2D[np.float32]  # (WIDTH, features) float32, padded with zeros
    shorts: Array2D[np.int16]  # (WIDTH, features) int16
    norms: Array1D[np.float32]  # (WIDTH,)
    scales: Array1D[np.float32]  # (WIDTH,)


class Quantised(NamedTuple):
    """Quantised points, one to a row. The place past the last centre is infinitely far."""

    pairs: Array2D[np.int32]  # int32
    units: Array1D[np.float32]  # the length of one integer step; for a centre, times -2
    norms: Array1D[np.float32]  # squared, less the margin


def make_buffers(d: int) -> Buffers:
    shape = WIDTH, padded(d)
    return Buffers(aligned_zeros(shape), aligned_zeros(shape, int16), *np.empty((2, WIDTH), float32))


def make_quantised(k: int, d: int) -> Quantised:
    places = padded(k + 1)
    pairs = np.zeros((k + 1, panel_shape(d)[0] - 2), int32)
    return Quantised(pairs, np.zeros(places, float32), np.full(places, np.inf, float32))


def panel_shape(d: int) -> tuple[int, int]:
    """A quantised panel has a line for each pair of features, then the rows' units and squared norms."""
    return padded(d, 8) // 2 + 2, WIDTH


@inline
def units_of(panels: np.ndarray, panel: int) -> Vec:
    return floats_of_bits(load(panels, ((panel + 1) * panels.shape[1] - 2) * WIDTH))


@inline
def norms_of(panels: np.ndarray, panel: int) -> Vec:
    return floats_of_bits(load(panels, ((panel + 1) * panels.shape[1] - 1) * WIDTH))


@inline
def finish_panel(panels: np.ndarray, panel: int, units: Vec, squares: Vec) -> None:
    end = (panel + 1) * panels.shape[1] * WIDTH
    store(panels, end - 2 * WIDTH, bits_of_floats(units))
    store(panels, end - WIDTH, bits_of_floats(where(units > ZERO, narrow(squares) * units * units, INFINITY)))


@inline
def rounded(values: Vec) -> Vec:
    """The nearest integers, in the low 16 bits."""
    return bits_of_floats(values + _ROUNDER)


@routine
def quantise_panel(
    data: Dense,
    index: np.ndarray,
    at: int,
    scaling: Scaling,
    limit: float,
    buffers: Buffers,
    panels: np.ndarray,
    panel: int,
) -> None:
    """Quantise the rows `index[at : at + WIDTH]`. One with a squared norm past `limit` is infinitely far."""
    scaled, shorts, norms, scales = buffers
    width = scaled.shape[1]
    for lane in range(WIDTH):
        if at + lane + _PREFETCH_AHEAD < index.shape[0]:
            prefetch_row(data, index[at + lane + _PREFETCH_AHEAD])
        norms[lane] = scale_row(data, index[at + lane], scaling, scaled, lane)
    units = maximum(root(load(norms, 0)), SHORTEST) / LENGTH
    store(scales, 0, splat(float32(1)) / units)
    for lane in range(WIDTH):
        for f in range(lane * width, (lane + 1) * width, WIDTH):
            store(shorts, f, rounded(load(scaled, f) * scales[lane]))
    squares = splat(int32(0))
    for line in range(0, panels.shape[1] - 2, 4):
        columns = load_columns(shorts.ctypes.data + 4 * line, width // 2, _ARANGE, 0)
        for c in range(4):
            pairs = bits_of_floats(columns[c])
            squares = add_squares(pairs, squares)
            store(panels, (panel * panels.shape[1] + line + c) * WIDTH, pairs)
    finish_panel(panels, panel, where(load(norms, 0) < limit, units, ZERO), squares)
