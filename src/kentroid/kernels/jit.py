"""The one policy by which kernels are compiled and cached."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import caching, event
from numba.core.registry import cpu_target

_TARGET = cpu_target.target_context.codegen().magic_tuple()


def cpu_has(feature: str) -> bool:
    return f"+{feature}" in _TARGET[2].split(",")


LANES = int(os.environ.get("KENTROID_LANES") or (16 if cpu_has("avx512f") else 8 if cpu_has("avx") else 4))
"""How many float32 values fill a vector register."""
if LANES not in (4, 8, 16):
    raise ValueError(f"KENTROID_LANES must be 4, 8 or 16, got {LANES}")


@cache
def _source_digest(module: str) -> bytes:
    """A digest of a kernel module and of every kernel module that it draws on."""
    source = (Path(__file__).parent / f"{module.replace('.', '/')}.py").read_bytes()
    imported = re.findall(rb"^from kentroid\.kernels\.([\w.]+) import", source, re.MULTILINE)
    return hashlib.sha256(source + b"".join(_source_digest(name.decode()) for name in imported)).digest()


class _KernelCache(caching.FunctionCache):
    """Numba's cache, made to notice the lane count and edits in other files."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._module = function.__module__.removeprefix("kentroid.kernels.")

    def _open(self, sig: Any) -> None:
        # A file for each signature: two processes that shared an index could cross its entries.
        variant = hashlib.sha256(f"{sig} {LANES} {_TARGET}".encode()).hexdigest()[:12]
        name = f"{self._impl.filename_base}.{variant}"
        self._cache_file = caching.IndexDataCacheFile(self._cache_path, name, _source_digest(self._module))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self._open(sig)
        # The public method first loads all of Numba's compiler, 0.4 s that cached kernels do not need.
        with suppress(OSError):
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        self._open(sig)
        with suppress(OSError):  # a full disk costs the next process a compilation, nothing more
            super().save_overload(sig, data)


# Without Numba's runtime there is no reference counting in the loops, and no allocation either:
# callers pass outputs and scratch space in.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, on first use. It runs without the GIL."""
    compiled = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = _KernelCache(function)
    return compiled


def routine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return njit(**_OPTIONS, no_cpython_wrapper=True)(function)


def inline(function: Callable[..., Any]) -> Any:
    """A routine that is always expanded in its callers."""
    return njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function)


@contextmanager
def on_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call back the first time that a kernel is compiled instead of loaded from the cache."""
    pending = [callback]

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
