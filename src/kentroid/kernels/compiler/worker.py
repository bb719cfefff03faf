"""The compiler's process: it answers each request with a kernel's object code, or with an error's text."""

import gc
import os
import pickle
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends this process
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    gc.set_threshold(100_000)  # Numba makes many objects and little garbage
    with suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), replies)
            replies.flush()
    os._exit(0)  # taking Numba apart would only keep the parent's standard error open for longer


def _answer(module: str, name: str, key: str) -> bytes | str:
    try:
        from kentroid.kernels.compiler.codegen import object_code
        from kentroid.kernels.compiler.keys import key_of
        from kentroid.kernels.compiler.target import TARGET

        dispatcher = getattr(import_module(module), name)
        if key_of(dispatcher.py_func, TARGET) != key:
            return "Its source has changed since it was imported. Restart Python."
        return object_code(dispatcher, f"kernel_{key}")
    except Exception:
        return traceback.format_exc(limit=-3)
