"""Reading the caller's array in place.

Kernels get the array's address and a code for its dtype, and every read yields float64. So one compiled
kernel serves all dtypes and flags, at the price of a branch that the CPU always predicts.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kentroid.kernels.compiler.toolkit import cgutils, intrinsic, ir, types
from kentroid.kernels.jit import inline
from kentroid.kernels.simd.pointer import Pointer
from kentroid.kernels.simd.vector import (
    INT32,
    WIDTH,
    Vector,
    emit_gather,
    emit_join,
    emit_shuffle,
    loader,
    prefetch,
    splatter,
)

DTYPES = tuple(np.dtype(name) for name in ("uint8", "float16", "float32", "float64"))
"""What kernels can read. A dtype's position here is the base-2 logarithm of its size."""

RUN = 8
"""Features of a row that are read at once. It is fixed, so that sums have one order on every CPU."""
load_run, splat_run = loader(RUN), splatter(RUN)

_STORED = (ir.IntType(8), ir.IntType(16), ir.FloatType(), ir.DoubleType())
_DOUBLE = ir.DoubleType()
_PREFETCHED = 512  # bytes of a row; the CPU's own prefetcher takes over after the first few cache lines


class _Address(int):
    """It keeps its arrays alive, since after Ctrl-C a thread may read them after the caller is gone."""

    arrays: tuple[np.ndarray, np.ndarray | None]


class Dense(NamedTuple):
    """A C-contiguous matrix. A `block` is valid for as long as the whole is held."""

    address: int
    dtype: int  # an index into DTYPES
    n: int
    d: int
    factors: int  # the address of a float64 multiplier for each row, or 0

    def block(self, start: int, stop: int) -> "Dense":
        address, dtype, _, d, factors = self
        return Dense(address + (start * d << dtype), dtype, stop - start, d, factors and factors + 8 * start)


def describe(X: np.ndarray, factors: np.ndarray | None = None) -> Dense:
    n, d = X.shape
    address = _Address(X.ctypes.data)
    address.arrays = X, factors
    return Dense(address, DTYPES.index(X.dtype), n, d, 0 if factors is None else factors.ctypes.data)


def _emit_half_to_float(builder: Any, halves: Any) -> Any:
    # By hand, since LLVM calls a runtime library that Numba lacks on CPUs with no such instruction.
    count = halves.type.count
    integers, floats = ir.VectorType(INT32, count), ir.VectorType(ir.FloatType(), count)
    extended = builder.sext(halves, integers)
    magnitude = builder.and_(extended, integers([0x7FFF] * count))
    is_finite = builder.icmp_signed("<", magnitude, integers([0x7C00] * count))
    bias = builder.select(is_finite, integers([112 << 23] * count), integers([224 << 23] * count))
    normal = builder.add(builder.shl(magnitude, integers([13] * count)), bias)
    tiny = builder.bitcast(
        builder.fmul(builder.sitofp(magnitude, floats), floats([2.0**-24] * count)), integers
    )
    unsigned = builder.select(builder.icmp_signed("<", magnitude, integers([0x400] * count)), tiny, normal)
    sign = builder.and_(extended, integers([-(1 << 31)] * count))
    return builder.bitcast(builder.or_(unsigned, sign), floats)


def _emit_double(builder: Any, stored: Any) -> Any:
    doubles = ir.VectorType(_DOUBLE, stored.type.count)
    if stored.type.element == _STORED[0]:
        return builder.uitofp(stored, doubles)
    if stored.type.element == _STORED[1]:
        stored = _emit_half_to_float(builder, stored)
    return stored if stored.type == doubles else builder.fpext(stored, doubles)


def _emit_for_dtype(
    builder: Any, dtype: Any, address: Any, read: Callable[[Pointer], list[Any]]
) -> list[Any]:
    """Branch on the dtype, let `read` load vectors of that type, and widen them."""
    blocks = [builder.append_basic_block() for _ in _STORED]
    merged = builder.append_basic_block()
    switch = builder.switch(dtype, blocks[2])
    results = []
    for code, (block, stored) in enumerate(zip(blocks, _STORED, strict=True)):
        switch.add_case(dtype.type(code), block)
        builder.position_at_end(block)
        results.append(
            [_emit_double(builder, v) for v in read(Pointer.from_integer(builder, address, stored))]
        )
        builder.branch(merged)
    builder.position_at_end(merged)
    joined = [builder.phi(value.type) for value in results[0]]
    for block, values in zip(blocks, results, strict=True):
        for phi, value in zip(joined, values, strict=True):
            phi.add_incoming(value, block)
    return joined


def _row_reader(count: int) -> Any:
    @intrinsic
    def read(_: Any, data: Any, row: Any, feature: Any) -> Any:
        def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
            address, dtype, _, d, _ = cgutils.unpack_tuple(builder, args[0])
            offset = builder.add(builder.mul(args[1], d), args[2])
            [value] = _emit_for_dtype(builder, dtype, address, lambda p: [p.plus(offset).load_vector(count)])
            return builder.extract_element(value, INT32(0)) if count == 1 else value

        result = types.float64 if count == 1 else Vector(types.float64, count)
        return result(data, types.intp, types.intp), codegen

    return read


read_one, read_run = _row_reader(1), _row_reader(RUN)
"""`read(data, row, feature)`: stored values, which the caller multiplies by `row_factor`."""


def _emit_transpose(builder: Any, rows: list[Any]) -> list[Any]:
    """Turn `WIDTH` rows of four into columns, by shuffles that stay within groups of four lanes."""

    def mix(a: Any, b: Any, pattern: tuple[int, ...]) -> Any:
        lanes = (group + p % 4 + p // 4 * WIDTH for group in range(0, WIDTH, 4) for p in pattern)
        return emit_shuffle(builder, a, b, lanes)

    a, b, c, d = (emit_join(builder, rows[r::4]) for r in range(4))
    return [
        mix(mix(a, b, features), mix(c, d, features), half)
        for features in ((0, 4, 1, 5), (2, 6, 3, 7))
        for half in ((0, 1, 4, 5), (2, 3, 6, 7))
    ]


def _emit_columns(builder: Any, pointer: Pointer, stride: Any, entries: Pointer) -> list[Any]:
    rows = (builder.zext(entries.plus(INT32(r)).load(), stride.type) for r in range(WIDTH))
    return _emit_transpose(builder, [pointer.plus(builder.mul(r, stride)).load_vector(4) for r in rows])


@intrinsic
def read_columns(_: Any, data: Any, index: Any, at: Any, feature: Any) -> Any:
    """Four stored columns, from `feature` on, of the rows `index[at : at + WIDTH]`."""

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        address, dtype, _, d, _ = cgutils.unpack_tuple(builder, args[0])
        entries = Pointer.into(context, builder, index, args[1]).plus(args[2])
        columns = _emit_for_dtype(
            builder, dtype, address, lambda p: _emit_columns(builder, p.plus(args[3]), d, entries)
        )
        return context.make_tuple(builder, sig.return_type, columns)

    return types.UniTuple(Vector(types.float64), 4)(data, index, types.intp, types.intp), codegen


@intrinsic
def load_columns(_: Any, address: Any, stride: Any, index: Any, at: Any) -> Any:
    """As `read_columns`, for 4-byte values whose row r starts `r * stride` values after `address`."""

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        pointer = Pointer.from_integer(builder, args[0], ir.FloatType())
        entries = Pointer.into(context, builder, index, args[2]).plus(args[3])
        return context.make_tuple(builder, sig.return_type, _emit_columns(builder, pointer, args[1], entries))

    return types.UniTuple(Vector(types.float32), 4)(types.intp, types.intp, index, types.intp), codegen


@intrinsic
def load_float32(_: Any, address: Any) -> Any:
    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return Pointer.from_integer(builder, args[0], ir.FloatType()).load_vector(WIDTH)

    return Vector(types.float32)(types.intp), codegen


@inline
def is_float32(data: Dense) -> bool:
    """Whether the rows are plain float32, which `load_float32` and `load_columns` read without widening."""
    return (data.dtype == 2) & (data.factors == 0)


@intrinsic
def _double_at(_: Any, address: Any) -> Any:
    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return Pointer.from_integer(builder, args[0], _DOUBLE).load()

    return types.float64(types.intp), codegen


@intrinsic
def doubles_at(_: Any, address: Any, index: Any, at: Any) -> Any:
    """As `gather`, from float64 values at an address."""

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        values = Pointer.from_integer(builder, args[0], _DOUBLE)
        return emit_gather(builder, values, Pointer.into(context, builder, index, args[1]).plus(args[2]))

    return Vector(types.float64)(types.intp, index, types.intp), codegen


@inline
def row_factor(data: Dense, row: int) -> float:
    return _double_at(data.factors + 8 * row) if data.factors else 1.0


@inline
def prefetch_row(data: Dense, row: int) -> None:
    size = data.d << data.dtype
    prefetch(data.address + row * size)
    if size > 64:
        for offset in range(64, size if size < _PREFETCHED else _PREFETCHED, 64):
            prefetch(data.address + row * size + offset)
