"""A k-means fit for one k: restarts and refinement, then the numbering of the clusters."""

import math
from functools import partial
from typing import Any

import numpy as np

from kentroid.data.base import Data, Partition
from kentroid.data.trimming import trimmed
from kentroid.fitting.options import Options
from kentroid.fitting.result import Fit
from kentroid.fitting.sampled import extended_to, training_rows
from kentroid.fitting.starts import checked_centers, is_given, starts
from kentroid.model.record import Model
from kentroid.solvers.lloyd import Run, lloyd, without_empty_clusters
from kentroid.solvers.refine.refinement import refine


def fit_means(rows: Data, k: int, options: Options) -> Fit:
    rows = trimmed(rows, options.trim)
    if is_given(options.init) and not options.refines and options.max_samples is None:
        # Nothing is left to chance, and making a generator would be a tenth of a small fit.
        return finish(rows, converge(rows, checked_centers(options.init, k, rows.d), options), renumber=False)
    rng = np.random.default_rng(options.seed)
    training = training_rows(rows, k, options, rng)
    # A stream of its own, so that the starts are the same with and without refinement.
    refining = rng.spawn(1)[0] if options.refines else None
    best: Run | None = None
    for centers in starts(training, k, options, rng):
        run = converge(training, centers, options)
        if refining:
            run = improve(training, run, options, refining)
        run.partition.close()  # there is memory for one set of bounds
        if best is None or run.inertia < best.inertia:
            best = run
    assert best is not None
    if training is not rows:
        best = extended_to(rows, best)
    return finish(rows, best, renumber=not is_given(options.init))


def converge(rows: Data, centers: np.ndarray, options: Options, partition: Partition | None = None) -> Run:
    """Lloyd's algorithm under the caller's stopping rule. An earlier run's `partition` is used up."""
    progress = options.progress
    report = (lambda done: progress("iterating", done, options.max_iter)) if progress else None
    return lloyd(trimmed(rows, options.trim), centers, options.max_iter, options.tol, partition, report)


def improve(rows: Data, run: Run, options: Options, rng: np.random.Generator, effort: float = 1.0) -> Run:
    """Refine a run, which is used up. The work spent is about `effort` times that of a default fit."""
    progress = options.progress
    report = (lambda share: progress("refining", round(100 * share), 100)) if progress else None
    rows = trimmed(rows, options.trim)
    return refine(rows, run, partial(converge, rows, options=options), rng, effort, report)


def finish(rows: Data, run: Run, renumber: bool = True) -> Fit:
    """Turn a run into a model and labels, with the heaviest cluster first if `renumber`."""
    order: Any = np.argsort(-run.tally.weights, kind="stable") if renumber else slice(None)
    if renumber and run.tally.tied:
        # Ties go to the lowest number, so new numbers call for a new assignment.
        centers, partition = run.centers[order], rows.partition(len(order), once=True)
        run = run._replace(centers=centers, tally=partition.assign(centers), partition=partition)
        return finish(rows, without_empty_clusters(run), renumber=False)
    inertias, cap = run.tally.inertias[order], run.tally.cap
    if not math.isfinite(sum(inertias.tolist())):
        raise ValueError(
            "The weighted squared distances are too large for float64. Scale the data or the weights."
        )
    model = Model(
        centers=run.centers[order],
        sizes=run.tally.sizes[order].astype(np.int64),
        weights=run.tally.weights[order],
        inertias=inertias / 2 if rows.metric == "cosine" else inertias,  # |x - c|^2 = 2 (1 - cosine)
        metric=rows.metric,
        n_iter=run.n_iter,
        converged=run.converged,
        trim_threshold=cap / 2 if rows.metric == "cosine" else math.sqrt(cap),
    )
    return Fit(model, run.partition.labels(order.argsort() if renumber else None))
