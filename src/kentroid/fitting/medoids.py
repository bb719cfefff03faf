"""A k-medoids fit for one k: the start, the method, then the numbering of the clusters."""

from dataclasses import replace

import numpy as np

from kentroid.data import metrics
from kentroid.data.base import Data
from kentroid.data.dense import DenseData
from kentroid.data.local import weights_of
from kentroid.fitting.options import Options
from kentroid.fitting.result import Fit
from kentroid.fitting.starts import is_given, starts
from kentroid.model.record import Model
from kentroid.solvers.medoids.alternate import alternate
from kentroid.solvers.medoids.assignment import Assignment, assign, is_exhaustive, snap
from kentroid.solvers.medoids.start import plus_plus, searched_rows
from kentroid.solvers.medoids.swap import swap


def fit_medoids(rows: Data, k: int, options: Options) -> Fit:
    """The rows have passed `checked_rows`. For a warm start, `options.init` holds row numbers or centres."""
    rows, rng = metrics.require_array(rows), np.random.default_rng(options.seed)
    searched = searched_rows(rows, k, rng)
    runs = (
        _search(rows, searched, _start(rows, searched, k, options, rng), options, rng)
        for _ in range(1 if options.n_init == "auto" or is_given(options.init) else int(options.n_init))
    )
    best = min(runs, key=lambda run: (weights_of(rows) * run.distances).sum())
    return _finish(rows, best, renumber=not is_given(options.init))


def checked_rows(rows: Data) -> DenseData:
    rows = metrics.require_array(rows)
    if rows.metric == "precomputed":
        metrics.check_distances(rows, square=True)
    return rows


def _start(
    rows: DenseData,
    searched: tuple[np.ndarray, np.ndarray],
    k: int,
    options: Options,
    rng: np.random.Generator,
) -> np.ndarray:
    """Indices of rows, or centres."""
    init = options.init
    if options.has_default_start:
        return plus_plus(rows, *searched, k, rng)
    if rows.metric == "precomputed" and isinstance(init, str) and init in ("mst", "merge"):
        raise ValueError(f"The start {init!r} averages rows, so it cannot work from precomputed distances.")
    if is_given(init) and np.ndim(init) == 1:
        indices = np.asarray(init)
        if indices.dtype.kind not in "iu" or len(np.unique(indices)) != k or len(indices) != k:
            raise ValueError(f"A one-dimensional 'init' must hold {k} different row numbers. Got {init!r}.")
        if indices.min() < 0 or indices.max() >= rows.n:
            raise ValueError(f"The row numbers in 'init' must lie from 0 to {rows.n - 1}. Got {init!r}.")
        return indices.astype(np.int64)
    return next(starts(rows, k, replace(options, n_init=1), rng))


def _search(
    rows: DenseData,
    searched: tuple[np.ndarray, np.ndarray],
    start: np.ndarray,
    options: Options,
    rng: np.random.Generator,
) -> Assignment:
    (among, weights), progress = searched, options.progress
    report = (lambda done: progress("iterating", done, options.max_iter)) if progress else None
    if start.ndim == 1 and np.isin(start, among).all():
        medoids = start
    else:
        medoids = snap(rows, start if start.ndim == 2 else rows.take(start), among)

    if options.method == "alternate":
        if start.ndim == 2 and rows.metric != "precomputed":
            # The first assignment is to the centres as they are. One that wins no row becomes its nearest.
            first = Assignment(medoids, *metrics.measure(rows, start, None))
        else:
            first = assign(rows, medoids)
        return alternate(rows, first, options.max_iter, report)

    swapped = swap(rows, among, weights, medoids, options.max_iter, rng, options.refines, report)
    run = assign(rows, swapped.medoids)
    if not is_exhaustive(rows):  # the sample settled the clusters, but their best rows may lie outside it
        run = alternate(rows, run, options.max_iter)
    return run._replace(n_iter=swapped.n_iter, converged=swapped.converged and run.converged)


def _finish(rows: DenseData, run: Assignment, renumber: bool) -> Fit:
    weights, k = weights_of(rows), len(run.medoids)
    medoids, labels, distances = run.medoids, run.labels, run.distances
    if renumber:  # ties go to the lowest number, so new numbers call for a new assignment
        order = np.argsort(-np.bincount(labels, weights, k), kind="stable")
        medoids, labels, distances, *_ = assign(rows, medoids[order])
    inertias = np.bincount(labels, weights * distances, k)
    if not np.isfinite(inertias.sum()):
        raise ValueError("The weighted distances are too large for float64. Scale the data or the weights.")
    model = Model(
        centers=rows.X[medoids].astype(np.float64),
        sizes=np.bincount(labels[weights > 0], minlength=k),
        weights=np.bincount(labels, weights, k),
        inertias=inertias,
        metric=rows.metric,
        n_iter=run.n_iter,
        converged=run.converged,
        medoid_indices=medoids,
    )
    return Fit(model, labels)
