"""The rows on which a fit is described, and the measures that are too slow for all rows."""

import numpy as np

from kentroid.cli.inputs import PreparedTable
from kentroid.cli.results import Results
from kentroid.data.local import LocalData
from kentroid.data.sources import as_data
from kentroid.fitting.options import Options
from kentroid.metrics.resampling import cluster_stability
from kentroid.metrics.silhouette import silhouette_samples
from kentroid.metrics.strata import stratified_sample
from kentroid.model.record import Model
from kentroid.report.findings import Sample
from kentroid.report.plots import MAX_POINTS
from kentroid.report.style import MAX_CLUSTERS_SHOWN

_MAX_COUNTED_CELLS = 32_000_000  # 256 MB of numbers; in a larger table, means and rules come from so many
_MAX_SAMPLE_CELLS = 2_000_000  # 16 MB of numbers, so a wide table gets fewer rows
_LEAST_SAMPLE_ROWS = 500  # puts the mean silhouette within about 0.01
_MAX_SILHOUETTE_PAIRS = 2 * MAX_POINTS**2  # more than the sample has, unless clusters are thousands


def described_rows(data: PreparedTable, results: Results, model: Model) -> np.ndarray:
    """Whether each row has weight, and was not set aside as so far that it would dominate every mean."""
    # No row that is part of a cluster's spread scores this high.
    is_near = (results.labels < 0) | (results.scores <= np.sqrt(data.n_rows) ** (2 / model.power))
    return is_near if data.weights is None else is_near & (data.weights > 0)


def draw_sample(
    data: PreparedTable, labels: np.ndarray, rows: np.ndarray, model: Model, n_jobs: int | None
) -> tuple[np.ndarray, Sample]:
    """The indices of a sample of these `rows`, and the sample."""
    size = min(MAX_POINTS, max(_LEAST_SAMPLE_ROWS, _MAX_SAMPLE_CELLS // data.points.shape[1]))
    own_weights = None if data.weights is None else data.weights[rows]
    drawn, weights = stratified_sample(labels[rows], size, np.random.default_rng(0), own_weights)
    picked, weights = rows[drawn], weights * (data.n_rows / data.table.n_rows)
    points, labels = data.dense_points(picked), labels[picked]
    clustered = labels[labels >= 0]
    silhouettes = None
    is_round = len(model.measured_centers()) == model.k  # silhouettes would say that two rings overlap
    if is_round and 1 < len(np.unique(clustered)) < len(clustered):
        measured = as_data(
            points, None if data.weights is None else weights, metric=model.metric, n_jobs=n_jobs
        )
        silhouettes = _silhouettes(measured, labels, weights)
    return picked, Sample(points.astype(np.float64), labels, weights, silhouettes)


def counted_rows(n: int, n_columns: int, picked: np.ndarray) -> tuple[np.ndarray | slice, np.ndarray]:
    """The rows for means and rules, which are all rows if they fit; and where the `picked` are among them."""
    if n * n_columns <= _MAX_COUNTED_CELLS:
        return slice(None), picked
    rows = np.union1d(np.random.default_rng(0).integers(n, size=_MAX_COUNTED_CELLS // n_columns), picked)
    return rows, rows.searchsorted(picked)


def sample_stability(sample: Sample, model: Model, options: Options, n_jobs: int | None) -> np.ndarray | None:
    if model.k > MAX_CLUSTERS_SHOWN or options.limits_sizes:
        return None
    rows = as_data(sample.points, sample.weights, metric=model.metric, n_jobs=n_jobs)
    return cluster_stability(rows, sample.labels, model.k, options)


def _silhouettes(rows: LocalData, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of the clusters that the report does not show, only some rows are measured. The rest get their mean."""
    unshown = np.random.default_rng(0).permutation(np.flatnonzero(labels >= MAX_CLUSTERS_SHOWN))
    drawn, skipped = np.split(unshown, [max(_LEAST_SAMPLE_ROWS, _MAX_SILHOUETTE_PAIRS // len(labels))])
    values = np.nan_to_num(silhouette_samples(rows, labels, skip=skipped))
    if len(skipped):
        values[skipped] = np.average(values[drawn], weights=weights[drawn])
    return values
