"""Say on standard error what is going on, and collect warnings for the end."""

import os
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from kentroid.report.style import shorten

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 3.0  # without a terminal, the least time before and between lines of progress
_QUIET_BYTES = 1 << 18  # nor of a smaller file


class Status:
    """A `Progress` callback: a live line on a terminal, and occasional lines anywhere else."""

    def __init__(self, bar: "Progress | None", caught: list[warnings.WarningMessage], logs: bool) -> None:
        self._bar, self._caught, self._logs = bar, caught, logs
        self._last_line = time.monotonic()

    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None:
        text = f"{stage} ({done:,} of at most {total:,})" if total else stage
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], description=text)
        elif self._logs and time.monotonic() - self._last_line > _QUIET_SECONDS:
            self._last_line = time.monotonic()
            say(text)

    @property
    def warnings(self) -> tuple[str, ...]:
        """What the library has warned of so far, each once."""
        for_users = (caught for caught in self._caught if issubclass(caught.category, UserWarning))
        return tuple(dict.fromkeys(str(caught.message) for caught in for_users))


@contextmanager
def showing_status(file: str = "-") -> Iterator[Status]:
    is_small = os.path.isfile(file) and os.path.getsize(file) < _QUIET_BYTES
    with ExitStack() as stack:
        bar = stack.enter_context(_spinner()) if sys.stderr.isatty() else None
        caught = stack.enter_context(warnings.catch_warnings(record=True))
        warnings.simplefilter("always", UserWarning)
        yield Status(bar, caught, logs=not is_small)


def _spinner() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("starting", total=None)
    return bar


def say(message: str) -> None:
    print(f"kentroid: {shorten(message, 2000)}", file=sys.stderr, flush=True)


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        say(f"warning: {message}")
