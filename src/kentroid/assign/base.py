"""The plainest assigner, and what those with bounds share."""

from collections.abc import Callable
from threading import get_ident
from typing import Any

import numpy as np

from kentroid.kernels.data.dense import Dense
from kentroid.kernels.distances import exact
from kentroid.kernels.threads import Threads

RESCALE_NORM = 1e3  # once all scaled centres have a larger squared norm, the margins are too wide: rescale


class Assigner:
    """Brute force in float64, which needs no set-up. The subclasses filter in float32 and keep bounds."""

    def __init__(self, data: Dense, threads: Threads, k: int) -> None:
        self.data, self.threads, self.k = data, threads, k
        self.labels = np.zeros(data.n, np.int32)
        self.scored = 0  # distances worked out so far

    def assign(self, centers: np.ndarray) -> int:
        """Bring `labels` up to date and return the flags of `kernels.distances.exact`."""
        if self.k == 1 and self.scored:  # only the first pass can find anything
            return 0
        arange, data = np.arange(self.k, dtype=np.uint32), self.data

        def label(start: int, stop: int) -> int:
            return exact.assign_exact(data.block(start, stop), centers, arange, self.labels[start:stop])

        self.scored += data.n * self.k
        return max(self.threads.for_blocks(label, data.n, data.n * self.k * (data.d + 8)))


class BoundedAssigner(Assigner):
    """Keeps bounds between passes. Its `cycles` are rough counts, which only decide the use of threads."""

    def __init__(self, data: Dense, threads: Threads, k: int) -> None:
        super().__init__(data, threads, k)
        self.previous: np.ndarray | None = None
        self.scratch: dict[int, Any] = {}

    def _make_scratch(self) -> Any:
        raise NotImplementedError

    def _map(self, task: Callable[[Any, Any], Any], parts: list[Any], cycles: float) -> list[Any]:
        """`task(part, scratch)` for each part, with scratch space that no other thread holds."""

        def run(part: Any) -> Any:
            thread = get_ident()
            if thread not in self.scratch:
                self.scratch[thread] = self._make_scratch()
            return task(part, self.scratch[thread])

        return self.threads.map(run, parts, cycles)

    def _collect(self, results: list[tuple[int, int]]) -> tuple[int, int]:
        flags = scored = 0
        for part_flags, part_scored in results:
            flags |= part_flags
            scored += part_scored
        self.scored += scored
        return flags, scored
