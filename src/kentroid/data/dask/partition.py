"""Rows on Dask divided among centres. Only centres and per-cluster sums travel."""

import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from kentroid.data.base import FarRows, Partition
from kentroid.data.dask.block import Block, Request, Step
from kentroid.data.dask.map_reduce import MapReduce
from kentroid.objectives.stats import ClusterStats, merged

LONGEST_REPLAY = 32
"""After so many steps the rows are counted afresh, so that a lost block need not go back further."""


class DaskPartition(Partition):
    """See `data.dask.block` for the workers' side."""

    centers: np.ndarray

    def __init__(self, workers: MapReduce, nearest: Callable[..., Any], k: int, once: bool) -> None:
        self.workers, self.nearest, self.request = workers, nearest, Request(uuid.uuid4().hex, k, once, ())
        self.steps: list[Step] = []  # since the last fresh count
        self.count = self.sent = 0

    def assign(self, centers: np.ndarray) -> ClusterStats:
        if len(self.steps) >= LONGEST_REPLAY and self.steps[-1].transfer is None:
            self.steps = []
            self._add(centers=self.centers, afresh=True)
        self.centers = centers
        self._add(centers=centers, afresh=not self.steps)
        return self._ask(Block.stats, partial(merged, centers=centers))

    def transfer(self, indices: np.ndarray, labels: np.ndarray) -> ClusterStats:
        self._add(transfer=(indices, labels))
        return self._ask(Block.stats, partial(merged, centers=self.centers))

    def farthest(self, count: int) -> FarRows:
        return self._ask(Block.farthest, partial(_farthest_of, count=count), count)

    def labels(self, renumbering: np.ndarray | None = None) -> Any:
        return self.nearest(self.centers, renumbering)

    def _add(self, **step: Any) -> None:
        self.count += 1
        self.steps.append(Step(self.count, **step))

    def _ask(self, method: Callable[..., Any], merge: Callable[[Sequence[Any]], Any], *arguments: Any) -> Any:
        """Send the new steps, and all of them only if a block turns out to need them."""
        news = self.steps[-max(1, self.count - self.sent) :]
        self.sent = self.count
        for steps in (news, self.steps):
            request = self.request._replace(steps=tuple(steps))
            size = self.centers.nbytes
            answer = self.workers.reduce(method, partial(_if_all, merge), request, *arguments, size=size)
            if answer is not None:
                break
        return answer


def _if_all(merge: Callable[[Sequence[Any]], Any], answers: Sequence[Any]) -> Any:
    return None if any(answer is None for answer in answers) else merge(answers)


def _farthest_of(groups: Sequence[FarRows], count: int) -> FarRows:
    joined = FarRows(*map(np.concatenate, zip(*groups, strict=True)))
    order = np.argsort(-joined.costs, kind="stable")[:count]
    return FarRows(*(column[order] for column in joined))
