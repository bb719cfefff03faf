"""The CPU levels that kernels are compiled for, and the one that this process runs."""

import os
import platform
from pathlib import Path
from typing import NamedTuple

from llvmlite import binding

INSTALLED = Path(__file__).parent / "installed"
"""Where the package's build puts the code, in a folder for each target."""

COMPILE_FOR = "_KENTROID_COMPILE_FOR"
"""The variable that gives the compiler's process its target."""
IS_COMPILER = COMPILE_FOR in os.environ


class Target(NamedTuple):
    name: str
    cpu: str  # LLVM's name for a CPU that has no more than the features below
    features: frozenset[str]
    lanes: int  # how many float32 values fill a vector register


_V1 = frozenset({"sse", "sse2"})
_V2 = _V1 | {"cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"}
_V3 = _V2 | {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
_V4 = _V3 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}
_X86_LEVELS = (
    Target("x86-64-v4-vnni", "x86-64-v4", _V4 | {"avx512vnni"}, 16),
    Target("x86-64-v4", "x86-64-v4", _V4, 16),
    Target("x86-64-v3", "x86-64-v3", _V3, 8),
    Target("x86-64-v2", "x86-64-v2", _V2, 4),
    Target("x86-64", "x86-64", _V1, 4),
)
_MACHINE = platform.machine().lower()
LEVELS = _X86_LEVELS if _MACHINE in ("x86_64", "amd64") else (Target(_MACHINE, "generic", frozenset(), 4),)
"""This architecture's levels, best first."""


def supported_levels() -> list[Target]:
    if len(LEVELS) == 1:
        return list(LEVELS)
    present = {feature for feature, is_on in binding.get_host_cpu_features().items() if is_on}
    return [level for level in LEVELS if level.features <= present]


def choose(supported: list[Target], lanes: str | None = None) -> Target:
    """The best level that has installed code, or else the best. `lanes` forces a width, for tests."""
    ranked = sorted(supported, key=lambda level: not (INSTALLED / level.name).is_dir())
    if not lanes:
        return ranked[0]
    if lanes not in ("4", "8", "16"):
        raise ValueError(f"KENTROID_LANES must be 4, 8 or 16, got {lanes}")
    # LLVM splits vectors that are wider than the CPU's registers.
    stretched = ranked[0]._replace(lanes=int(lanes))
    return next((level for level in ranked if level.lanes == int(lanes)), stretched)


TARGET = choose(
    [level for level in LEVELS if level.name == os.environ[COMPILE_FOR]]
    if IS_COMPILER
    else supported_levels(),
    os.environ.get("KENTROID_LANES"),
)
