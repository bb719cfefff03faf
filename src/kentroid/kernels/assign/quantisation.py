"""Quantisation of scaled points to int16 or to bytes, which multiply faster than float32 in less memory.

A point x is rounded to x', a whole number of its own *unit* in each feature. Products of such points are
exact, so the only error is the move r = |x - x'|. Each format bounds its effect by a point's *error*.

- Int16: the error is r, and |x - c| is within r_x + r_c of |x' - c'|. That stays tight for tight clusters.
- Bytes: x.c is within r_x |c'| + |x| r_c of x'.c', which is tighter where centres lie near the origin, as the
  means of embeddings do. By Cauchy-Schwarz, that is at most the product of the two points' errors
  sqrt(r^2 / t + t (|x| + r)^2), for any t.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, int16, int32

from kentroid.kernels.assign.integer_products import add_byte_products, add_short_products, flip_bits
from kentroid.kernels.data.dense import Dense, load_columns, prefetch_row
from kentroid.kernels.data.scaling import INFINITY, ZERO, Scaling, rounding_margin, scale_row
from kentroid.kernels.jit import Array1D, Array2D, inline, routine
from kentroid.kernels.simd.tile import aligned_zeros, padded
from kentroid.kernels.simd.vector import (
    WIDTH,
    Vec,
    bits_of_floats,
    floats_of_bits,
    fma,
    highest,
    load,
    maximum,
    narrow,
    root,
    splat,
    store,
    total,
    where,
)

LENGTH = 32000  # of a point in int16: just under 2^15, so that a product of points fits an int32
_LARGEST_BYTE = float32(127)  # a point in bytes has this as its largest feature
_TYPICAL_MOVE = float32(0.8)  # t times the largest feature. r / |x| makes it 0.5 if uniform, 0.9 if Gaussian
SIGN_BITS = int32(-0x7F7F7F80)  # 0x80 in each byte of a word: flipping it adds 128 to a signed byte
_ROUNDER = float32(1.5 * 2**23)  # adding it leaves the nearest integer in a float's last bits
_SAFETY = float32(1.04)  # covers the float32 work that sets a unit and an error
_ARANGE = np.arange(WIDTH, dtype=np.uint32)
SHORTEST = float32(1e-12)  # shorter points get the unit of one this long, so that its square cannot underflow
LONGEST_ROW = 100_000
"""With more features, the rounding of the norm that sets the unit could overflow an int16."""
_PREFETCH_AHEAD = 4  # rows: early enough to hide a cache miss, late enough to stay in the cache

UNITS, NORMS, ERRORS = FACTS = 3, 2, 1
"""A quantised panel has a line for each word, then these lines, counted from its end. Norms are squared."""


class Format(NamedTuple):
    is_bytes: bool
    move: float32  # for int16: r, as a share of the point's norm
    margin: float32  # for the float32 operations that lead to a lower bound


def short_format(d: int) -> Format:
    """Each feature moves by at most half a unit. That is so little that it is not worth measuring."""
    return Format(False, float32(_SAFETY * 0.5 * math.sqrt(d) / LENGTH), rounding_margin(0))


def byte_format(d: int) -> Format:
    return Format(True, ZERO, rounding_margin(d))


class Buffers(NamedTuple):
    """Scratch space for `quantise_panel`."""

    scaled: Array2D[np.float32]  # (WIDTH, features), padded with zeros
    words: Array2D[np.int32]  # the rows once rounded, padded to whole vectors,
    shorts: Array2D[np.int16]  # and the same memory
    bytes: Array2D[np.int8]  # twice more
    norms: Array1D[np.float32]  # (WIDTH,)
    scales: Array1D[np.float32]  # (WIDTH,)
    moves: Array1D[np.float32]  # (WIDTH,): squared, in units


class Quantised(NamedTuple):
    """Quantised points, one to a row. The place past the last centre is infinitely far."""

    words: Array2D[np.int32]
    units: Array1D[np.float32]  # for a centre, times -2
    norms: Array1D[np.float32]  # squared, less the margin
    errors: Array1D[np.float32]  # for a centre, times -2
    offsets: Array1D[np.int32]  # for bytes: undoes the 128 that the rows' features gain to be unsigned


def make_buffers(d: int) -> Buffers:
    scaled, words = aligned_zeros((WIDTH, padded(d))), aligned_zeros((WIDTH, padded(-(-d // 2))), int32)
    return Buffers(scaled, words, words.view(int16), words.view(np.int8), *np.zeros((3, WIDTH), float32))


def make_quantised(k: int, d: int, is_bytes: bool = False) -> Quantised:
    places = padded(k + 1)
    # Whole vectors fit.
    words = aligned_zeros((k + WIDTH // 4, panel_shape(d, is_bytes)[0] - len(FACTS)), int32)
    units, errors = np.zeros((2, places), float32)
    return Quantised(words, units, np.full(places, np.inf, float32), errors, np.zeros(places, int32))


def panel_shape(d: int, is_bytes: bool = False) -> tuple[int, int]:
    return padded(-(-d // (4 if is_bytes else 2)), 4) + len(FACTS), WIDTH


@inline
def words_in(panels: np.ndarray) -> int:
    return panels.shape[1] - len(FACTS)


@inline
def fact_of(panels: np.ndarray, panel: int, fact: int) -> Vec:
    return floats_of_bits(load(panels, ((panel + 1) * panels.shape[1] - fact) * WIDTH))


@inline
def set_fact(panels: np.ndarray, panel: int, fact: int, values: Vec) -> None:
    store(panels, ((panel + 1) * panels.shape[1] - fact) * WIDTH, bits_of_floats(values))


@inline
def finish_panel(panels: np.ndarray, panel: int, units: Vec, norms: Vec, errors: Vec) -> None:
    """A point with the unit 0 is infinitely far."""
    set_fact(panels, panel, UNITS, units)
    set_fact(panels, panel, NORMS, where(units > ZERO, norms, INFINITY))
    set_fact(panels, panel, ERRORS, where(units > ZERO, errors, ZERO))


@inline
def rounded(values: Vec) -> Vec:
    """The nearest integers, in the low 16 bits."""
    return bits_of_floats(values + _ROUNDER)


@inline
def move_of(values: Vec) -> Vec:
    return values + _ROUNDER - _ROUNDER - values


@inline
def product_error(moves: Vec, lengths: Vec, largest: float) -> Vec:
    """The error of points that were rounded with this as their `largest` feature."""
    typical = _TYPICAL_MOVE / largest
    return root(moves * moves / typical + (lengths + moves) * (lengths + moves) * typical) * _SAFETY


@inline
def _round_to_shorts(buffers: Buffers) -> Vec:
    """Returns the units."""
    scaled, scales, width = buffers.scaled, buffers.scales, buffers.scaled.shape[1]
    units = maximum(root(load(buffers.norms, 0)), SHORTEST) / LENGTH
    store(scales, 0, splat(float32(1)) / units)
    for lane in range(WIDTH):
        for f in range(0, width, WIDTH):
            values = load(scaled, lane * width + f) * scales[lane]
            store(buffers.shorts, lane * buffers.shorts.shape[1] + f, rounded(values))
    return units


@inline
def _round_to_bytes(buffers: Buffers) -> Vec:
    """Returns the units."""
    scaled, scales, width = buffers.scaled, buffers.scales, buffers.scaled.shape[1]
    for lane in range(WIDTH):
        sizes = bits_of_floats(splat(SHORTEST))
        for f in range(lane * width, (lane + 1) * width, WIDTH):
            sizes = maximum(bits_of_floats(load(scaled, f)) & 0x7FFFFFFF, sizes)
        scales[lane] = highest(floats_of_bits(sizes))
    units = load(scales, 0) / _LARGEST_BYTE
    store(scales, 0, splat(float32(1)) / units)
    for lane in range(WIDTH):
        moves = splat(ZERO)
        for f in range(0, width, WIDTH):
            values = load(scaled, lane * width + f) * scales[lane]
            store(buffers.bytes, lane * buffers.bytes.shape[1] + f, rounded(values))
            moves = fma(move_of(values), move_of(values), moves)
        buffers.moves[lane] = total(moves)
    return units


@routine
def quantise_panel(
    data: Dense,
    index: np.ndarray,
    at: int,
    scaling: Scaling,
    form: Format,
    limit: float,
    buffers: Buffers,
    panels: np.ndarray,
    panel: int,
) -> Vec:
    """Quantise the rows `index[at : at + WIDTH]`. One with a squared norm past `limit` is infinitely far.

    Bytes are stored with 128 added. Returns the offsets of `Quantised`.
    """
    for lane in range(WIDTH):
        if at + lane + _PREFETCH_AHEAD < index.shape[0]:
            prefetch_row(data, index[at + lane + _PREFETCH_AHEAD])
        buffers.norms[lane] = scale_row(data, index[at + lane], scaling, buffers.scaled, lane)
    units = _round_to_bytes(buffers) if form.is_bytes else _round_to_shorts(buffers)
    squares = excess = splat(int32(0))
    for line in range(0, words_in(panels), 4):
        columns = load_columns(buffers.words.ctypes.data + 4 * line, buffers.words.shape[1], _ARANGE, 0)
        for c in range(4):
            words = signed = bits_of_floats(columns[c])
            if form.is_bytes:
                words = flip_bits(signed, SIGN_BITS)
                excess = add_byte_products(splat(SIGN_BITS), signed, excess)
            else:
                squares = add_short_products(words, words, squares)
            store(panels, (panel * panels.shape[1] + line + c) * WIDTH, words)
    norms = load(buffers.norms, 0)
    lengths, units = root(norms) + SHORTEST, where(norms < limit, units, ZERO)
    if form.is_bytes:
        errors = product_error(root(load(buffers.moves, 0)) * units, lengths, _LARGEST_BYTE)
        finish_panel(panels, panel, units, norms, errors)
    else:
        finish_panel(panels, panel, units, narrow(squares) * units * units, lengths * form.move)
    return flip_bits(excess, int32(-1)) + 1
