"""Where another solver does the job of the default one better."""

from dataclasses import replace

from kentroid.assign.base import Constraint
from kentroid.data.base import Data
from kentroid.fitting.options import Options
from kentroid.init.base import Start
from kentroid.objectives.euclidean import OBJECTIVE
from kentroid.solvers.refined_lloyd import Lloyd
from kentroid.support import Need

_MOST_GATHERED = 5_000_000  # values fetched from Dask for the exact solver, which then takes under 1 GB


def refines(start: Start, options: Options) -> bool:
    return start.refined if options.refine == "auto" else bool(options.refine)


def with_best_solver(rows: Data, start: Start, options: Options) -> Options:
    """A refined fit seeks the optimum, which on one column can be had exactly.

    A caller's own centres or function, like `refine=False`, ask for the run from that start.
    """
    if options.limits_sizes:
        from kentroid.solvers.limited import WithinLimits  # which other fits should not wait for

        free = options.solver
        return replace(options, solver=WithinLimits(free.max_iter, free.tol, free.progress, free=free))
    seeks_optimum = type(options.solver) is Lloyd and refines(start, options)
    is_plain = rows.objective is OBJECTIVE and rows.constraint == Constraint()
    is_at_hand = rows.supports(Need.LOCAL) or min(rows.n, options.max_samples or rows.n) <= _MOST_GATHERED
    is_given = start.keeps_order or not start.reads_rows
    if rows.d == 1 and seeks_optimum and is_plain and is_at_hand and not is_given:
        from kentroid.solvers.one_column import OneColumn  # which other fits should not wait for

        return replace(options, solver=OneColumn(**vars(options.solver)), n_init=1, refine=False)
    return options
