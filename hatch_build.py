"""The build hook that puts every kernel's object code in the wheel.

It compiles for this machine's CPU level, or for all levels of its architecture if KENTROID_LEVELS is "all".
"""

import os
import platform
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NEEDED_TO_COMPILE = ("numpy", "numba", "llvmlite", "platformdirs")


class CompileKernels(BuildHookInterface):
    def dependencies(self) -> list[str]:
        return [line for line in self.metadata.core.dependencies if line.startswith(NEEDED_TO_COMPILE)]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = TemporaryDirectory()
        if version == "editable":  # its source will change, so it compiles on demand
            return
        source = Path(self.root, "src").resolve()
        sys.path.insert(0, str(source))
        from kentroid.kernels.compiler.build import build
        from kentroid.kernels.compiler.target import INSTALLED, LEVELS, supported_levels

        is_portable = os.environ.get("KENTROID_LEVELS") == "all"
        for level in LEVELS if is_portable else supported_levels()[:1]:
            self.app.display_info(f"compiling kernels for {level.name}")
            build(level, Path(self.scratch.name))
        build_data["force_include"][self.scratch.name] = INSTALLED.relative_to(source).as_posix()
        # The code uses only Python's stable ABI, and is not an extension module.
        build_data.update(pure_python=False, tag=f"py3-none-{platform_tag(is_portable)}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()


def platform_tag(is_portable: bool) -> str:
    """The code names no version of a system library, so any system of this kind can load it."""
    machine = platform.machine()
    if sys.platform == "darwin":  # Python's own tag may be universal2, which the code is not
        return f"macosx_11_0_{machine}"
    if sys.platform == "linux" and is_portable:
        return f"manylinux_2_17_{machine}"
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")
