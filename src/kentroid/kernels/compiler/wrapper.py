"""The CPython function around a kernel, as LLVM code: check the arguments, release the GIL, box the result.

It uses only Python's stable ABI and the public layout of NumPy 2's arrays, so one copy serves every
version of both, and it needs nothing of Numba's at run time.
"""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.numpy_support import as_dtype

_POINTER, _DOUBLE, _VOID = ir.PointerType(), ir.DoubleType(), ir.VoidType()
_BYTE, _INT32, _INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)

# Offsets in PyObject, PyArrayObject and PyArray_Descr, and flags, from the headers of CPython and NumPy.
_HEAD = object.__basicsize__
_TYPE = _HEAD - 8
_DATA, _NDIM, _SHAPE, _DTYPE, _FLAGS = (_HEAD + offset for offset in (0, 8, 16, 40, 48))
_KIND, _BYTE_ORDER, _ITEMSIZE = (_HEAD + offset for offset in (8, 10, 24))
_C_CONTIGUOUS, _WRITEABLE = 0x1, 0x400
_METH_FASTCALL = 0x80
_SWAPPED = ">" if sys.byteorder == "little" else "<"

_DATA_ARGUMENT = 4  # Numba passes an array as meminfo, parent, size, item size, data, shape and strides


class Variant(NamedTuple):
    """A kernel as compiled for one signature."""

    symbol: str
    parameters: dict[str, Any]  # Numba's type of each
    result: Any
    is_written: list[bool]  # for each of its LLVM arguments: whether it may write through that pointer


def wrap(context: Any, name: str, symbol: str, variants: list[Variant]) -> Any:
    """A module in which `symbol` is the PyMethodDef of a function that runs the first variant that fits.

    The function's `self` must be the type `numpy.ndarray`.
    """
    module = context.create_module(name)
    is_array = _define_is_array(module)
    function = ir.Function(module, ir.FunctionType(_POINTER, [_POINTER, _POINTER, _INT64]), "call")
    builder = ir.IRBuilder(function.append_basic_block())
    count = len(variants[0].parameters)
    with builder.if_then(builder.icmp_signed("!=", function.args[2], _INT64(count)), likely=False):
        _raise(builder, "TypeError", _text(module, f"{name} takes {count} arguments"))
    complaints = []
    for variant in variants:
        unboxer = _Unboxer(context, builder, is_array, name, variant)
        _emit_call(context, builder, name, variant, unboxer.arguments())
        builder.position_at_end(unboxer.mismatch)
        complaints.append((unboxer.progress, unboxer.complaint))
        _call(builder, "PyErr_Clear", _VOID)
    # The variant that accepted the most arguments is the one that the caller meant.
    farthest, complaint = complaints[0]
    for progress, other in complaints[1:]:
        is_farther = builder.icmp_signed(">", progress, farthest)
        farthest, complaint = (
            builder.select(is_farther, progress, farthest),
            builder.select(is_farther, other, complaint),
        )
    _raise(builder, "TypeError", complaint)
    definition = ir.Constant.literal_struct(
        [_text(module, name), function, _INT32(_METH_FASTCALL), _POINTER(None)]
    )
    ir.GlobalVariable(module, definition.type, symbol).initializer = definition
    return module


class _Unboxer:
    """Turns Python's arguments into a variant's, or branches to the block `mismatch`."""

    def __init__(self, context: Any, builder: Any, is_array: Any, name: str, variant: Variant) -> None:
        self.context, self.builder, self.is_array = context, builder, is_array
        self.name, self.variant = name, variant
        self.is_written: Iterator[bool] = iter(variant.is_written)
        self.mismatch = builder.append_basic_block()
        with builder.goto_block(self.mismatch):
            self.progress, self.complaint = builder.phi(_INT32), builder.phi(_POINTER)

    def arguments(self) -> list[Any]:
        return [
            self._unbox(_field(self.builder, self.builder.function.args[1], 8 * at, _POINTER), kind, name)
            for at, (name, kind) in enumerate(self.variant.parameters.items())
        ]

    def _require(self, condition: Any, path: str, expected: str) -> None:
        builder, passed = self.builder, self.builder.append_basic_block()
        self.progress.add_incoming(_INT32(len(self.progress.incomings)), builder.block)
        self.complaint.add_incoming(
            _text(builder.module, f"{self.name}: {path} must be {expected}"), builder.block
        )
        builder.cbranch(condition, passed, self.mismatch)
        builder.position_at_end(passed)

    def _unbox(self, value: Any, kind: Any, path: str) -> Any:
        if isinstance(kind, types.BaseTuple):
            return self._tuple(value, kind, path)
        is_written = [next(self.is_written) for _ in self.context.get_arg_packer([kind]).argument_types]
        if isinstance(kind, types.Array):
            return self._array(value, kind, path, is_written[_DATA_ARGUMENT])
        return self._number(value, kind, path)

    def _tuple(self, value: Any, kind: Any, path: str) -> Any:
        builder, fields = self.builder, getattr(kind, "fields", range(len(kind)))
        size = _call(builder, "PyTuple_Size", _INT64, value)
        self._require(builder.icmp_signed("==", size, _INT64(len(kind))), path, f"a tuple of {len(kind)}")
        parts = [
            self._unbox(
                _call(builder, "PyTuple_GetItem", _POINTER, value, _INT64(at)), part, f"{path}.{field}"
            )
            for at, (field, part) in enumerate(zip(fields, kind, strict=True))
        ]
        return self.context.make_tuple(builder, kind, parts)

    def _number(self, value: Any, kind: Any, path: str) -> Any:
        builder = self.builder
        if isinstance(kind, types.Float):
            number, wide = _call(builder, "PyFloat_AsDouble", _DOUBLE, value), types.float64
        elif isinstance(kind, types.Boolean):
            number, wide = _call(builder, "PyObject_IsTrue", _INT32, value), types.int32
        elif kind == types.uint64:
            number, wide = _call(builder, "PyLong_AsUnsignedLongLongMask", _INT64, value), types.uint64
        else:
            number, wide = _call(builder, "PyLong_AsLongLong", _INT64, value), types.int64
        self._require(cgutils.is_null(builder, _call(builder, "PyErr_Occurred", _POINTER)), path, str(kind))
        if isinstance(kind, types.Boolean):
            return cgutils.is_not_null(builder, number)
        return self.context.cast(builder, number, wide, kind)

    def _array(self, value: Any, kind: Any, path: str, is_written: bool) -> Any:
        builder, dtype = self.builder, as_dtype(kind.dtype)
        # Alignment is not asked for: Dask's messages lack it, and x86-64 and aarch64 load from any address.
        flags = _C_CONTIGUOUS | _WRITEABLE * is_written
        wanted = _INT32(kind.ndim), _INT32(flags), _BYTE(ord(dtype.kind)), _INT64(dtype.itemsize)
        self._require(
            builder.call(self.is_array, [value, builder.function.args[0], *wanted]),
            path,
            f"a {'writable, ' * is_written}C-contiguous {kind.ndim}-D array of {dtype}",
        )
        extents = _field(builder, value, _SHAPE, _POINTER)
        shape = [_field(builder, extents, 8 * axis, _INT64) for axis in range(kind.ndim)]
        strides = [_INT64(dtype.itemsize)]
        for extent in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], extent))
        array = self.context.make_array(kind)(self.context, builder)
        data = _field(builder, value, _DATA, array.data.type)
        self.context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
        )
        return array._getvalue()


def _define_is_array(module: Any) -> Any:
    signature = ir.FunctionType(ir.IntType(1), [_POINTER, _POINTER, _INT32, _INT32, _BYTE, _INT64])
    function = ir.Function(module, signature, "is_array")
    value, ndarray, ndim, flags, kind, itemsize = function.args
    builder = ir.IRBuilder(function.append_basic_block())
    own_type = _field(builder, value, _TYPE, _POINTER)
    with builder.if_then(builder.icmp_unsigned("!=", own_type, ndarray), likely=False):
        is_subclass = _call(builder, "PyType_IsSubtype", _INT32, own_type, ndarray)
        with builder.if_then(cgutils.is_null(builder, is_subclass)):
            builder.ret(cgutils.false_bit)
    dtype = _field(builder, value, _DTYPE, _POINTER)
    fits = builder.icmp_unsigned("!=", _field(builder, dtype, _BYTE_ORDER, _BYTE), _BYTE(ord(_SWAPPED)))
    for found, wanted in (
        (_field(builder, value, _NDIM, _INT32), ndim),
        (builder.and_(_field(builder, value, _FLAGS, _INT32), flags), flags),
        (_field(builder, dtype, _KIND, _BYTE), kind),
        (_field(builder, dtype, _ITEMSIZE, _INT64), itemsize),
    ):
        fits = builder.and_(fits, builder.icmp_unsigned("==", found, wanted))
    builder.ret(fits)
    return function


def _emit_call(context: Any, builder: Any, name: str, variant: Variant, arguments: list[Any]) -> None:
    kinds = list(variant.parameters.values())
    callee = ir.Function(
        builder.module, context.call_conv.get_function_type(variant.result, kinds), variant.symbol
    )
    thread = _call(builder, "PyEval_SaveThread", _POINTER)
    status, result = context.call_conv.call_function(builder, callee, variant.result, kinds, arguments)
    _call(builder, "PyEval_RestoreThread", _VOID, thread)
    with builder.if_then(status.is_error, likely=False):
        _raise(builder, "RuntimeError", _text(builder.module, f"the kernel {name} raised an exception"))
    layout, values = _flatten(context, builder, result, variant.result)
    build = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_POINTER, [_POINTER], var_arg=True), "Py_BuildValue"
    )
    builder.ret(builder.call(build, [_text(builder.module, layout), *values]))


def _flatten(context: Any, builder: Any, value: Any, kind: Any) -> tuple[str, list[Any]]:
    """A result as the format and the values that Py_BuildValue takes."""
    kind = types.unliteral(kind)
    if kind == types.none:
        return "z", [_POINTER(None)]
    if isinstance(kind, types.BaseTuple):
        parts = [
            _flatten(context, builder, builder.extract_value(value, at), part) for at, part in enumerate(kind)
        ]
        return f"({''.join(layout for layout, _ in parts)})", [one for _, values in parts for one in values]
    if isinstance(kind, types.Boolean):
        return "N", [_call(builder, "PyBool_FromLong", _POINTER, builder.zext(value, _INT64))]
    if isinstance(kind, types.Float):
        return "d", [context.cast(builder, value, kind, types.float64)]
    if isinstance(kind, types.Integer):
        return "L" if kind.signed else "K", [context.cast(builder, value, kind, types.int64)]
    raise TypeError(f"A kernel returns None, a number or a tuple of numbers, not {kind}.")


def _field(builder: Any, base: Any, offset: int, kind: Any) -> Any:
    return builder.load(builder.gep(base, [_INT64(offset)], source_etype=_BYTE), typ=kind)


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [_POINTER if arg.type == _POINTER else arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _text(module: Any, text: str) -> Any:
    characters = cgutils.make_bytearray(text.encode() + b"\0")
    return cgutils.global_constant(module, module.get_unique_name("text"), characters)


def _raise(builder: Any, exception: str, message: Any) -> None:
    module, name = builder.module, f"PyExc_{exception}"
    variable = module.globals.get(name) or ir.GlobalVariable(module, _INT64, name)
    _call(builder, "PyErr_SetString", _VOID, builder.load(variable, typ=_POINTER), message)
    builder.ret(_POINTER(None))
