"""Relocating one centre at a time (after Fränti 2018), settled by single-row moves (Hartigan 1975)."""

import math
from collections.abc import Callable
from functools import partial
from operator import call

import numpy as np

from kentroid.data.local import LocalData
from kentroid.init.plus_plus import scaled_panels
from kentroid.kernels.data.dense import RUN
from kentroid.kernels.data.scaling import Scaling, scaling_around
from kentroid.kernels.simd.tile import padded
from kentroid.kernels.simd.vector import WIDTH
from kentroid.kernels.solvers import relocation
from kentroid.kernels.threads import LONGEST_TASK, Threads

_NO_THRESHOLD = 1e37  # near the largest float32
_PATIENCE = 30
"""Relocations in a row that may fail, for each centre."""
_LONG_SEARCH, _LONG_FROM_FEATURES, _LONG_UP_TO_K = 3e7, 6, 16
"""The fewest cycles of a full search, about 7 ms, for few clusters in many features. There, a hundred trials
find the best optimum as often as ten restarts do. In fewer features a few trials do."""
_BRANCHES, _BRANCH_SHARE, _MEETINGS = 2, 0.6, 3
"""With a half each, two branches found the best optimum of real tables a little less often than one."""


def relocation_budget(n: int, d: int, k: int) -> float:
    """The cycles that a search of effort 1 gets: some dozens of passes, and fewer on large inputs.

    It is 0 where that would not settle the rows once or their float32 copy would take too much memory.
    """
    work = k * (2.5e5 + n * (d + 14))
    work = min(work, math.sqrt(work * 1e8))
    return work if work >= 8 * n * k * (d + 5) / 14 and n * d <= 8e6 else 0


def relocate_centers(
    rows: LocalData,
    centers: np.ndarray,
    threshold: float,
    effort: float,
    rng: np.random.Generator,
    report: Callable[[float], None],
) -> tuple[np.ndarray, float]:
    """Better centres, and the share of the cost that relocating saved beyond what moving rows did.

    No row costs more than the `threshold`.
    """
    k = len(centers)
    scaling = scaling_around(centers)
    search = _new_search(rows, centers, scaling, threshold, rng)
    status, patience = search.status, effort * _PATIENCE * k
    until = budget = effort * relocation_budget(rows.n, rows.d, k)
    while status[relocation.WORK] < until and status[relocation.FAILURES] < patience:
        report(status[relocation.WORK] / (3 * budget))
        relocation.search_on(search, min(status[relocation.WORK] + LONGEST_TASK, until), patience)
        # The search goes on, up to three times as long, while moves still save more than `BIG_GAIN`.
        until = min(max(budget, status[relocation.LAST_BIG_GAIN] + 0.7 * budget), 3 * budget)
    is_long = effort >= 1 and rows.d >= _LONG_FROM_FEATURES and k <= _LONG_UP_TO_K
    if is_long and status[relocation.WORK] < _LONG_SEARCH:
        search = _in_branches(search, patience, rows.threads, rng)
        status = search.status

    unfinished = 0 <= status[relocation.COST] < status[relocation.BEST]
    means = search.clusters[0 if unfinished else 1, :k, relocation.MEAN : relocation.MEAN + rows.d]
    cost, settled = status[relocation.COST if unfinished else relocation.BEST], status[relocation.SETTLED]
    return means / scaling.scale + scaling.origin, 1 - cost / settled if settled else 0.0


def _in_branches(
    search: relocation.Search, patience: float, threads: Threads, rng: np.random.Generator
) -> relocation.Search:
    """The rest of a long search, shared by branches that can run side by side. They meet at the best one."""
    threads = threads.if_ready()
    done, failures = search.status[[relocation.WORK, relocation.FAILURES]]
    left, patience = _BRANCH_SHARE * (_LONG_SEARCH - done), failures + _BRANCH_SHARE * (patience - failures)
    for until in np.linspace(done, done + left, _MEETINGS + 1)[1:]:
        if search.status[relocation.FAILURES] >= patience:
            break
        branches = [relocation.branch(search, rng) for _ in range(_BRANCHES)]
        threads.map(call, [partial(relocation.search_on, one, until, patience) for one in branches], left)
        search = min(branches, key=lambda branch: branch.status[relocation.BEST])
    return search


def _new_search(
    rows: LocalData, centers: np.ndarray, scaling: Scaling, threshold: float, rng: np.random.Generator
) -> relocation.Search:
    """A search whose rows are all in the extra cluster k, so that its first pass assigns them."""
    k, d = centers.shape
    order = rows.nearest(centers).astype(np.uint16).argsort(kind="stable")  # a radix sort
    if rows.weights is not None:
        order = order[rows.weights[order] > 1e-30 * rows.weights.max()]
    panels, weights = scaled_panels(rows, order, scaling)
    values = np.zeros((len(weights), padded(d, RUN)), np.float32)
    values.reshape(len(panels), WIDTH, -1)[..., :d] = panels.transpose(0, 2, 1)
    cap = np.float32(min(threshold * scaling.scale**2, _NO_THRESHOLD))

    lines = np.zeros((2, 3, len(weights)), np.float32)
    lines[0, relocation.LABEL] = k
    lines[0, relocation.LABEL, len(order) :] = -1
    lines[0, relocation.LEAVE, : len(order)] = cap
    clusters = np.zeros((2, k + 1, relocation.MEAN + values.shape[1]))
    clusters[0, :k, relocation.MEAN : relocation.MEAN + d] = (
        (centers - scaling.origin) * scaling.scale
    ).clip(-1e14, 1e14)
    clusters[0, :k, relocation.CHANGED] = 1
    clusters[0, k, relocation.SIZE], clusters[0, k, relocation.WEIGHT] = len(order), weights.sum(dtype=float)
    status = np.zeros(8)
    status[relocation.BEST] = status[relocation.COST] = np.inf
    status[relocation.RANDOM] = relocation.seed(rng)
    arange = np.arange(k + relocation.HEIGHT, dtype=np.uint32) % k
    return relocation.Search(
        panels=panels,
        values=values,
        weights=weights,
        rows=lines,
        clusters=clusters,
        points=np.empty((k, d + 2), np.float32),
        arange=arange,
        changed=arange.copy(),
        targets=np.empty(WIDTH, np.float32),
        utilities=np.zeros(k + 1),
        status=status,
        cap=cap,
    )
