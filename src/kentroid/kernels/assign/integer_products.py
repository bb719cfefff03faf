"""Exact products of points whose features are packed into 32-bit *words*: two int16, or four bytes."""

from typing import Any

from kentroid.kernels.compiler.toolkit import cgutils, intrinsic, ir
from kentroid.kernels.jit import LANES, cpu_has
from kentroid.kernels.simd.tile import HEIGHT, make_tile
from kentroid.kernels.simd.vector import INT32, emit_join, emit_shuffle, emit_splat

FAST_BYTES = cpu_has("avx512vnni")
"""Whether bytes multiply twice as fast as int16. Without a dot-product instruction they are no faster."""

_MULTIPLY_PAIRS = (
    ("avx512bw", 16, "avx512.pmaddw.d.512"),
    ("avx2", 8, "avx2.pmadd.wd"),
    ("sse2", 4, "sse2.pmadd.wd"),
)


def _emit_by_register(builder: Any, name: str, lanes: int, *operands: Any) -> Any:
    """Call an x86 instruction that yields `lanes` words, on each register of the operands."""
    registers = operands[0].type.count * operands[0].type.element.width // (32 * lanes)
    parts = []
    for at in range(registers):
        sizes = (value.type.count // registers for value in operands)
        pieces = [
            emit_shuffle(builder, value, value, range(at * size, (at + 1) * size))
            for value, size in zip(operands, sizes, strict=True)
        ]
        signature = ir.FunctionType(ir.VectorType(INT32, lanes), [piece.type for piece in pieces])
        function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.x86.{name}")
        parts.append(builder.call(function, pieces))
    return emit_join(builder, parts)


def _unpacked(builder: Any, words: Any, bits: int) -> Any:
    return builder.bitcast(words, ir.VectorType(ir.IntType(bits), words.type.count * 32 // bits))


def _emit_plain(builder: Any, x: Any, y: Any, running: Any, extend_x: Any) -> Any:
    wide, per_word = ir.VectorType(INT32, x.type.count), x.type.count // running.type.count
    products = builder.mul(extend_x(x, wide), builder.sext(y, wide))
    for at in range(per_word):
        features = range(at, wide.count, per_word)
        running = builder.add(running, emit_shuffle(builder, products, products, features))
    return running


def _short_product(builder: Any, x: Any, y: Any, running: Any) -> Any:
    x, y = _unpacked(builder, x, 16), _unpacked(builder, y, 16)
    for feature, lanes, name in _MULTIPLY_PAIRS:
        if cpu_has(feature) and lanes <= running.type.count:
            return builder.add(running, _emit_by_register(builder, name, lanes, x, y))
    return _emit_plain(builder, x, y, running, builder.sext)


def _byte_product(builder: Any, x: Any, y: Any, running: Any) -> Any:
    """The bytes of x are unsigned, and those of y are signed."""
    x, y = _unpacked(builder, x, 8), _unpacked(builder, y, 8)
    if FAST_BYTES:
        return _emit_by_register(builder, f"avx512.vpdpbusd.{32 * LANES}", LANES, running, x, y)
    return _emit_plain(builder, x, y, running, builder.zext)


def _adder(term: Any) -> Any:
    @intrinsic
    def add_products(_: Any, x: Any, y: Any, running: Any) -> Any:
        return running(x, y, running), lambda _, builder, sig, args: term(builder, *args)

    return add_products


@intrinsic
def flip_bits(_: Any, words: Any, mask: Any) -> Any:
    return words(words, mask), lambda _, builder, sig, args: builder.xor(
        args[0], emit_splat(builder, args[1])
    )


BYTE_HEIGHT = 8  # 16 sums hide the instruction's latency, and leave half of AVX-512's registers free
short_tile, byte_tile = make_tile(_short_product, HEIGHT), make_tile(_byte_product, BYTE_HEIGHT)
add_short_products, add_byte_products = _adder(_short_product), _adder(_byte_product)
