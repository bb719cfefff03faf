"""Map and reduce over blocks that Dask holds."""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

import dask
import numpy as np

from kentroid.data.dask.parts import tasks

MERGED_AT_ONCE = 32 << 20
"""Bytes of answers that may meet in one place."""
_WORTH_A_TASK = 1 << 20
"""Bytes of arguments that are better sent once, and passed on among the workers, than with every task."""
_LARGEST_BATCH = 256 << 20
"""Bytes of blocks that one task may hold in memory."""

Merge = Callable[[Sequence[Any]], Any]


class MapReduce:
    """Persisted blocks, by the index of their first row, and their sizes in bytes."""

    def __init__(self, blocks: dict[int, Any], sizes: Sequence[int]) -> None:
        self.blocks, self.batches = blocks, _batches(blocks, dict(zip(blocks, sizes, strict=True)))

    def reduce(self, method: Callable[..., Any], merge: Merge, *arguments: Any, size: int = 0) -> Any:
        """Merge `method(block, first, *arguments)` of all blocks. An answer takes about `size` bytes.

        They are merged in a tree whose shape does not depend on the workers, so neither does the result.
        """
        fan_in = min(max(4, MERGED_AT_ONCE // max(1, size)), 1024)
        call: Any = _Call(method, arguments)
        call = dask.delayed(call, traverse=False) if size > _WORTH_A_TASK else call
        batches = self.batches if len(self.blocks) <= fan_in else [[first] for first in self.blocks]
        blocks = ([self.blocks[first] for first in batch] for batch in batches)
        answers = tasks(method.__name__, _answers, repeat(call), blocks, batches)
        while len(answers) > fan_in:
            groups = (answers[at : at + fan_in] for at in range(0, len(answers), fan_in))
            answers = tasks("merge", _merged, repeat(merge), groups)
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": 1 << 40}):
            return _merged(merge, dask.compute(*answers, optimize_graph=False))[0]


def _batches(blocks: dict[int, Any], sizes: dict[int, int]) -> list[list[int]]:
    """Small blocks on one worker share a task, since a task costs the scheduler as much as a small block."""
    futures = (
        sys.modules["distributed"].futures_of(list(blocks.values())) if "distributed" in sys.modules else []
    )
    if not futures:
        return [[first] for first in blocks]
    holders, threads = futures[0].client.who_has(futures), futures[0].client.nthreads()
    held = defaultdict(list)
    for first, block in blocks.items():
        held[min(holders.get(block.key) or [""])].append(first)
    batches = []
    for worker, firsts in held.items():
        count = threads.get(worker, len(firsts))
        count *= -(-max(1, sum(sizes[first] for first in firsts)) // (count * _LARGEST_BATCH))
        batches += [batch.tolist() for batch in np.array_split(firsts, min(count, len(firsts)))]
    return batches


class _Call:
    """Wrapped, so that Dask does not search the arguments for tasks."""

    def __init__(self, method: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.method, self.arguments = method, arguments


def _answers(call: _Call, blocks: list[Any], firsts: list[int]) -> dict[int, Any]:
    return {
        first: call.method(block, first, *call.arguments) for block, first in zip(blocks, firsts, strict=True)
    }


def _merged(merge: Merge, groups: Sequence[dict[int, Any]]) -> dict[int, Any]:
    answers = {first: answer for group in groups for first, answer in group.items()}
    return {min(answers): merge([answers[first] for first in sorted(answers)])}
