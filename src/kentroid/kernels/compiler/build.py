"""Compile every kernel, on all cores. Run as a module, it fills the cache for this machine."""

import os
import pkgutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

import kentroid.kernels
from kentroid.kernels.compiler import store
from kentroid.kernels.compiler.keys import key_of
from kentroid.kernels.compiler.process import Compiler
from kentroid.kernels.compiler.target import TARGET, Target
from kentroid.kernels.jit import DECLARED

_MOST_COMPILERS = 8  # each takes about 400 MB, and more would only wait for the slowest kernel


def declared_kernels() -> list[Callable[..., Any]]:
    for module in pkgutil.walk_packages(kentroid.kernels.__path__, "kentroid.kernels."):
        if not module.name.startswith("kentroid.kernels.compiler"):
            import_module(module.name)
    return [function for function in DECLARED if function.__module__.startswith("kentroid.")]


def build(target: Target, folder: Path | None = None) -> None:
    """Put the code of every kernel in the cache, and in `folder`."""
    by_module: dict[str, list[Callable[..., Any]]] = {}  # a module's kernels share most of their routines
    for function in declared_kernels():
        by_module.setdefault(function.__module__, []).append(function)
    pending = iter(by_module.values())

    def work(groups: Iterable[list[Callable[..., Any]]]) -> None:
        with closing(Compiler(target)) as compiler:
            for function in (function for group in groups for function in group):
                code = compiler.code_of(function)
                if folder is not None:
                    store.save(folder, key_of(function, target), target, code)

    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = min(cpus, _MOST_COMPILERS)
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(work, [pending] * count))


if __name__ == "__main__":
    build(TARGET)
