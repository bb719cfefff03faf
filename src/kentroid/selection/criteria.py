"""The table of scores against k, and the order in which a score ranks the values of k."""

from collections.abc import Callable, Sequence

import numpy as np

from kentroid.metrics.scatter import calinski_harabasz, davies_bouldin
from kentroid.metrics.silhouette import mean_silhouette
from kentroid.selection import STABLE, bends
from kentroid.selection.centroid_steps import CentroidSteps
from kentroid.selection.coordinates import principal_axes
from kentroid.selection.evidence import Evidence
from kentroid.selection.path import SolutionPath

EXACT_SILHOUETTE_ROWS = 5000
"""Which take about 10 ms for each k."""
_GAP_REFERENCES = 10
"""Each costs a whole path, and ten give the standard error within a quarter."""


def score_table(evidence: Evidence, ks: Sequence[int], deciding: str) -> dict[str, np.ndarray]:
    """The cheap scores and the `deciding` one. NaN marks a k at which one is not defined, or not measured."""
    sample, at = evidence.sample, np.searchsorted(evidence.path.ks, ks)
    n = sample.rows_represented * (1 - evidence.options.trim)

    def column(score: Callable[[int], float | None]) -> np.ndarray:
        return np.array([score(k) if 1 < k < sample.n else None for k in ks], float)

    table = {
        "k": np.array(ks),
        "inertia": evidence.inertias()[at],
        "sharpness": column(evidence.sharpness.get),
        "stability": column(evidence.stabilities.get),
        "calinski_harabasz": column(lambda k: calinski_harabasz(evidence.scatter(k), n)),
        "davies_bouldin": column(lambda k: davies_bouldin(evidence.scatter(k))),
    }
    if deciding == "likelihood":
        table[deciding] = column(evidence.likelihoods.get)
    elif deciding == "elbow":
        table[deciding] = bends.elbow(table["k"], table["inertia"])
    elif deciding == "silhouette":
        table[deciding] = column(lambda k: _silhouette(evidence, k, ks[-1]))
    elif deciding == "gap":
        table["gap"], table["gap_error"] = (values[at] for values in _gap_statistic(evidence))
    return table


def ranked_by(score: str, table: dict[str, np.ndarray]) -> list[int]:
    """The values of k at which the score is known, the best first."""
    ks, values = table["k"], table[score]
    if score == "stability":
        values = np.where(values >= STABLE, ks, values)
    order = np.argsort(values if score == "davies_bouldin" else -values, kind="stable")
    ranked = ks[order[~np.isnan(values[order])]].tolist()
    if score == "gap":
        enough = np.append(values[:-1] >= values[1:] - table["gap_error"][1:], True)
        return sorted(ranked, key=lambda k: k != ks[enough.argmax()])
    return ranked


def _silhouette(evidence: Evidence, k: int, last: int) -> float | None:
    evidence.options.solver.progress("measuring silhouettes", k, last)
    solution = evidence.path[k]
    if np.count_nonzero(solution.weights) < 2:
        return None
    return mean_silhouette(evidence.sample.rows, solution.labels, EXACT_SILHOUETTE_ROWS, evidence.rng)


def _gap_statistic(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The gap at each solution and its standard error (Tibshirani, Walther and Hastie 2001).

    It is defined on squared distances, so it compares k-means solutions, also in a search for medoids.
    """
    sample, options, rng, rows = evidence.sample, evidence.options, evidence.rng, evidence.sample.for_means

    def log_costs(points: np.ndarray) -> np.ndarray:
        path = SolutionPath(CentroidSteps(rows.replaced(points, rows.weights), options, rng))
        path.solve(evidence.path.ks)
        return np.log(path.costs.clip(np.finfo(float).tiny))

    kept = evidence.path.last.labels >= 0
    along = sample.points[kept] @ principal_axes(sample.points[kept], sample.weights[kept])[1]
    references = []
    for done in range(_GAP_REFERENCES):
        options.solver.progress("clustering reference data", done, _GAP_REFERENCES)
        references.append(log_costs(rng.uniform(along.min(axis=0), along.max(axis=0), sample.points.shape)))
    errors = np.std(references, axis=0) * np.sqrt(1 + 1 / _GAP_REFERENCES)
    return np.mean(references, axis=0) - log_costs(sample.points), errors
