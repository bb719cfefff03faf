"""Choosing k: judge a sample, then fit all rows from the chosen solution."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kentroid.assign.base import Constraint
from kentroid.data.base import Data
from kentroid.fitting.clutter import corrected_share
from kentroid.fitting.options import Options
from kentroid.fitting.parameters import check_parameters, named
from kentroid.fitting.restarts import Fit, fit_given_k, refines
from kentroid.init.base import Start, start_at
from kentroid.metrics.resampling import cluster_stability
from kentroid.metrics.scatter import cluster_means
from kentroid.model.labelling import label_rows
from kentroid.selection import CRITERIA, reasons, rule
from kentroid.selection.choice import Choice
from kentroid.selection.criteria import ranked_by, score_table
from kentroid.selection.evidence import LARGEST_K, Evidence
from kentroid.selection.outliers import judge_without_far_rows, without_far_clusters
from kentroid.selection.rule import Ground, Verdict
from kentroid.selection.sample import Sample, drawn_sample
from kentroid.support import Need

LARGEST_ASKED, MOST_ASKED = 2048, 512
"""Limits on a range, since a solution is kept for each of its values."""
_SCORES = {Ground.VALLEYS: "likelihood", Ground.LIKELIHOOD: "likelihood", Ground.STABILITY: "stability"}


def search(rows: Data, start: Start, options: Options) -> Fit:
    """The fit at the best k, with its `Choice`."""
    check_parameters(vars(options), {"criterion": named(CRITERIA)})
    rng = np.random.default_rng(0)  # so that k depends on the rows alone
    asked = _asked(options, rows.n)
    sample = drawn_sample(rows.constrained(Constraint()), options, max(asked, default=0), rng)
    wanted = [k for k in asked if k <= sample.distinct]
    if asked and not wanted:
        raise ValueError(f"k starts at {asked[0]}, which is more than the distinct rows ({sample.distinct}).")
    share = options.trim and corrected_share(sample.flat, options.trim)
    searched = replace(options, trim=share, refine=refines(start, options))
    evidence, overall, far = judge_without_far_rows(sample, searched, wanted, rng)

    # Far rows are trimmed, or flagged beside segments, or else each group of them is one more cluster.
    is_one_cloud = overall.structure == "none" and 1 in (wanted or [1]) and not options.segments
    far = far[: 0 if options.trim or is_one_cloud else None]
    extra = 0 if options.segments else min(len(far), max(wanted, default=len(far) + 1) - 1)
    far = far if options.segments else far[:extra]
    wanted = [k - extra for k in wanted if 0 < k - extra <= evidence.sample.distinct] or wanted[:1]
    evidence.path.solve(wanted)
    choice = _choice(evidence, wanted, overall, extra)

    centers = np.concatenate([_centers(evidence, choice.k - extra), sample.as_start(far)])
    # Where the search overruled `trim` or set rows aside, a lower inertia may mean centres spent on outliers.
    is_plain = share == options.trim and evidence.sample is sample
    fitted = _final_fit(rows, centers, start, options, is_plain and choice.deciding_score != "stability")
    notes = [reasons.for_clutter(share, options.trim)] if share != options.trim else []
    if len(far):
        notes.append(reasons.for_far_rows(fitted.model.sizes[-len(far) :].sum(), extra))
    if len(far) > extra:
        fitted = Fit(without_far_clusters(fitted.model, choice.k), None)
    elif is_plain and sample.n == sample.rows_represented:
        _enter_inertia(choice, fitted.model.inertia)
    judged = evidence.path[choice.k].labels if choice.deciding_score == "stability" and not extra else None
    stability = _stability(sample if extra else evidence.sample, fitted, searched, judged)
    choice.scores["stability"][choice.scores["k"] == choice.k] = stability.min()
    reason = " ".join([choice.reason, *notes])
    return fitted._replace(choice=replace(choice, stability=stability, reason=reason))


def _asked(options: Options, n: int) -> Sequence[int]:
    """The values of k that were asked for and that n rows allow; none for "auto"."""
    asked = [k for k in options.candidates[: MOST_ASKED + 1] if k <= n]
    if len(asked) > MOST_ASKED or max(asked, default=0) > LARGEST_ASKED:
        raise ValueError(
            f"k can be chosen among at most {MOST_ASKED} values, none above {LARGEST_ASKED}. "
            "Narrow the range, or give it a step."
        )
    return asked


def _choice(evidence: Evidence, wanted: Sequence[int], overall: Verdict, extra: int) -> Choice:
    """Its values of k count the `extra` clusters of far rows, which the evidence does not."""
    criterion, tried = evidence.options.criterion, wanted or evidence.path.ks
    verdict = rule.judge_among(evidence, wanted, overall)
    if criterion == "stability" and verdict.ground is not Ground.STABILITY:
        verdict = overall.at(rule.finest_stable(evidence, tried, overall.k), Ground.STABILITY)
    deciding = _SCORES.get(verdict.ground, "sharpness") if criterion == "auto" else criterion
    table = score_table(evidence, tried, deciding)
    ranked = ranked_by(deciding, table)
    if criterion != "auto" and ranked:
        verdict = overall.at(ranked[0], Ground.CRITERION)
    k, last = verdict.k, tried[-1] if wanted else min(tried[-1], LARGEST_K)
    beyond = overall.structure != "none" and not tried[0] <= overall.k <= tried[-1]
    at_edge = beyond or 1 < last <= k < evidence.sample.distinct or k == tried[0] > 2
    at_edge &= deciding != "stability"  # segments are as many as were asked for
    table["k"] += extra
    reason = reasons.for_choice(criterion if ranked else "auto", verdict, overall, extra, table)
    reason += f" {reasons.for_edge(table['k'])}" * at_edge
    second = next((other + extra for other in ranked if other != k), None)
    choice = Choice(k + extra, second, criterion, table, verdict.structure, at_edge, reason)
    return replace(choice, deciding_score=deciding)


def _centers(evidence: Evidence, k: int) -> np.ndarray:
    """Of the solution at k, in the columns of the caller's rows."""
    sample, solution = evidence.sample, evidence.path[k]
    if evidence.has_medoids:
        return sample.as_start(solution.centers)
    return solution.centers if sample.residuals is None else cluster_means(sample.rows, solution.labels, k)


def _final_fit(rows: Data, centers: np.ndarray, own: Start, options: Options, may_move: bool) -> Fit:
    """If the clusters `may_move`, they are refined, and a fit from the caller's `own` start competes."""
    k, refine = len(centers), may_move and refines(own, options)
    fits = [fit_given_k(rows, k, start_at(centers), replace(options, refine=refine))]
    if may_move and (not own.refined or options.n_init != "auto"):
        fits.append(fit_given_k(rows, k, own, options))
    return min(fits, key=lambda fitted: fitted.model.inertia)


def _enter_inertia(choice: Choice, inertia: float) -> None:
    """Put the final fit's inertia in the table, if the curve then still falls."""
    curve = np.where(choice.scores["k"] == choice.k, inertia, choice.scores["inertia"])
    if (np.diff(curve) <= 0).all():
        choice.scores["inertia"] = curve


def _stability(sample: Sample, fitted: Fit, options: Options, judged: np.ndarray | None) -> np.ndarray:
    """Segments get the values that chose them: those of the `judged` labels, in the model's numbering."""
    model, rows = fitted.model, sample.rows
    labels = label_rows(model, rows) if rows.supports(Need.COORDINATES) else fitted.labels[sample.indices]
    if judged is not None:
        numbers = [np.bincount(labels[judged == j].clip(0), minlength=1).argmax() for j in range(model.k)]
        labels = np.append(numbers, -1)[judged]
    return cluster_stability(rows if model.kind == "medoid" else sample.for_means, labels, model.k, options)
