"""Run a subcommand, and turn whatever stops it into one message and an exit status."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from threading import Timer

from kentroid.cli.arguments import build_parser
from kentroid.cli.drawing import drawing_process

REFUSED = 2  # the exit status, as argparse's
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SIGNALLED = 128  # plus the signal's number, as shells report it


def main(argv: Sequence[str] | None = None) -> int:
    """The process's entry point."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a terminal may not have the letters of a column's name
    gc.set_threshold(200_000)  # imports make many objects and little garbage
    received = _stop_on_signals()
    try:
        return run(argv, lambda: bool(received))
    except KeyboardInterrupt:
        for number in _STOP_SIGNALS:  # a second request need not wait for anything
            signal.signal(number, signal.SIG_DFL)
        print("kentroid: stopped.", file=sys.stderr)
        return _SIGNALLED + (received[0] if received else signal.SIGINT)
    finally:
        gc.freeze()  # skips the garbage collection at exit, which is slow after large imports


def _stop_on_signals() -> list[int]:
    """Make Ctrl-C and SIGTERM raise, so that scratch files are removed. Returns a list that collects them."""
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def ask_again(lost: "sys.UnraisableHookArgs") -> None:
        # Python drops an exception that is raised in a finaliser, or in a callback from LLVM.
        if issubclass(lost.exc_type, KeyboardInterrupt):
            Timer(0.02, signal.raise_signal, received[:1]).start()
        else:
            sys.__unraisablehook__(lost)

    for number in _STOP_SIGNALS:
        signal.signal(number, stop)
    sys.unraisablehook = ask_again
    return received


def run(argv: Sequence[str] | None, was_signalled: Callable[[], bool] = lambda: False) -> int:
    try:
        arguments = build_parser().parse_args(argv)
        with drawing_process(getattr(arguments, "report", False)):
            # Imported only now, so that --help does not wait for NumPy.
            import_module(f"kentroid.cli.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        if was_signalled():  # some libraries turn KeyboardInterrupt into an error of their own
            raise KeyboardInterrupt from None
        if not isinstance(error, ValueError | OSError | MemoryError):
            raise
        print(f"kentroid: error: {_explain(error)}", file=sys.stderr)
        return REFUSED
    return 0


def _explain(error: Exception) -> str:
    message = str(error)
    if isinstance(error, MemoryError):
        message = f"There is not enough memory. {message}".strip()
    elif isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return "".join(letter if letter.isprintable() else " " for letter in message)
