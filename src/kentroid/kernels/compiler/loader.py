"""A kernel as a built-in function of this process."""

import atexit
import ctypes
import os
import threading
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import binding

from kentroid.kernels.compiler import store
from kentroid.kernels.compiler.keys import key_of
from kentroid.kernels.compiler.target import TARGET

if TYPE_CHECKING:
    from kentroid.kernels.compiler.process import Compiler

NOTICE = "kentroid: compiling kernels for this CPU, to be kept for later runs"

# By process id, so that a forked child uses neither its parent's pipes nor its lock.
_compilers: "dict[int, tuple[Compiler, threading.Lock]]" = {}
_linked: dict[str, Callable[..., Any]] = {}
_linking = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not inherit LLVM half way through a link
    os.register_at_fork(
        before=_linking.acquire, after_in_parent=_linking.release, after_in_child=_linking.release
    )

_new_function = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


def load(function: Callable[..., Any]) -> Callable[..., Any]:
    key = key_of(function, TARGET)
    code = store.find(key, TARGET) or _compile(function)
    with _linking:
        if key not in _linked:
            _linked[key] = _link(key, code)
        return _linked[key]


def _link(key: str, code: bytes) -> Callable[..., Any]:
    engine = _engine()
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return _new_function(engine.get_global_value_address(f"kernel_{key}"), np.ndarray, None)


@cache
def _engine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(jit=True)
    return binding.create_mcjit_compiler(binding.parse_assembly(""), machine)


def _compile(function: Callable[..., Any]) -> bytes:
    import logging  # an installed kentroid never needs these two

    from kentroid.kernels.compiler.process import Compiler

    pid, new = os.getpid(), Compiler(TARGET)
    compiler, turn = _compilers.setdefault(pid, (new, threading.Lock()))
    if compiler is new:
        logging.getLogger("kentroid").warning(NOTICE)
        atexit.register(lambda: compiler.close() if os.getpid() == pid else None)
    with turn:
        return compiler.code_of(function)
