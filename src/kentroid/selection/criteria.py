"""The table of criteria against k, and the k that a classical criterion picks from it."""

from collections.abc import Sequence

import numpy as np

from kentroid.metrics.scatter import calinski_harabasz, davies_bouldin
from kentroid.metrics.silhouette import mean_silhouette
from kentroid.selection import bends
from kentroid.selection.evidence import Exploration
from kentroid.selection.null_test import gap_statistic

EXACT_SILHOUETTE_ROWS = 5000


def score_table(exploration: Exploration, ks: Sequence[int], criterion: str) -> dict[str, np.ndarray]:
    """The cheap criteria and the one asked for. NaN marks a k at which one is not defined."""
    sample, sharpness = exploration.sample, exploration.sharpness
    at = np.searchsorted(exploration.path.ks, ks)
    n = sample.rows_represented * (1 - exploration.options.trim)
    defined = [k for k in ks if 1 < k < sample.n]

    def column(values: dict[int, float]) -> np.ndarray:
        return np.array([values.get(k, np.nan) for k in ks])

    table = {
        "k": np.array(ks),
        "inertia": exploration.inertias()[at],
        "sharpness": column(sharpness),
        "calinski_harabasz": column({k: calinski_harabasz(exploration.scatter(k), n) for k in defined}),
        "davies_bouldin": column({k: davies_bouldin(exploration.scatter(k)) for k in defined}),
    }
    if criterion == "elbow":
        table["elbow"] = bends.elbow(table["k"], table["inertia"])
    elif criterion == "silhouette":
        table["silhouette"] = column({k: _silhouette(exploration, k, ks[-1]) for k in defined})
    elif criterion == "gap":
        gaps, errors = gap_statistic(sample, exploration.path, exploration.options, exploration.rng)
        table["gap"], table["gap_error"] = gaps[at], errors[at]
    return table


def _silhouette(exploration: Exploration, k: int, last: int) -> float:
    exploration.options.solver.progress("measuring silhouettes", k, last)
    solution = exploration.path.solution(k)
    if np.count_nonzero(solution.weights) < 2:
        return np.nan
    return mean_silhouette(exploration.sample.rows, solution.labels, EXACT_SILHOUETTE_ROWS, exploration.rng)


def ranked_by(criterion: str, table: dict[str, np.ndarray]) -> list[int]:
    """The values of k at which the criterion is defined, the best first."""
    ks, values = table["k"], table[criterion]
    order = np.argsort(values if criterion == "davies_bouldin" else -values, kind="stable")
    ranked = ks[order[~np.isnan(values[order])]].tolist()
    if criterion == "gap":
        enough = np.append(values[:-1] >= values[1:] - table["gap_error"][1:], True)
        first = int(ks[enough.argmax()])
        return [first, *(k for k in ranked if k != first)]
    return ranked
