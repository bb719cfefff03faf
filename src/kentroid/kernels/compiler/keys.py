"""The name under which a kernel's code is stored: a digest of everything that decides that code."""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite

from kentroid.kernels.compiler.target import Target

_COMPILER = Path(__file__).parent
_KERNELS = _COMPILER.parent
_CODE_GENERATOR = tuple(_COMPILER / f"{name}.py" for name in ("codegen", "signatures", "wrapper"))
_IMPORT = re.compile(rb"^ *(?:from|import) kentroid\.kernels([\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)

# Each series of llvmlite belongs to one of Numba. The size of an object tells free-threaded Python apart.
_PLATFORM = sys.platform, object.__basicsize__, llvmlite.__version__.split(".")[:2]


def key_of(function: Callable[..., Any], target: Target) -> str:
    sources = source_digest(function.__module__)
    facts = sources, function.__name__, _PLATFORM, target.cpu, sorted(target.features), target.lanes
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


@cache
def source_digest(module: str) -> str:
    """A digest of a module, of the kernel modules that it draws on, and of the code generator."""
    pending, digests = [Path(str(sys.modules[module].__file__)), *_CODE_GENERATOR], {}
    while pending:
        if (path := pending.pop()) not in digests:
            digests[path], imported = _read(path)
            pending += imported
    return hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()


@cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    """A file's digest, and the kernel modules that it imports."""
    source, imported = path.read_bytes(), []
    for dotted, names in _IMPORT.findall(source):
        if not dotted.startswith(b".compiler"):
            imported += _files_of(dotted, names)
    return hashlib.sha256(source).digest(), imported


def _files_of(dotted: bytes, names: bytes) -> list[Path]:
    place = _KERNELS.joinpath(*dotted.decode().split("."))
    if not place.is_dir():
        return [place.with_suffix(".py")]
    modules = (place / f"{name}.py" for name in ("__init__", *re.findall(r"\w+", names.decode())))
    return [path for path in modules if path.is_file()]
