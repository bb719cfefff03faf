"""Setting a sample's clusters against those that the same solver finds in uniform noise."""

import numpy as np

from kentroid.data.local import LocalData
from kentroid.fitting.options import Options
from kentroid.fitting.restarts import fit_given_k
from kentroid.init import STARTS
from kentroid.init.base import Start, start_at
from kentroid.init.plus_plus import representative_sample
from kentroid.metrics.scatter import scatter_of
from kentroid.selection.bends import NOTABLE, SHARP
from kentroid.selection.centroid_steps import CentroidSteps
from kentroid.selection.path import SolutionPath
from kentroid.selection.reference import box_around, box_of_same_variances
from kentroid.selection.sample import Sample
from kentroid.solvers.refined_lloyd import Lloyd
from kentroid.support import Need

_TESTED_ROWS, _ROWS_PER_CLUSTER = 1024, 16
_STAGES = ((3, 0, 25), (6, 1.5, 8), (12, 2, 5), (24, 2.5, 4.2), (60, 3.5, 3.5))
"""After so many references, the leads in standard deviations that settle it against and in favour.

Few references estimate the deviation badly. The last bar is above three because the k on trial was picked
as the most promising of many.
"""
_FOR_NOTABLE, _FOR_SHARP = 0.5, 1.5
"""What a bend adds to the lead. Noise bends sharply in under one sample in 300, unless it is rounded."""
_SLACK = 0.01
"""Local optima, and the way that a box is turned, change what clusters take off the log inertia so much."""
GAP_REFERENCES = 10


def beats_noise(
    sample: Sample,
    labels: np.ndarray,
    means: np.ndarray,
    proper: np.ndarray,
    sharpness: float,
    trim: float,
    rng: np.random.Generator,
) -> bool:
    """Whether k-means leaves clearly less of the rows' variance than it does of a uniform box's.

    Only the `proper` clusters count, since a far outlier would let any data pass.
    """
    k, (observed, weights) = int(proper.sum()), sample.observations
    counted = np.append(proper, True)[labels[observed]]  # trimmed rows will be trimmed again
    observed, weights = observed[counted], weights[counted]
    points = sample.points[observed]
    # Rounding alone makes clumps, so it is undone, except where it is all that divides sharp clusters.
    steps = np.minimum(sample.steps, np.sqrt(12) * points.std(axis=0))  # a rare flag is not a coarse scale
    if sharpness >= SHARP and steps.any():
        kept = labels >= 0
        steps = steps * (12 * (sample.points[kept] - means[labels[kept]]).var(axis=0) > steps**2)
    if steps.any():
        points = points + steps * (rng.random(points.shape) - 0.5)

    like = sample.for_means if sample.for_means.supports(Need.MEANS) else sample.flat
    size = max(_TESTED_ROWS, _ROWS_PER_CLUSTER * k)
    rows = representative_sample(like.replaced(points, weights), k, rng, size)
    left, labels = _log_share_left(rows, k, start_at(means[proper], keeps_order=True), trim, rng)
    assert rows.weights is not None
    box = box_of_same_variances(rows.take(np.flatnonzero(labels >= 0)), rows.weights[labels >= 0])

    credit = (
        _FOR_SHARP if sharpness >= SHARP and not sample.steps.any() else _FOR_NOTABLE * (sharpness >= NOTABLE)
    )
    references: list[float] = []
    for count, hopeless, enough in _STAGES:
        while len(references) < count:
            noise = like.replaced(box.draw_matched(rows.weights, rng), rows.weights)
            references.append(_log_share_left(noise, k, STARTS["k-means++"], trim, rng)[0])
        expected, deviation = np.mean(references), np.std(references, ddof=1) * np.sqrt(1 + 1 / count)
        lead = expected * (1 + _SLACK) - left + credit * deviation
        if lead > enough * deviation:
            return True
        if lead <= hopeless * deviation:
            break
    return False


def _log_share_left(
    rows: LocalData, k: int, start: Start, trim: float, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    options = Options(k, Lloyd(tol=1e-3), refine=True, trim=trim, seed=int(rng.integers(1 << 62)))
    labels = fit_given_k(rows.constrained(options.constraint), k, start, options).labels
    scatter = scatter_of(rows, labels, k)
    within = scatter.inertias.sum()
    return float(np.log(max(within / (within + scatter.between or 1), 1e-28))), labels


def gap_statistic(
    sample: Sample, path: SolutionPath, options: Options, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The gap at each solution and its standard error (Tibshirani, Walther and Hastie 2001).

    It is defined on squared distances, so it compares k-means solutions, also in a search for medoids.
    """
    ks, rows = path.ks, sample.for_means

    def log_costs(rows: LocalData, known: SolutionPath | None = None) -> np.ndarray:
        if known is None:
            known = SolutionPath(CentroidSteps(rows, options, rng))
            known.grow(ks)
            known.polish()
        return np.log(known.costs.clip(np.finfo(float).tiny))

    kept = path.solutions[-1].labels >= 0
    box = box_around(sample.points[kept], sample.weights[kept])
    references = []
    for done in range(GAP_REFERENCES):
        options.solver.progress("clustering reference data", done, GAP_REFERENCES)
        references.append(log_costs(rows.replaced(box.draw(rows.n, rng), rows.weights)))
    own = log_costs(rows, path if options.solver.kind == "centroid" else None)
    return np.mean(references, axis=0) - own, np.std(references, axis=0) * np.sqrt(1 + 1 / GAP_REFERENCES)
