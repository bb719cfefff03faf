"""The thread pool. Kernels release the GIL, so plain threads run them side by side."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain
from numbers import Integral
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

WORTH_A_THREAD = 250_000  # CPU cycles of work, about 0.1 ms, that repay waking a thread
LONGEST_TASK = 200_000_000  # cycles, about 0.1 s, after which a task returns to Python to notice Ctrl-C
_SPARE_BLOCKS, _SPARE_WORK = 4, 24 * WORTH_A_THREAD  # more blocks balance threads, but cost calls

# A bare queue for each helper: an executor takes three times as long to hand over, several times a pass.
_idle: list[SimpleQueue[Callable[[], None]]] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def _take_idle_thread() -> SimpleQueue[Callable[[], None]]:
    """The queue of a helper thread that nobody else is using."""
    with suppress(IndexError):
        return _idle.pop()
    jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def serve() -> None:
        while True:
            jobs.get()()

    Thread(target=serve, name="kentroid", daemon=True).start()
    return jobs


def _wait_for(busy: list[Lock]) -> None:
    """A further Ctrl-C does not end the wait: the caller may go on to close the file that the rows are in."""
    while busy:  # a helper that has yet to wake will find nothing to do
        with suppress(KeyboardInterrupt), busy[-1]:
            busy = busy[:-1]


@lru_cache(1)
def _cpu_count(process: int, second: int) -> int:
    """Kept for a second, since reading the container's quota takes as long as a small fit."""
    from joblib import cpu_count

    return cpu_count()


def _openmp_limit() -> int:
    """What OMP_NUM_THREADS or threadpoolctl allows, or 0. Parallel callers limit their workers so."""
    setting = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    libraries = _openmp_libraries("sklearn" in sys.modules) if "threadpoolctl" in sys.modules else []
    limits = [
        max((library.num_threads for library in libraries), default=0),
        int(setting) if setting.isdigit() else 0,
    ]
    return min(filter(None, limits), default=0)


@lru_cache(1)
def _openmp_libraries(has_sklearn: bool) -> list[Any]:
    """Looked for again once scikit-learn has brought its own."""
    return sys.modules["threadpoolctl"].ThreadpoolController().select(user_api="openmp").lib_controllers


class Threads:
    """The threads that one call may use."""

    def __init__(self, n_jobs: int | None = None) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise ValueError(f"n_jobs must be None or a whole number other than 0, got {n_jobs!r}.")
        self.n_jobs = n_jobs
        self._limit = int(n_jobs) if n_jobs and n_jobs > 0 else 0

    def count(self, cycles: float) -> int:
        """How many threads a job of about so many cycles should get."""
        if cycles < 2 * WORTH_A_THREAD:
            return 1
        if not self._limit:
            cpus = _cpu_count(os.getpid(), int(time.monotonic()))
            self._limit = max(
                1, cpus + 1 + self.n_jobs if self.n_jobs else min(cpus, _openmp_limit() or cpus)
            )
        return min(self._limit, int(cycles // WORTH_A_THREAD))

    def if_ready(self) -> "Threads":
        """For a job of a few milliseconds: one thread, if counting the CPUs would first import joblib."""
        return self if self._limit or "joblib" in sys.modules else Threads(1)

    def split(
        self, n: int, cycles: float, longest: int = 1 << 17, spare: bool = True
    ) -> list[tuple[int, int]]:
        """Cut `n` rows into blocks, for work whose result does not depend on the cuts.

        With `spare`, there are some more blocks than threads, for whichever thread is done first.
        """
        threads = self.count(cycles)
        blocks = max(int(cycles // LONGEST_TASK) + 1, -(-n // longest))
        if threads > 1 and spare:
            blocks = max(blocks, min(_SPARE_BLOCKS * threads, int(cycles // _SPARE_WORK)))
        return even_blocks(n, -(-blocks // threads) * threads)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item], cycles: float) -> list[Result]:
        """`function` of each item, in order. The calling thread works too."""
        threads = min(self.count(cycles), len(items))
        if threads <= 1 or sys.is_finalizing():  # by then, starting a thread never returns
            return [function(item) for item in items]
        results: list[Any] = [None] * len(items)
        pending = dict.fromkeys(range(len(items)), True)

        def work(thread: int) -> None:
            # Each thread starts on a share of its own, which its cache may still hold, and then helps out.
            first = thread * len(items) // threads
            for at in chain(range(first, len(items)), reversed(range(first))):
                if pending.pop(at, False):
                    results[at] = function(items[at])

        def assist(thread: int) -> None:
            with busy[thread - 1]:
                try:
                    work(thread)
                except BaseException as error:
                    errors.append(error)
                    pending.clear()

        busy, helpers = [Lock() for _ in range(1, threads)], []
        errors: list[BaseException] = []
        try:
            with suppress(RuntimeError):  # no new thread can be started
                for thread in range(1, threads):
                    helpers.append(_take_idle_thread())
                    helpers[-1].put(partial(assist, thread))
            work(0)
            for lock in busy:
                with lock:
                    pass
        finally:
            pending.clear()  # after an error or Ctrl-C, start nothing more
            _idle.extend(reversed(helpers))
            _wait_for(busy)
        if errors:
            raise errors[0]
        return results

    def for_blocks(self, function: Callable[[int, int], Result], n: int, cycles: float) -> list[Result]:
        """`function(start, stop)` over blocks of `n` rows."""
        if cycles < WORTH_A_THREAD:
            return [function(0, n)]
        return self.map(lambda block: function(*block), self.split(n, cycles), cycles)


def even_blocks(n: int, count: int) -> list[tuple[int, int]]:
    count = max(1, min(count, n))
    return [(n * block // count, n * (block + 1) // count) for block in range(count)]
