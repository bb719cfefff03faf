"""The table of criteria against k, and the k that a classical criterion picks from it."""

from collections.abc import Sequence

import numpy as np

from kentroid.metrics.scatter import calinski_harabasz, davies_bouldin
from kentroid.selection import bends
from kentroid.selection.evidence import Survey
from kentroid.selection.null_test import gap_statistic

EXACT_SILHOUETTE_ROWS = 5000


def score_table(survey: Survey, ks: Sequence[int], criterion: str) -> dict[str, np.ndarray]:
    """The cheap criteria and the one asked for. NaN marks a k at which one is not defined."""
    sample, sharpness = survey.sample, survey.sharpness
    at = np.searchsorted(survey.ladder.ks, ks)
    n = sample.rows_represented * (1 - survey.options.trim)
    defined = [k for k in ks if 1 < k < sample.n]

    def column(values: dict[int, float]) -> np.ndarray:
        return np.array([values.get(k, np.nan) for k in ks])

    table = {
        "k": np.array(ks),
        "inertia": survey.inertias()[at],
        "sharpness": column(sharpness),
        "calinski_harabasz": column({k: calinski_harabasz(survey.scatter(k), n) for k in defined}),
        "davies_bouldin": column({k: davies_bouldin(survey.scatter(k)) for k in defined}),
    }
    if criterion == "elbow":
        table["elbow"] = bends.elbow(table["k"], table["inertia"])
    elif criterion == "silhouette":
        table["silhouette"] = column({k: _silhouette(survey, k, ks[-1]) for k in defined})
    elif criterion == "gap":
        gaps, errors = gap_statistic(sample, survey.ladder, survey.options, survey.rng)
        table["gap"], table["gap_error"] = gaps[at], errors[at]
    return table


def _silhouette(survey: Survey, k: int, last: int) -> float:
    from kentroid.metrics.silhouette import mean_silhouette

    if survey.options.progress:
        survey.options.progress("measuring silhouettes", k, last)
    rung = survey.ladder.rung(k)
    if np.count_nonzero(rung.weights) < 2:
        return np.nan
    return mean_silhouette(survey.sample.rows, rung.labels, EXACT_SILHOUETTE_ROWS, survey.rng)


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
