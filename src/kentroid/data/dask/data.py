"""Rows of a Dask array or data frame. They stay on the workers, and only samples come here."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
import numpy as np

from kentroid.data.dask.block import Block
from kentroid.data.dask.map_reduce import MapReduce
from kentroid.data.dask.partition import DaskPartition
from kentroid.data.dask.parts import Parts, as_matrix, joined, stacked, tasks
from kentroid.data.local import NO_DIRECTION, LocalData
from kentroid.data.sampling import PrioritySample
from kentroid.data.sources import NO_WEIGHT, local_data
from kentroid.kernels.threads import Threads


class DaskData:
    """See `Rows`. The first use computes the blocks, which Dask holds for as long as this lives.

    `n_jobs` is the threads of each task. By default Dask's own are the only ones.
    """

    def __init__(
        self, parts: Parts, d: int, dtype: np.dtype, weights: Any, metric: str, n_jobs: int | None
    ) -> None:
        self.d, self.dtype, self.metric, self.threads = d, dtype, metric, Threads(n_jobs)
        self.n_jobs, self.weighted = n_jobs or 1, weights is not None
        self._source = parts, weights

    def __getattr__(self, name: str) -> Any:
        """So an option that Dask cannot serve is refused before any work."""
        if name not in ("parts", "n", "width", "blocks", "firsts", "crew", "uniform", "heaviest"):
            raise AttributeError(name)
        self._load(*self._source)
        return vars(self)[name]

    def _load(self, parts: Parts, weights: Any) -> None:
        d, dtype = self.d, self.dtype
        make = partial(Block, dtype=dtype, metric=self.metric, n_jobs=self.n_jobs)
        blocks = dask.persist(*tasks("block", make, parts.blocks, parts.weights(weights)))
        lengths, sizes, heaviest = zip(*dask.compute(*tasks("survey", Block.survey, blocks)), strict=True)
        self.parts, self.n = parts._replace(lengths=lengths), sum(lengths)
        if not self.n:
            raise ValueError(
                f"Found a Dask collection with 0 rows (shape=(0, {d})), so there is nothing to fit."
            )
        self.width = max(1, sum(sizes) // self.n)
        filled = np.flatnonzero(lengths)
        self.blocks, self.firsts = [blocks[at] for at in filled], np.cumsum([0, *lengths])[filled]
        firsts = self.firsts.tolist()
        self.crew = MapReduce(
            dict(zip(firsts, self.blocks, strict=True)), [sizes[at] * dtype.itemsize for at in filled]
        )
        self.uniform = all(weight is None for weight in heaviest)
        self.heaviest = max(1.0 if heaviest[at] is None else heaviest[at] for at in filled)

    def check(self) -> None:
        if problem := self.crew.reduce(Block.problem, _first_problem):
            raise ValueError(problem)
        if not self.heaviest:
            raise ValueError(NO_DIRECTION if self.metric == "cosine" and not self.weighted else NO_WEIGHT)

    @property
    def weights(self) -> Any:
        """A lazy array, or None if all are one."""
        if self.uniform:
            return None
        return joined(
            tasks("weights", Block.weights, self.blocks), filter(None, self.parts.lengths), (), float
        )

    def partition(self, k: int, once: bool = False) -> DaskPartition:
        return DaskPartition(self, k, once)

    def nearest(self, centers: np.ndarray, renumbering: np.ndarray | None = None) -> Any:
        """Lazy, and from the caller's collection, so that a fitted model holds no memory on the workers."""
        label = partial(_nearest, centers.copy(), renumbering, self.dtype, self.metric, self.n_jobs)
        return self.parts.map(label, (), np.int32)

    def take(self, indices: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(indices, return_inverse=True)
        return self._gathered(distinct, None).take(places)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.uniform:
            return rng.choice(self.n, min(count, self.n), replace=False)
        return self._lottery(Block.draw, count, rng).in_order(count)

    def sample(self, size: int, rng: np.random.Generator, around: np.ndarray | None = None) -> LocalData:
        if size >= self.n:
            return self._gathered(np.arange(self.n), None if self.uniform else self.weights.compute())
        if around is None and self.uniform:
            return self._gathered(np.sort(self.draw(size, rng)), np.full(size, self.n / size))
        guide: Any = self.heaviest
        if around is not None:
            guide = around, self.crew.reduce(Block.rough_totals, sum, around, size=around.nbytes)
        return self._gathered(*self._lottery(Block.enter, size, rng, guide).winners(size))

    def _lottery(
        self, method: Callable[..., Any], size: int, rng: np.random.Generator, *more: Any
    ) -> PrioritySample:
        return self.crew.reduce(
            method,
            partial(PrioritySample.merged, size=size),
            size,
            int(rng.integers(1 << 62)),
            *more,
            size=32 * size,
        )

    def _gathered(self, indices: np.ndarray, weights: np.ndarray | None) -> LocalData:
        """The rows at these rising indices."""
        groups = np.split(indices, indices.searchsorted(self.firsts[1:]))
        held = [at for at, group in enumerate(groups) if len(group)]
        blocks, places = [self.blocks[at] for at in held], [groups[at] - self.firsts[at] for at in held]
        pieces = tasks("select", Block.selected, blocks, places)
        return local_data(stacked(dask.compute(*pieces)), weights, self.metric, self.threads)


def _first_problem(problems: Sequence[str]) -> str:
    return next(filter(None, problems), "")


def _nearest(
    centers: np.ndarray, renumbering: np.ndarray | None, dtype: np.dtype, metric: str, n_jobs: int, part: Any
) -> np.ndarray:
    rows = local_data(as_matrix(part, dtype), None, metric, Threads(n_jobs))
    labels = rows.nearest(centers)
    return labels if renumbering is None else rows.for_zero_rows(renumbering[labels], 0)
