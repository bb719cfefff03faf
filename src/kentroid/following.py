"""A fit that follows an earlier model: it starts from its centres, and keeps its numbers and names."""

from dataclasses import replace

import numpy as np

from kentroid.data.base import Data
from kentroid.data.dense import DenseData
from kentroid.fit import fit
from kentroid.fitting.options import Options
from kentroid.fitting.restarts import Fit
from kentroid.model.record import OUTLIER_SCORE_LIMIT, Model
from kentroid.support import Need, Support

_FOLLOWING = Support("following an earlier model", (Need.COORDINATES, Need.ONE_CENTER))
_SAMPLE_ROWS = 100_000
"""Enough to see a cluster of a ten-thousandth of the rows."""
_REACH = 2 * OUTLIER_SCORE_LIMIT
"""Spreads from an earlier centre, within which rows count as its own. It allows for drift between fits."""
_LEAST_SUPPORT = 0.1
"""A cluster has vanished when it keeps less than this of its earlier share of the weight."""


def follow(rows: Data, earlier: Model, options: Options) -> Fit:
    """With "auto" or another k, a fit from scratch shows where clusters have appeared."""
    _check(rows, earlier, options)
    kept, born, choice = np.arange(earlier.k), np.empty((0, rows.d)), None
    if options.n_clusters != earlier.k:
        fresh = fit(rows, replace(options, init="k-means++"))
        if choice := fresh.choice:
            kept = _survivors(rows, earlier, np.random.default_rng(options.seed))
            born = fresh.model.centers[_newcomers(earlier, kept, fresh.model, not choice.weak)]
        if not choice or (len(options.candidates) and len(kept) + len(born) not in options.candidates):
            kept, matched = _nearest_pairs(earlier, fresh.model.centers)
            born = np.delete(fresh.model.centers, matched, axis=0)

    start = np.concatenate([earlier.centers[kept], born])
    fitted = fit(rows, replace(options, n_clusters=len(start), candidates=(), init=start))
    first_id = max(earlier.next_id, int(earlier.ids.max()) + 1)
    model = replace(
        fitted.model,
        preparation=earlier.preparation,
        cluster_ids=np.append(earlier.ids[kept], first_id + np.arange(len(born))),
        next_id=first_id + len(born),
    ).named({number: name for number, name in earlier.names_by_id.items() if number in earlier.ids[kept]})
    if choice is not None and choice.k != model.k:
        reason = f"The earlier model's clusters are kept while they have rows. Alone, k={choice.k} is chosen."
        choice = replace(choice, k=model.k, reason=reason)
    # The choice's stabilities are those of the fresh fit's clusters.
    return fitted._replace(model=model, choice=choice and replace(choice, stability=None))


def _check(rows: Data, earlier: Model, options: Options) -> None:
    lacks = () if earlier.subcluster_centers is None else (Need.ONE_CENTER,)
    rows.require(_FOLLOWING, options.solver.support, Support("a model of any shape", lacks=lacks))
    if earlier.objective is not rows.objective:
        raise ValueError(f"The earlier model has the metric {earlier.metric!r}, so this fit needs the same.")
    if earlier.centers.shape[1] != rows.d:
        raise ValueError(f"The earlier model has {earlier.centers.shape[1]} features, but X has {rows.d}.")
    if options.refine is True:
        raise ValueError("Refinement moves centres between clusters, so it cannot follow an earlier model.")


def _survivors(rows: Data, earlier: Model, rng: np.random.Generator) -> np.ndarray:
    """The earlier clusters that still have rows."""
    sample = rows.sample(_SAMPLE_ROWS, rng)
    nearest, costs = sample.measure(earlier.measured_centers())
    within = earlier.outlier_scores(nearest, earlier.objective.distance(costs)) <= _REACH
    shares = np.bincount(nearest, sample.weighted(within), earlier.k) / sample.every_weight().sum()
    return np.flatnonzero(shares > _LEAST_SUPPORT * earlier.weights / earlier.weights.sum())


def _newcomers(earlier: Model, kept: np.ndarray, proposed: Model, is_clear: bool) -> np.ndarray:
    """Which proposed clusters are new: no survivor is nearest to them, and none explains them."""
    if not len(kept):
        return np.ones(proposed.k, bool)
    lengths = _lengths(earlier, proposed.centers)[kept]
    # Part of a cluster lies within one spread of its centre. Without a gap, only outliers prove a new one.
    is_new = (lengths > (1 if is_clear else OUTLIER_SCORE_LIMIT) * earlier.radii[kept, None]).all(axis=0)
    is_new[lengths.argmin(axis=1)] = False
    is_clutter = proposed.strays | (proposed.radii > _REACH * np.median(earlier.radii))
    return is_new & ~is_clutter


def _nearest_pairs(earlier: Model, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Earlier clusters and new centres, matched one to one at the least total length."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    return linear_sum_assignment(_lengths(earlier, centers))


def _lengths(earlier: Model, centers: np.ndarray) -> np.ndarray:
    """From each earlier centre to each of these."""
    return DenseData(earlier.centers, objective=earlier.objective).lengths(earlier.objective.project(centers))
