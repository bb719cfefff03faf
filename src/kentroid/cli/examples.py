"""The rows that the report and the summary show: typical ones and unusual ones."""

from collections.abc import Sequence

import numpy as np

from kentroid.cli.inputs import PreparedTable
from kentroid.cli.results import Results
from kentroid.metrics.strata import members_by_cluster
from kentroid.model.record import OUTLIER_SCORE_LIMIT, Model
from kentroid.report.findings import Example, Examples
from kentroid.report.style import MAX_CLUSTERS_SHOWN
from kentroid.report.variables import OTHER

_UNUSUAL_ROWS = 10  # that fit on a page


def example_rows(data: PreparedTable, model: Model, results: Results, columns: Sequence[int]) -> Examples:
    """With the cells of --label, and these raw columns.

    Measurements are shown as read and to six digits, as a cell may hold a remark or a misread ID.
    """
    measured = [data.features.columns[j] for j in columns]
    labelled = [name for name in data.label_columns if name not in measured]
    levels = data.preparation.levels if data.preparation else {}
    count = 3 if model.k <= 4 or (labelled and not columns) else 2 if model.k <= 8 else 1
    typical = _typical_rows(model, results, count)
    picked = np.r_[typical, _unusual_rows(results)]
    rows, examples = np.flatnonzero(data.features.usable)[picked].tolist(), []
    for index, cells in zip(picked, data.table.cells(rows, labelled), strict=True):
        values = data.features.values[index, columns].tolist()
        cells += tuple(_cell(value, levels.get(name)) for name, value in zip(measured, values, strict=True))
        row = int(data.row_indices[index]) + 1
        examples.append(Example(row, int(results.labels[index]), float(results.scores[index]), cells))
    return Examples((*labelled, *measured), len(labelled), examples[: len(typical)], examples[len(typical) :])


def _cell(value: float, levels: Sequence[str] | None) -> str:
    if np.isnan(value):
        return ""
    return f"{value:g}" if levels is None else OTHER if value < 0 else levels[int(value)]


def _typical_rows(model: Model, results: Results, count: int) -> np.ndarray:
    if model.medoid_indices is not None:
        return model.medoid_indices[:MAX_CLUSTERS_SHOWN]
    return np.concatenate(
        [
            members[_smallest(results.distances[members], count)]
            for cluster, members in members_by_cluster(results.labels).items()
            if 0 <= cluster < MAX_CLUSTERS_SHOWN
        ]
    )


def _unusual_rows(results: Results) -> np.ndarray:
    # An outlier that has a centre to itself scores low, so every outlier is ranked at the limit or above.
    scores = np.where(results.outliers, np.maximum(results.scores, OUTLIER_SCORE_LIMIT), results.scores)
    rows = _smallest(-scores, _UNUSUAL_ROWS)
    return rows[scores[rows] > 1]


def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    """The indices of the `count` smallest values, smallest first."""
    few = np.sort(np.argpartition(values, min(count, len(values)) - 1)[:count])
    return few[np.argsort(values[few], kind="stable")]
