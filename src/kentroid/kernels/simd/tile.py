"""The register tile behind every block of distances: a few rows against a panel of `WIDTH` points.

A *panel* holds its points feature by feature, in an array of shape (panels, features, WIDTH), so that
lanes run over points and nothing is reduced across lanes.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from kentroid.kernels.compiler.toolkit import cgutils, intrinsic, types
from kentroid.kernels.simd.pointer import Pointer
from kentroid.kernels.simd.vector import (
    WIDTH,
    Vector,
    emit_call,
    emit_join,
    emit_shuffle,
    emit_splat,
)

_MIN_ALIGNED = 1024  # values; smaller arrays skip the alignment, to save its fixed cost in Python


def product(builder: Any, x: Any, y: Any, running: Any) -> Any:
    return emit_call(builder, "fmuladd", x, y, running)


def squared_difference(builder: Any, x: Any, y: Any, running: Any) -> Any:
    difference = builder.fsub(x, y)
    return product(builder, difference, difference, running)


def absolute_difference(builder: Any, x: Any, y: Any, running: Any) -> Any:
    return builder.fadd(running, emit_call(builder, "fabs", builder.fsub(x, y)))


def make_tile(term: Callable[..., Any], height: int) -> Any:
    """Generate `tile(left, index, at, panels, panel, start, stop, initial=0)`.

    It returns `height` vectors. Lane p of vector r sums `term` over the features start:stop of row
    `left[index[at + r]]` and point p of `panels[panel]`.
    """

    @intrinsic
    def tile(
        _: Any,
        left: Any,
        index: Any,
        at: Any,
        panels: Any,
        panel: Any,
        start: Any,
        stop: Any,
        initial: Any = None,
    ) -> Any:
        def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
            left_array, index_array, first, panel_array, number, begin, end, primer = args
            kind, size = context.get_value_type(Vector(left.dtype)), first.type

            def second_extent(array_type: Any, array: Any) -> Any:
                return builder.extract_value(context.make_array(array_type)(context, builder, array).shape, 1)

            rows = []
            for r in range(height):
                entry = Pointer.into(context, builder, index, index_array).plus(builder.add(first, size(r)))
                row = context.cast(builder, entry.load(), index.dtype, types.intp)
                offset = builder.mul(row, second_extent(left, left_array))
                rows.append(Pointer.into(context, builder, left, left_array).plus(offset))
            offset = builder.mul(builder.mul(number, second_extent(panels, panel_array)), size(WIDTH))
            points = Pointer.into(context, builder, panels, panel_array).plus(offset)

            def sum_lanes(lanes: range) -> list[Any]:
                part = emit_shuffle(builder, primer, primer, lanes)
                sums = [cgutils.alloca_once_value(builder, part) for _ in rows]
                with cgutils.for_range(builder, end, start=begin) as loop:
                    offset = builder.add(builder.mul(loop.index, size(WIDTH)), size(lanes.start))
                    column = points.plus(offset).load_vector(len(lanes))
                    for row, running in zip(rows, sums, strict=True):
                        value = emit_splat(builder, row.plus(loop.index).load(), len(lanes))
                        builder.store(term(builder, column, value, builder.load(running)), running)
                return [builder.load(running) for running in sums]

            primer = primer if isinstance(initial, Vector) else kind(None)
            step = WIDTH * 32 // left.dtype.bitwidth  # two registers a row, or the sums would spill
            parts = [sum_lanes(range(lane, lane + step)) for lane in range(0, WIDTH, step)]
            joined = [emit_join(builder, list(row)) for row in zip(*parts, strict=True)]
            return context.make_tuple(builder, sig.return_type, joined)

        result = types.UniTuple(Vector(left.dtype), height)
        return result(
            left, index, types.intp, panels, types.intp, types.intp, types.intp, initial or types.none
        ), codegen

    return tile


HEIGHT, TALL = 4, 6
"""Rows in a tile. Six fill the 16 registers of AVX2; four leave some free for the code that uses the sums."""
squares_tile, tall_product_tile = make_tile(squared_difference, HEIGHT), make_tile(product, TALL)


def padded(count: int, multiple: int = WIDTH) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    if size < _MIN_ALIGNED:
        return np.zeros(shape, dtype)
    spare = np.zeros(size + 32, dtype)
    skip = -spare.ctypes.data % 64 // spare.itemsize
    return spare[skip : skip + size].reshape(shape)


def as_panels(points: np.ndarray, dtype: Any = np.float32) -> np.ndarray:
    """Lay (n, d) points out as panels, the last one filled up with zeros."""
    n, d = points.shape
    panels = aligned_zeros((padded(n) // WIDTH, d, WIDTH), dtype)
    whole = n // WIDTH
    panels[:whole] = points[: whole * WIDTH].reshape(whole, WIDTH, d).transpose(0, 2, 1)
    panels[whole:, :, : n - whole * WIDTH] = points[whole * WIDTH :].T
    return panels
