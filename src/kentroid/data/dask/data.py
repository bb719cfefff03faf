"""Rows of a Dask array or data frame. They stay on the workers, and only samples come here."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
import numpy as np

from kentroid.data.base import Data
from kentroid.data.checks import NO_DIRECTION, NO_WEIGHT, TOO_SMALL, weight_unit
from kentroid.data.dask.block import Block
from kentroid.data.dask.map_reduce import MapReduce
from kentroid.data.dask.partition import DaskPartition
from kentroid.data.dask.parts import Parts, joined, stacked, tasks
from kentroid.data.dask.versions import check_cluster_versions
from kentroid.data.in_memory import local_data
from kentroid.data.local import LocalData
from kentroid.data.matrix import as_matrix
from kentroid.data.sampling import PrioritySample
from kentroid.kernels.threads import Threads
from kentroid.objectives.base import Objective
from kentroid.support import Need, Support


class DaskData(Data):
    """The first use computes the blocks, which Dask holds for as long as this lives.

    `n_jobs` is the threads of each task. By default Dask's own are the only ones.
    """

    storage = Support("a Dask collection", lacks=(Need.LOCAL, Need.DENSE))

    def __init__(self, parts: Parts, d: int, weights: Any, objective: Objective, n_jobs: int | None) -> None:
        self.parts, self.d, self.objective, self.threads = parts, d, objective, Threads(n_jobs)
        self.n_jobs, self.given_weights = n_jobs or 1, weights

    def __getattr__(self, name: str) -> Any:
        """So an option that Dask cannot serve is refused before any work."""
        if name not in ("n", "width", "blocks", "firsts", "workers", "weights", "heaviest"):
            raise AttributeError(name)
        self._load()
        return vars(self)[name]

    def _load(self) -> None:
        check_cluster_versions()
        make = partial(Block, objective=self.objective, n_jobs=self.n_jobs)
        blocks = dask.persist(
            *tasks("block", make, self.parts.blocks, self.parts.weights(self.given_weights))
        )
        outlines = dask.compute(*tasks("outline", Block.outline, blocks))
        lengths, values, sizes, heaviest = zip(*outlines, strict=True)
        self.parts, self.n = self.parts._replace(lengths=lengths), sum(lengths)
        if not self.n:
            raise ValueError(f"Found a Dask collection with 0 rows (shape=(0, {self.d})): nothing to fit.")
        self.width, filled = max(1, sum(values) // self.n), np.flatnonzero(lengths)
        self.blocks, self.firsts = [blocks[at] for at in filled], np.cumsum([0, *lengths])[filled]
        self.heaviest = max(1.0 if heaviest[at] is None else heaviest[at] for at in filled)
        if (unit := weight_unit(self.heaviest)) != 1:
            self.blocks = list(dask.persist(*tasks("unit", partial(Block.in_unit, unit=unit), self.blocks)))
            self.weight_unit, self.heaviest = unit, self.heaviest / unit
        by_first = dict(zip(self.firsts.tolist(), self.blocks, strict=True))
        self.workers, self.weights = MapReduce(by_first, [sizes[at] for at in filled]), None
        if any(weight is not None for weight in heaviest):
            self.weights = joined(
                tasks("weights", Block.weights, self.blocks), filter(None, lengths), (), float
            )

    def check(self) -> None:
        problem, is_tiny, has_values = self.workers.reduce(Block.problem, _first_problem)
        if problem or (is_tiny and has_values):
            raise ValueError(problem or TOO_SMALL)
        if not self.heaviest:
            raise ValueError(NO_DIRECTION if self.given_weights is None else NO_WEIGHT)

    def partition(self, k: int, once: bool = False) -> DaskPartition:
        return DaskPartition(self.workers, self.nearest, k, once)

    def nearest(self, centers: np.ndarray, renumbering: np.ndarray | None = None) -> Any:
        """Lazy, and from the caller's collection, so that a fitted model holds no memory on the workers."""
        return self.parts.map(
            partial(_nearest, centers, renumbering, self.objective, self.n_jobs), (), np.int32
        )

    def take(self, indices: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(indices, return_inverse=True)
        return self.subset(distinct, None).take(places)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.weights is None:
            return rng.choice(self.n, min(count, self.n), replace=False)
        return self._candidates(Block.draw, count, rng).in_order(count)

    def in_memory(self) -> LocalData:
        return self.subset(np.arange(self.n), None if self.weights is None else self.weights.compute())

    def _priority_sample(
        self, size: int, rng: np.random.Generator, around: np.ndarray | None
    ) -> PrioritySample:
        guide: Any = self.heaviest
        if around is not None:
            guide = around, self.workers.reduce(Block.cluster_totals, sum, around, size=around.nbytes)
        return self._candidates(Block.sample, size, rng, guide)

    def _candidates(
        self, method: Callable[..., Any], size: int, rng: np.random.Generator, *more: Any
    ) -> PrioritySample:
        merge, seed = partial(PrioritySample.merged, size=size), int(rng.integers(1 << 62))
        return self.workers.reduce(method, merge, size, seed, *more, size=32 * size)

    def subset(self, indices: np.ndarray, weights: np.ndarray | None) -> LocalData:
        groups = np.split(indices, indices.searchsorted(self.firsts[1:]))
        held = [at for at, group in enumerate(groups) if len(group)]
        blocks, places = [self.blocks[at] for at in held], [groups[at] - self.firsts[at] for at in held]
        pieces = tasks("select", Block.selected, blocks, places)
        rows = local_data(stacked(dask.compute(*pieces)), weights, self.objective, self.threads)
        rows.weight_unit = self.weight_unit
        return rows


def _first_problem(answers: Sequence[tuple[str, bool, bool]]) -> tuple[str, bool, bool]:
    problems, tiny, has_values = zip(*answers, strict=True)
    return next(filter(None, problems), ""), all(tiny), any(has_values)


def _nearest(
    centers: np.ndarray, renumbering: np.ndarray | None, objective: Objective, n_jobs: int, part: Any
) -> np.ndarray:
    rows = local_data(as_matrix(part), None, objective, Threads(n_jobs))
    labels = rows.nearest(centers)
    return labels if renumbering is None else rows.for_zero_rows(renumbering[labels], 0)
