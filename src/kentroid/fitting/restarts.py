"""The one restart loop and the one finish, for every solver."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kentroid.data.base import Data
from kentroid.fitting.options import Options
from kentroid.fitting.solver_choice import refines, with_best_solver
from kentroid.init.base import Start
from kentroid.model.record import Model
from kentroid.solvers.base import Run, Solver

_UNUSED = np.random.default_rng(0)
"""Where nothing is left to chance, since making a generator would be a tenth of a small fit."""


class Fit(NamedTuple):
    model: Model
    labels: Any  # (n,) int32, -1 for trimmed rows; lazy where the rows are
    choice: Any = None  # a `selection.choice.Choice`, where k was chosen
    n_steps: int = 0  # mini-batches taken in
    is_optimal: bool = False  # on the rows that it was trained on


def fit_given_k(rows: Data, k: int, start: Start, options: Options) -> Fit:
    options = with_best_solver(rows, start, options)
    solver = options.solver
    is_seeded = (start.given is None and not solver.is_optimal) or solver.is_seeded or refines(start, options)
    rng = np.random.default_rng(options.seed) if is_seeded or options.max_samples else _UNUSED
    run = solver.extend(rows, *best_run(rows, k, start, options, rng), rng)
    return finish(rows, solver, run, renumber=not (start.keeps_order or rows.constraint.keeps_order))


def best_run(
    rows: Data, k: int, start: Start, options: Options, rng: np.random.Generator
) -> tuple[Data, Run]:
    """The training rows, and the best of the restarts on them."""
    solver, size = options.solver, options.max_samples
    if size is not None and size < min(k, rows.n):
        raise ValueError(f"max_samples={size} should be >= n_clusters={k}.")
    training = solver.training_rows(
        rows.sample(int(size), rng) if size and size < rows.n else rows, k, start, rng
    )
    # A stream of its own, so that the starts are the same with and without refinement.
    refining = rng.spawn(1)[0] if refines(start, options) else None
    count = (solver.restarts if start.restarted else 1) if options.n_init == "auto" else int(options.n_init)
    best = solver.solve(training, k, start, rng, refining)
    for _ in range(count - 1 if start.given is None else 0):
        best.partition.release()  # there is memory for one set of bounds
        run = solver.solve(training, k, start, rng, refining)
        run.partition.release()
        best = run if run.inertia < best.inertia else best
    best.partition.release()
    return training, best


def finish(rows: Data, solver: Solver, run: Run, renumber: bool) -> Fit:
    """Turn a run into a model and labels, with the heaviest cluster first if `renumber`."""
    stats, objective = run.stats, rows.objective
    order: Any = np.argsort(-stats.weights, kind="stable") if renumber else slice(None)
    if renumber and stats.tied:  # ties go to the lowest number, so new numbers call for a new assignment
        return finish(rows, solver, solver.reassign(rows, run, order), renumber=False)
    unit = rows.weight_unit
    inertia = sum(stats.inertias.tolist()) * objective.inertia_per_cost
    if not math.isfinite(max(inertia, sum(stats.weights.tolist())) * unit):
        raise ValueError("The weighted distances are too large for float64. Scale the data or the weights.")
    model = Model(
        centers=run.centers[order],
        sizes=stats.sizes[order].astype(np.int64),
        weights=stats.weights[order] * unit,
        inertias=stats.inertias[order] * (objective.inertia_per_cost * unit),
        metric=objective.name,
        kind=solver.kind,
        n_iter=run.n_iter,
        converged=run.converged,
        trim_threshold=float(objective.distance(stats.threshold)),
        medoid_indices=None if run.medoids is None else run.medoids[order],
        prices=None if run.prices is None else run.prices[order],
    )
    if run.subclusters is not None:
        centers, labels = run.subclusters.renumbered(order)
        model = replace(model, subcluster_centers=centers, subcluster_labels=labels)
    return Fit(
        model,
        run.partition.labels(order.argsort() if renumber else None),
        n_steps=run.n_steps,
        is_optimal=solver.is_optimal,
    )
