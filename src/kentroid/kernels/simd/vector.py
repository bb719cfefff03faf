"""Explicit SIMD for Numba.

A vector holds `WIDTH` values, which for float32 is two registers: two independent chains hide the
latency of each other. Arithmetic and comparisons use Python's operators, and a scalar on the right is
broadcast. Loads and stores take a flat index into a C-contiguous array and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from kentroid.kernels.compiler.toolkit import (
    cgutils,
    intrinsic,
    ir,
    lower_builtin,
    models,
    register_model,
    type_callable,
    types,
)
from kentroid.kernels.jit import LANES
from kentroid.kernels.simd.pointer import OPAQUE, Pointer

WIDTH = 2 * LANES
INT32 = ir.IntType(32)
Vec = Any  # for annotations: vectors exist only in compiled code


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int = WIDTH) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"{dtype}x{count}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def emit_shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(a, b, ir.VectorType(INT32, len(lanes))(lanes))


def emit_splat(builder: Any, scalar: Any, count: int = WIDTH) -> Any:
    one = builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, INT32(0))
    return emit_shuffle(builder, one, one, [0] * count)


def emit_call(builder: Any, name: str, *args: Any) -> Any:
    """Call an LLVM intrinsic whose arguments and result share one vector type."""
    kind = args[0].type
    full_name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    signature = ir.FunctionType(kind, [kind] * len(args))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), args)


def _broadcast(context: Any, builder: Any, vector: Vector, kinds: Any, values: Any) -> list[Any]:
    return [
        value
        if isinstance(kind, Vector)
        else emit_splat(builder, context.cast(builder, value, kind, vector.dtype), vector.count)
        for kind, value in zip(kinds, values, strict=True)
    ]


def _define_operator(op: Any, emit: Callable[..., Any], result: Any = None) -> None:
    @type_callable(op)
    def typing(_: Any) -> Any:
        def typer(a: Any, b: Any) -> Any:
            if isinstance(a, Vector) and (a == b or isinstance(b, types.Number)):
                return Vector(a.dtype if result is None else result, a.count)
            return None

        return typer

    @lower_builtin(op, Vector, Vector)
    @lower_builtin(op, Vector, types.Number)
    def lowering(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return emit(builder, *_broadcast(context, builder, sig.args[0], sig.args, args))


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return (builder.icmp_signed if _is_integer(a) else builder.fcmp_ordered)(symbol, a, b)

    return emit


def _is_integer(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def _emit_add(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b) if _is_integer(a) else builder.fadd(a, b)


for _name, _emit in (("add", _emit_add), ("sub", ir.IRBuilder.fsub), ("mul", ir.IRBuilder.fmul)):
    _define_operator(getattr(operator, _name), _emit)
    _define_operator(getattr(operator, f"i{_name}"), _emit)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
_define_operator(operator.lshift, ir.IRBuilder.shl)
_define_operator(operator.and_, ir.IRBuilder.and_)
_define_operator(operator.or_, ir.IRBuilder.or_)
for _name, _symbol in (("lt", "<"), ("le", "<="), ("gt", ">"), ("eq", "=="), ("ne", "!=")):
    _define_operator(getattr(operator, _name), _comparison(_symbol), types.boolean)


def loader(count: int) -> Any:
    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
            return Pointer.into(context, builder, array, args[0]).plus(args[1]).load_vector(count)

        return Vector(array.dtype, count)(array, types.intp), codegen

    return load


load = loader(WIDTH)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Store a vector, rounding floats to the array's precision."""

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> None:
        stored = _emit_convert(context, builder, args[2], value, array.dtype)
        Pointer.into(context, builder, array, args[0]).plus(args[1]).store_vector(stored)

    return types.void(array, types.intp, value), codegen


def _emit_convert(context: Any, builder: Any, value: Any, vector: Vector, dtype: Any) -> Any:
    if vector.dtype == dtype:
        return value
    kind = context.get_value_type(Vector(dtype, vector.count))
    wider = dtype.bitwidth > vector.dtype.bitwidth
    if kind == value.type:  # only the sign differs
        return value
    if not _is_integer(value):
        return (builder.fpext if wider else builder.fptrunc)(value, kind)
    if isinstance(dtype, types.Float):
        return builder.sitofp(value, kind)
    return (builder.zext if wider else builder.trunc)(value, kind)


def _converter(dtype: Any) -> Any:
    @intrinsic
    def convert(_: Any, value: Any) -> Any:
        def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
            return _emit_convert(context, builder, args[0], value, dtype)

        return Vector(dtype, value.count)(value), codegen

    return convert


narrow, widen = _converter(types.float32), _converter(types.float64)


def _reinterpreter(dtype: Any) -> Any:
    @intrinsic
    def reinterpret(_: Any, value: Any) -> Any:
        def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
            return builder.bitcast(args[0], context.get_value_type(sig.return_type))

        return Vector(dtype, value.count)(value), codegen

    return reinterpret


bits_of_floats, floats_of_bits = _reinterpreter(types.int32), _reinterpreter(types.float32)


def emit_gather(builder: Any, values: Pointer, entries: Pointer) -> Any:
    """`values[entries[lane]]` for each lane. Separate loads beat the gather instruction on most CPUs."""
    result = ir.VectorType(values.element, WIDTH)(ir.Undefined)
    for lane in map(INT32, range(WIDTH)):
        entry = builder.zext(entries.plus(lane).load(), ir.IntType(64))
        result = builder.insert_element(result, values.plus(entry).load(), lane)
    return result


@intrinsic
def gather(_: Any, array: Any, index: Any, at: Any) -> Any:
    """`array[index[at : at + WIDTH]]`, for indices that are not negative."""

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        values = Pointer.into(context, builder, array, args[0])
        return emit_gather(builder, values, Pointer.into(context, builder, index, args[1]).plus(args[2]))

    return Vector(array.dtype)(array, index, types.intp), codegen


def splatter(count: int) -> Any:
    @intrinsic
    def splat(_: Any, value: Any) -> Any:
        return Vector(value, count)(value), lambda _, builder, sig, args: emit_splat(builder, args[0], count)

    return splat


splat = splatter(WIDTH)


def _lanewise(emit: Callable[..., Any]) -> Any:
    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return emit(builder, *_broadcast(context, builder, sig.return_type, sig.args, args))

    return codegen


def _emit_minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_comparison("<")(builder, a, b), a, b)


def _emit_maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_comparison(">")(builder, a, b), a, b)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """Where either is NaN, the result is `b`."""
    return a(a, b), _lanewise(_emit_minimum)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """Where either is NaN, the result is `b`."""
    return a(a, b), _lanewise(_emit_maximum)


@intrinsic
def where(_: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    vector = then if isinstance(then, Vector) else otherwise
    return vector(mask, then, otherwise), _lanewise(ir.IRBuilder.select)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the CPU can."""
    return a(a, b, c), _lanewise(lambda builder, *args: emit_call(builder, "fmuladd", *args))


@intrinsic
def root(_: Any, a: Any) -> Any:
    return a(a), _lanewise(lambda builder, value: emit_call(builder, "sqrt", value))


def emit_join(builder: Any, parts: list[Any]) -> Any:
    """Concatenate vectors, of which there are a power of two."""
    while len(parts) > 1:
        lanes = range(2 * parts[0].type.count)
        parts = [emit_shuffle(builder, a, b, lanes) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _reduction(combine: Callable[..., Any], neighbours_first: bool = False) -> Any:
    @intrinsic
    def reduce(_: Any, vector: Any) -> Any:
        def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
            value = args[0]
            while (count := value.type.count) > 1:
                lanes = range(count)
                halves = (
                    (lanes[::2], lanes[1::2])
                    if neighbours_first
                    else (lanes[: count // 2], lanes[count // 2 :])
                )
                value = combine(builder, *(emit_shuffle(builder, value, value, half) for half in halves))
            return builder.extract_element(value, INT32(0))

        return vector.dtype(vector), codegen

    return reduce


lowest, highest = _reduction(_emit_minimum), _reduction(_emit_maximum)
total = _reduction(_emit_add)
pairwise_total = _reduction(ir.IRBuilder.fadd, neighbours_first=True)


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A comparison's lanes as the bits of an integer, lane 0 lowest."""

    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), codegen


@intrinsic
def first_bit(_: Any, value: Any) -> Any:
    """The position of the lowest set bit."""
    return types.int64(types.int64), lambda _, builder, sig, args: builder.cttz(args[0], cgutils.false_bit)


@intrinsic
def count_bits(_: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, sig, args: builder.ctpop(args[0])


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    def codegen(context: Any, builder: Any, sig: Any, args: Any) -> None:
        signature = ir.FunctionType(ir.VoidType(), [OPAQUE, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(args[0], OPAQUE), INT32(0), INT32(3), INT32(1)])

    return types.void(types.intp), codegen
