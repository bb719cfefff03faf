"""How kernels are declared. `compiler/` turns them into stored code, and docs/architecture.md has a guide."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np

from kentroid.kernels.compiler.keys import source_digest
from kentroid.kernels.compiler.loader import load
from kentroid.kernels.compiler.target import IS_COMPILER, TARGET
from kentroid.kernels.compiler.toolkit import njit

LANES = TARGET.lanes
"""How many float32 values fill a vector register."""

_Scalar = TypeVar("_Scalar", bound=np.generic)
Array1D: TypeAlias = Annotated[np.ndarray[Any, np.dtype[_Scalar]], 1]
Array2D: TypeAlias = Annotated[np.ndarray[Any, np.dtype[_Scalar]], 2]
Array3D: TypeAlias = Annotated[np.ndarray[Any, np.dtype[_Scalar]], 3]
Array4D: TypeAlias = Annotated[np.ndarray[Any, np.dtype[_Scalar]], 4]
"""C-contiguous arrays, as in `Array2D[np.float64]`."""

Real: TypeAlias = np.float32 | np.float64
"""A kernel is compiled for each dtype of a union, which is the same wherever that union appears in a call."""

DECLARED: list[Callable[..., Any]] = []
"""The source function of every kernel imported so far."""

# Without Numba's runtime there is no reference counting in the loops, and no allocation either:
# callers pass outputs and scratch space in.
_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


def cpu_has(feature: str) -> bool:
    """Whether the level being compiled for has a feature, by LLVM's name."""
    return feature in TARGET.features


def kernel(function: Callable[..., Any]) -> Any:
    """A function that Python calls, with positional arguments of the annotated types. It releases the GIL."""
    compiled = routine(function)
    if IS_COMPILER:
        return compiled
    DECLARED.append(function)
    entry = None

    @wraps(function)
    def call(*args: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = load(function)
        return entry(*args)

    return call


def routine(function: Callable[..., Any], **options: Any) -> Any:
    """A function that only kernels call. It is compiled for the types that they pass."""
    source_digest(function.__module__)  # read now, so that a later edit cannot pass for the imported source
    return njit(**_OPTIONS, **options)(function)


def inline(function: Callable[..., Any]) -> Any:
    """A routine that is always expanded in its callers."""
    return routine(function, forceinline=True)
