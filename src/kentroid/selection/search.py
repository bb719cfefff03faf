"""Choosing k: explore a sample, judge it, then fit all rows from the chosen solution."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kentroid.assign.base import Constraint
from kentroid.data.base import Data
from kentroid.fitting.options import Options
from kentroid.fitting.parameters import check_parameters, named
from kentroid.fitting.restarts import Fit, fit_given_k, refines
from kentroid.init.base import Start, start_at
from kentroid.metrics.scatter import cluster_means
from kentroid.selection import CRITERIA, reasons, rule
from kentroid.selection.bends import by_sharpness
from kentroid.selection.choice import Choice
from kentroid.selection.clutter import clutter_share
from kentroid.selection.criteria import ranked_by, score_table
from kentroid.selection.evidence import LARGEST_K, Exploration
from kentroid.selection.rule import Ground, Verdict
from kentroid.selection.sample import Sample
from kentroid.selection.separation import outlier_clusters
from kentroid.support import Need

LARGEST_ASKED, MOST_ASKED = 2048, 512
"""Limits on a range, since a solution is kept for each of its values."""
_FEW_VALUES = 8


def search(rows: Data, start: Start, options: Options) -> Fit:
    """The fit at the best k, with its `Choice`."""
    check_parameters(vars(options), {"criterion": named(CRITERIA)})
    rng = np.random.default_rng(options.seed)
    asked = _asked(options, rows.n)
    sample = Sample(rows.constrained(Constraint()), options, max(asked, default=0), rng)
    wanted = [k for k in asked if k <= sample.distinct]
    if asked and not wanted:
        raise ValueError(f"k starts at {asked[0]}, which is more than the distinct rows ({sample.distinct}).")

    repeats, share = _is_all_repeats(sample), options.trim
    if share and not repeats:
        share = clutter_share(sample.flat, sample.steps, share, rng)
    exploration = Exploration(sample, replace(options, trim=share), rng)
    exploration.explore(wanted if wanted or not repeats else range(1, sample.distinct + 1))
    overall = Verdict(sample.distinct, Ground.REPEATS) if repeats else rule.judge(exploration)
    level = overall.k
    if options.trim and not repeats:
        # Clusters of outliers that the trimmed share failed to cover are not counted.
        overall = overall._replace(k=int(exploration.proper(level).sum()))
    choice = _choice(exploration, wanted, overall, level)
    level = level if choice.k == overall.k else choice.k
    fitted = _final_fit(rows, start, options, exploration, choice.k, level)
    if share != options.trim:
        choice = replace(choice, reason=f"{choice.reason} {reasons.for_clutter(share, options.trim)}")
    elif sample.n == sample.rows_represented:
        _enter_inertia(choice, fitted.model.inertia)
    return fitted._replace(choice=_with_strays_noted(choice, fitted))


def _asked(options: Options, n: int) -> Sequence[int]:
    """The values of k that were asked for and that n rows allow; none for "auto"."""
    if not options.candidates:
        return ()
    asked = [k for k in options.candidates[: MOST_ASKED + 1] if k <= n]
    if len(asked) > MOST_ASKED or asked[-1] > LARGEST_ASKED:
        raise ValueError(
            f"k can be chosen among at most {MOST_ASKED} values, none above {LARGEST_ASKED}. "
            "Narrow the range, or give it a step."
        )
    return asked


def _is_all_repeats(sample: Sample) -> bool:
    """Whether the rows are many copies of a few points, other than the cells of a grid."""
    distinct = sample.distinct
    few = distinct <= _FEW_VALUES or (distinct <= LARGEST_K and not sample.steps.any())
    return few and distinct**2 <= sample.n


def _choice(exploration: Exploration, wanted: Sequence[int], overall: Verdict, level: int) -> Choice:
    criterion, sharpness = exploration.options.criterion, exploration.sharpness
    tried = wanted or exploration.path.ks.tolist()
    table = score_table(exploration, tried, criterion)
    ranked = [] if criterion == "auto" else ranked_by(criterion, table)
    if ranked:
        k = ranked[0]
        weak, reason = not overall.is_clear or k != overall.k, reasons.for_criterion(criterion, k, overall)
    else:
        verdict = rule.judge_among(exploration, tried, overall)
        k, weak = verdict.k, not verdict.is_clear
        ranked = by_sharpness({other: sharpness[other] for other in (sharpness.keys() & tried) - {level}})
        told = sharpness | {overall.k: sharpness[level]} if level in sharpness else sharpness
        reason = reasons.for_auto(verdict, overall, told)
    beyond = overall.ground is not Ground.NONE and not tried[0] <= overall.k <= tried[-1]
    last = tried[-1] if wanted else min(tried[-1], LARGEST_K)
    at_edge = beyond or 1 < last <= k < exploration.sample.distinct or k == tried[0] > 2
    return Choice(
        k=k,
        runner_up=next((other for other in ranked if other != k), None),
        criterion=criterion,
        scores=table,
        weak=weak,
        at_edge=at_edge,
        reason=f"{reason} {reasons.for_edge(tried)}" if at_edge else reason,
    )


def _final_fit(rows: Data, own: Start, options: Options, exploration: Exploration, k: int, level: int) -> Fit:
    """From the solution at `level`, less its outliers if k is smaller. The caller's `own` start competes."""
    sample, solution = exploration.sample, exploration.path.solution(level)
    if not rows.supports(Need.COORDINATES):
        centers = sample.indices[solution.centers]
    elif options.solver.kind == "medoid":
        centers = sample.rows.take(solution.centers)
    else:
        centers = (
            solution.centers
            if sample.residuals is None
            else cluster_means(sample.rows, solution.labels, level)
        )
    start = start_at(centers[exploration.proper(level)] if k < level else centers)
    # Where the search overruled `trim`, a lower inertia means centres spent on outliers, or clusters lost.
    may_improve = k == level and options.trim == exploration.options.trim
    fits = [fit_given_k(rows, k, start, replace(options, refine=may_improve and refines(own, options)))]
    if may_improve and (not own.refined or options.n_init != "auto"):
        fits.append(fit_given_k(rows, k, own, options))
    return min(fits, key=lambda fitted: fitted.model.inertia)


def _enter_inertia(choice: Choice, inertia: float) -> None:
    """Put the final fit's inertia in the table, if the curve then still falls."""
    curve = np.where(choice.scores["k"] == choice.k, inertia, choice.scores["inertia"])
    if (np.diff(curve) <= 0).all():
        choice.scores["inertia"] = curve


def _with_strays_noted(choice: Choice, fitted: Fit) -> Choice:
    strays = int(outlier_clusters(fitted.model.sizes).sum())
    if not strays:
        return choice
    return replace(choice, reason=f"{choice.reason} {reasons.for_strays(strays, choice.k)}")
