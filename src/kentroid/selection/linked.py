"""The choice of k for clusters of any shape: as many as lie apart, or more if round ones overlap."""

from dataclasses import replace

import numpy as np

from kentroid.contingency import contingency
from kentroid.data.base import Data
from kentroid.data.dense import DenseData
from kentroid.fitting.options import Options
from kentroid.fitting.restarts import Fit, finish
from kentroid.init.base import Start
from kentroid.kernels.solvers.ward import ward_costs
from kentroid.selection.choice import Choice
from kentroid.selection.outliers import judge_without_far_rows
from kentroid.selection.sample import drawn_sample
from kentroid.selection.valleys import valley_depths
from kentroid.solvers.base import Run
from kentroid.solvers.linked.graph import Graph
from kentroid.solvers.linked.solver import ROUND_LEEWAY, Linked, cut_ratio
from kentroid.solvers.refined_lloyd import Lloyd

_BEND, _BENDS = 1.5, 3
"""Round clusters are tried where the cost of a merge jumps by this factor, at the largest few jumps."""
_LEAST_ROWS = 4  # of a round cluster, and the fewest copies that make one of a single point
_VALLEY = 2.33  # standard errors: the one-sided test at 1%
_DEEP = 15  # standard errors more, at which a cut may cost twice the best; slices of rings reached 6 at 1.5
_THINNING = 0.2  # of log density at borders: about 0 between slices, 0.5 or more between bells in a plane
_CHANCE_DEPTH = 1.5  # k-means puts its borders in chance gaps, which are about 0.8 standard errors deep
_TESTED_ROWS = 300  # for each cluster; with more, the slightest curvature passes for a valley
_BULK = 0.9  # of the weight: a group this large may hide round clusters, whatever lies beside it
_SLICED = 2.7  # slices of a rolled sheet cut the graph 3 times as badly as its best cut
_CURVE = 7.0  # the inertia of 2 clusters over that of 8 is 16 on a line, and 4 in a plane
_SEARCHED_ROWS = 4_000  # keeps the search for round clusters to about a tenth of a second
_FEW_POINTS = 8  # distinct rows, too few to have neighbourhoods
_MORE_SCORES = 5  # values of k on each side of the chosen one


def search(rows: Data, start: Start, options: Options) -> Fit:
    """The fit at the best k, with its `Choice`."""
    solver, asked, rng = options.solver, options.candidates, np.random.default_rng(options.seed)
    assert isinstance(solver, Linked)
    least = asked[0] if asked else 1
    sample = solver.training_rows(rows, least, start, rng)
    is_repeats = sample.n <= min(_FEW_POINTS, rows.n // _LEAST_ROWS)
    graph = solver.graph(sample, sample.n if is_repeats else least, rng)
    found, plain = len(graph.centers) if is_repeats else graph.apart, None
    reason = f"{found} groups lie apart: a gap, a neck or sparser rows come between them."
    structure, costs = "clear", _merge_costs(graph)
    for k in _bends(costs, graph.apart):
        if _overlap(graph, run := solver.plain(sample, k, start, rng), rng):
            found, plain, reason = k, run, f"{k} round clusters stand out, although some of them touch."
            break
    if found == 1:
        structure, reason = "none", "The rows hang together: no gap, neck or sparser region divides them."
    is_one_cloud = plain is None and np.bincount(graph.merged(found), graph.sizes).max() > _BULK * sample.n
    if is_one_cloud and not _is_curve(costs) and (k := _likeliest_round(sample, options, rng)) > found:
        run, beside = solver.plain(sample, k, start, rng), found - 1  # the small groups are cut off for free
        if cut_ratio(graph, graph.cut(min(k + beside, len(graph.centers))), run) <= _SLICED:
            found, plain, structure = k, run, "weak"
            reason = f"Most rows hang together. They look most like {k} round clusters that overlap."
    k = min(asked[: len(graph.centers)] or [found], key=lambda k: abs(k - found))
    if k != found:
        reason += f" Of the numbers asked for, {k} is the nearest."
    if plain is None or k != found:
        plain = solver.plain(sample, k, start, rng)
    run = solver.extend(rows, sample, solver.divided(graph, plain), rng)
    structure, scores = "weak" if 1 < found != k else structure, _scores(graph, k)
    choice = Choice(
        k, None, "auto", scores, structure, 1 < found != k, reason, deciding_score="normalised_cut"
    )
    return finish(rows, solver, run, renumber=True)._replace(choice=choice)


def _merge_costs(graph: Graph) -> np.ndarray:
    """What the second, third and each further round cluster takes off the inertia of the subclusters."""
    m = len(graph.centers)
    costs = np.empty(m - 1)
    ward_costs(graph.centers.copy(), graph.sizes.copy(), np.empty(m, np.int64), costs)
    return np.sort(costs)[::-1]


def _is_curve(costs: np.ndarray) -> bool:
    """Whether the inertia falls as fast as that of a thin line, whose slices would pass for clusters."""
    return bool(costs[1:].sum() >= _CURVE * costs[7:].sum())


def _likeliest_round(sample: DenseData, options: Options, rng: np.random.Generator) -> int:
    """The k of plain k-means, whose search also sees clusters with no valley between them."""
    plain = replace(options, solver=Lloyd(), trim=0.0, refine=False, segments=False)
    few = drawn_sample(sample.sample(_SEARCHED_ROWS, rng), plain, 0, rng)
    return judge_without_far_rows(few, plain, [], rng)[1].k


def _bends(costs: np.ndarray, apart: int) -> list[int]:
    """The values of k, beyond the groups that lie apart, at which the inertia bends most."""
    ks = np.arange(apart + 1, (len(costs) + 1) // 2 + 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        jumps = costs[ks - 2] / costs[ks - 1]
    return [int(ks[at]) for at in np.argsort(-jumps, kind="stable")[:_BENDS] if jumps[at] >= _BEND]


def _overlap(graph: Graph, plain: Run, rng: np.random.Generator) -> bool:
    """Whether k-means has found round clusters, and has not merely sliced the groups that lie apart.

    Valleys must show within those groups. Slices of a bend show some too, but they cut the graph badly, and
    their borders are as dense as their insides.
    """
    rows, labels, k = graph.rows, plain.partition.labels(), len(plain.centers)
    if plain.stats.sizes.min() < _LEAST_ROWS:
        return False
    table = contingency(labels, graph.merged(graph.apart)[graph.cells], rows.weights)
    homes, some, depths = table.argmax(axis=1), rng.permutation(rows.n)[: _TESTED_ROWS * k], []
    for home in np.flatnonzero(np.bincount(homes) > 1):
        clusters, at = np.flatnonzero(homes == home), some[homes[labels[some]] == home]
        codes = np.searchsorted(clusters, labels[at])
        depths += list(valley_depths(rows.X[at], rows.every_weight()[at], codes, plain.centers[clusters]))
    depth = sum(depths) / np.sqrt(len(depths))  # Stouffer's sum of standard scores
    if depth < _VALLEY or np.mean(depths) < _CHANCE_DEPTH:
        return False
    thins = graph.thinning(labels, np.bincount(homes)[homes[labels]] > 1) > _THINNING
    leeway = min(1 + (depth - _VALLEY) / _DEEP, ROUND_LEEWAY) if thins else 1
    return cut_ratio(graph, graph.cut(k), plain) <= leeway


def _scores(graph: Graph, k: int) -> dict[str, np.ndarray]:
    last = min(k + _MORE_SCORES, len(graph.centers))
    ks = np.arange(max(1, last - 2 * _MORE_SCORES), last + 1)
    return {
        "k": ks,
        "normalised_cut": np.array([graph.cut_between(graph.merged(each)) for each in ks.tolist()]),
    }
