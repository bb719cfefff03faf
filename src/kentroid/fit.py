"""Where the command and the estimators meet."""

from dataclasses import replace
from typing import cast

import numpy as np

from kentroid.assign.base import Rows
from kentroid.data.base import Columns, Data
from kentroid.fitting.options import Options
from kentroid.fitting.restarts import Fit, best_run, finish, fit_given_k
from kentroid.init.base import Start, start_at
from kentroid.model.record import Model
from kentroid.registry import Registry
from kentroid.solvers.minibatch import MiniBatch, Stream

_SEARCHES = Registry(round="kentroid.selection.search:search", any="kentroid.selection.linked:search")
"""The search over k for each shape. A fit of a given k does not wait for their imports."""


def fit(rows: Data, options: Options) -> Fit:
    """The options have passed the rules of `fitting.parameters`."""
    rows, columns, start = _checked(rows, options)
    if options.trim == "auto":
        from kentroid.fitting.clutter import clutter_share

        options = replace(options, trim=clutter_share(rows))
        rows = rows.constrained(options.constraint)
    if not options.chooses_k:
        fitted = fit_given_k(rows, int(options.n_clusters), start, options)
        rows.constraint.require_met(fitted.model.weights)
        return _widened(fitted, columns)
    return _widened(_SEARCHES[options.solver.shape](rows, start, options), columns)


def partial_fit(rows: Data, model: Model | None, options: Options) -> tuple[Fit, float]:
    """The model after one more batch, with the statistics of all rows so far, and that batch's inertia."""
    solver = options.solver
    assert isinstance(solver, MiniBatch)
    if model is None:
        batch, columns, start = _checked(rows, options)
        rng = np.random.default_rng(options.seed)
        means = best_run(batch, int(options.n_clusters), start, options, rng)[1].stats.centroids
        stream = Stream.at(means)  # the start saw these same rows, so they do not count yet
    else:
        rows.require(solver.support)
        rows.in_memory().check_values()
        batch, columns = rows.narrowed(model.centers)
        stream = Stream.of(model, columns.narrow(model.centers), batch.in_memory())
    run, cost = solver.one_batch(batch.in_memory(), stream, options.seed)
    inertia = cost * rows.objective.inertia_per_cost * rows.weight_unit
    return _widened(finish(batch, solver, run, renumber=False), columns), inertia


def _checked(rows: Data, options: Options) -> tuple[Data, Columns, Start]:
    """The narrowed, constrained rows, and the start. What is not supported is refused before any work."""
    chooses, init = options.chooses_k, options.init
    if chooses and not (isinstance(init, str) or callable(init)):
        raise ValueError("An array as 'init' fixes the number of clusters, so k cannot be chosen as well.")
    k = min(options.candidates[:1], default=1) if chooses else int(options.n_clusters)
    rows = rows.constrained(options.constraint)
    rows.require(*options.parts)
    start = options.solver.start(init, rows, k)
    rows.require(start.support)
    rows.check_fittable(k)
    rows = rows.constrained(rows.constraint.for_fit(cast(Rows, rows), k))  # limits need dense rows
    rows, columns = rows.narrowed(start.given) if start.reads_rows else (rows, Columns(None, rows.d))
    if columns.kept is not None and start.given is not None:
        start = start_at(columns.narrow(start.given), start.keeps_order)
    return rows, columns, start


def _widened(fitted: Fit, columns: Columns) -> Fit:
    if columns.kept is None:
        return fitted
    model = replace(fitted.model, centers=columns.widen(fitted.model.centers))
    if model.subcluster_centers is not None:
        model = replace(model, subcluster_centers=columns.widen(model.subcluster_centers))
    return fitted._replace(model=model)
