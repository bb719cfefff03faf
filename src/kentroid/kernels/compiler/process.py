"""The compiler, in a process of its own.

Numba takes its target and options from the environment, once. A separate process can compile for any
level, and neither disturbs nor obeys the settings of a program that uses Numba itself.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from kentroid.kernels.compiler import store
from kentroid.kernels.compiler.keys import key_of
from kentroid.kernels.compiler.target import COMPILE_FOR, Target

_SERVE = "import sys; sys.path[:] = sys.argv[1:]; from kentroid.kernels.compiler.worker import serve; serve()"
"""The path is set after start-up, since pip's build isolation drops an editable checkout from PYTHONPATH."""


class Compiler:
    """Compiles for one target, for one thread at a time. Its process starts on first use."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._process: Any = None

    def code_of(self, function: Callable[..., Any]) -> bytes:
        """A kernel's stored code. If there is none, it is compiled and put in the cache."""
        key = key_of(function, self._target)
        if code := store.find(key, self._target):
            return code
        code = self._ask(function.__module__, function.__name__, key)
        store.keep(key, self._target, code)
        return code

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            process.communicate()

    def _ask(self, module: str, name: str, key: str) -> bytes:
        self._process = self._process or self._start()
        try:
            pickle.dump((module, name, key), self._process.stdin)
            self._process.stdin.flush()
            reply = pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError):
            self.close()
            reply = "The compiler's process ended early."
        except BaseException:
            self.close()  # or its late reply would be taken for the next kernel's
            raise
        if isinstance(reply, str):
            raise RuntimeError(f"cannot compile {module}.{name}\n{reply}")
        return reply

    def _start(self) -> subprocess.Popen[bytes]:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        environment |= {
            COMPILE_FOR: self._target.name,
            "KENTROID_LANES": str(self._target.lanes),
            "NUMBA_CPU_NAME": self._target.cpu,
            "NUMBA_CPU_FEATURES": ",".join(f"+{feature}" for feature in sorted(self._target.features)),
            "NUMBA_DISABLE_INTEL_SVML": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        command = [sys.executable, "-P", "-c", _SERVE, *map(os.path.abspath, sys.path)]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
