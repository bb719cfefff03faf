"""Many problems of one shape in one call. Like `functions`, it does not import scikit-learn."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kentroid.data.checks import LARGEST_VALUE
from kentroid.data.dense import DenseData
from kentroid.data.matrix import as_matrix
from kentroid.data.sources import as_data
from kentroid.estimators.conventions import options_from
from kentroid.fit import fit
from kentroid.fitting.options import Options
from kentroid.fitting.parameters import RULES, check_parameters, whole
from kentroid.fitting.solver_choice import with_best_solver
from kentroid.init.base import start_for
from kentroid.kernels.solvers.one_column import label_values
from kentroid.kernels.threads import Threads
from kentroid.solvers import annealed
from kentroid.solvers.one_column import OneColumn, fill_centers, interruptible
from kentroid.solvers.refined_lloyd import Lloyd
from kentroid.support import Need

_BLOCK_VALUES = 1 << 16  # of one column, in a task: their copies stay in the cache
_CYCLES_PER_VALUE = 150  # measured for the exact solver at k=16
_PASSES = 200  # about as many as a refined fit makes
_SHORT_PASS = 1_000_000  # n k (d + 8): a shorter pass is mostly Python, so threads would fight for its lock
_LONG_FIT = 1e10  # the same over all passes, about 0.2 s: Ctrl-C could not wait for a longer fit's thread


class Batch(NamedTuple):
    centers: np.ndarray
    labels: np.ndarray
    inertias: np.ndarray


def k_means_batch(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    refine: bool | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    metric: str = "euclidean",
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Batch:
    """Cluster each of the m matrices in `X`, which is (m, n, d) and may be any strided view.

    Returns centres (m, k, d), exact labels (m, n) and inertias (m,). `sample_weight` is (m, n), or (n,) for
    all, and an array as `init` is (m, k, d), or (k, d) for all. The other parameters are those of `KMeans`.

    With one column, the default fit is the exact optimum, and its centres rise. With more columns,
    it trains large problems on mini-batches; `refine=True` asks for the full fit of `KMeans` at any size.
    """
    check_parameters(parameters := dict(locals()), RULES | {"n_clusters": whole(1)})
    X, k, threads = as_matrix(X), int(n_clusters), Threads(n_jobs)
    if not isinstance(X, np.ndarray) or X.ndim != 3 or 0 in X.shape[1:]:
        raise ValueError(
            f"X must be a dense array of shape (problems, rows, columns), got one of shape {X.shape}. "
            "For problems of one column, pass X[:, :, None]."
        )
    m, n, d = X.shape
    if k > n:
        raise ValueError(f"n_samples={n} should be >= n_clusters={k}.")
    weights = None if sample_weight is None else _for_each("sample_weight", sample_weight, (m, n))
    starts = [init] * m if isinstance(init, str) or callable(init) else _for_each("init", init, (m, k, d))
    options = options_from(parameters | {"init": "k-means++"}, None, Lloyd(max_iter, tol))
    out = Batch(np.empty((m, k, d)), np.empty((m, n), np.int32), np.empty(m))

    def problem(at: int, jobs: int | None = 1) -> tuple[DenseData, Options]:
        rows = as_data(X[at], None if weights is None else weights[at], metric=metric, n_jobs=jobs)
        own = parameters | {"init": starts[at], "random_state": options.seed}
        return rows, options_from(own, X[at], options.solver)

    def fit_one(at: int, jobs: int | None = 1) -> None:
        try:
            model, out.labels[at], *_ = fit(*problem(at, jobs))
        except ValueError as error:
            raise ValueError(f"In problem {at} (counting from 0): {error}") from None
        out.centers[at], out.inertias[at] = model.centers, model.inertia

    if not m:
        return out
    first = as_data(X[0, :1], metric=metric)
    if isinstance(init, str):
        start = start_for(init, k, d)
        if isinstance(with_best_solver(first, start, options).solver, OneColumn):
            _fit_columns(X[:, :, 0], weights, out, threads, fit_one)
            return out
    is_default = isinstance(init, str) and start.refined and refine == "auto"
    work = n * k * (d + 8)
    total = work * _PASSES
    if is_default and annealed.pays(n, k) and first.supports(Need.MEANS):
        options = replace(options, solver=annealed.Annealed(max_iter, tol))
        total = work * (1 + annealed.STEPS * annealed.batch_size(k) / n)
    if work < _SHORT_PASS or total > _LONG_FIT or m < threads.count(total):
        for at in range(m):
            fit_one(at, n_jobs)
    else:
        threads.map(fit_one, range(m), m * total)
    return out


def _for_each(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    values = as_matrix(values)
    if values.shape not in (shape, shape[1:], ()):
        raise ValueError(
            f"{name}.shape == {values.shape}, expected {shape}, or {shape[1:]} for all problems."
        )
    return np.broadcast_to(values, shape)


def _fit_columns(
    X: np.ndarray, weights: np.ndarray | None, out: Batch, threads: Threads, fit_one: Callable[[int], None]
) -> None:
    """The exact solver on blocks of problems, since a call for each would take longer than a small one."""
    m, n = X.shape
    step = max(1, _BLOCK_VALUES // n)

    def fit_block(first: int, stop: np.ndarray) -> None:
        if stop[0]:
            return
        own = slice(first, first + step)
        values = np.ascontiguousarray(X[own], np.float64)
        given = np.ascontiguousarray(values[:, :0] if weights is None else weights[own], np.float64)
        sizes, heaviest = np.abs(values).max(axis=1), given.max(axis=1, initial=float(weights is None))
        is_sound = (sizes <= LARGEST_VALUE) & ((sizes > 1 / LARGEST_VALUE) | (sizes == 0))
        is_sound &= (heaviest > 0) & (heaviest < np.inf) & (given >= 0).all(axis=1)
        if is_sound.all():
            relative = np.maximum(given / heaviest[:, None], np.finfo(float).tiny * (given > 0))
            fill_centers(values, relative, out.centers[own, :, 0], stop)
            label_values(values, given, out.centers[own, :, 0], out.labels[own], out.inertias[own])
            is_sound = np.isfinite(out.inertias[own])
        if not is_sound.all() and not stop[0]:
            fit_one(first + int(is_sound.argmin()))  # which raises the error that names the cause

    def fit_blocks(stop: np.ndarray) -> None:
        cycles = X.size * _CYCLES_PER_VALUE
        threads.map(lambda first: fit_block(first, stop), range(0, m, step), cycles)

    interruptible(fit_blocks, n)
