"""The parts of Numba and llvmlite that intrinsics are written with.

Only the compiler's process runs an intrinsic. Every other process gets inert stand-ins under the same
names, so that it can import a module of kernels without the time that importing Numba takes.
"""

from typing import TYPE_CHECKING, Any

from kentroid.kernels.compiler.target import IS_COMPILER

__all__ = [
    "cgutils",
    "intrinsic",
    "ir",
    "lower_builtin",
    "models",
    "njit",
    "register_model",
    "type_callable",
    "types",
]


class _StandIn:
    """Its attributes and results are itself, and it can be named as a base class."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[type, ...]:
        return ()


if IS_COMPILER or TYPE_CHECKING:
    from llvmlite import ir
    from numba import njit, types
    from numba.core import cgutils
    from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
else:
    globals().update(dict.fromkeys(__all__, _StandIn()))
