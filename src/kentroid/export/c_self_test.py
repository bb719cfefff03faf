"""The rows of the C header's self-test, with the Python model's answers."""

from itertools import cycle
from typing import NamedTuple

import numpy as np

from kentroid.data.sources import as_data
from kentroid.export.c_numbers import Numbers
from kentroid.model.labelling import distance_table, measure_rows
from kentroid.model.record import OUTLIER_SCORE_LIMIT, Model
from kentroid.model.transforms import Log

INVALID = -2
_MOST_CLUSTERS = 8  # that the test makes rows for, four rows each
_MOST_VALUES = 1024  # keeps the test of a wide model small in flash


class Case(NamedTuple):
    row: np.ndarray
    label: int
    outlier: int
    distance: float
    tolerance: float


def make_cases(model: Model, numbers: Numbers) -> list[Case]:
    """Typical, outlying, trimmed, incomplete and invalid rows, none so near a tie that rounding matters."""
    rows = _probes(model, numbers)
    width = rows.shape[1]
    invalid = Case(np.full(width, np.nan), INVALID, 1, 0.0, 0.0)
    if not len(rows):
        return [invalid]
    features = numbers.steps.apply(np.where(np.isnan(rows), numbers.steps.fill.astype(numbers.dtype), rows))
    nearest, distances = measure_rows(model, prepared := as_data(features, metric=model.metric))
    labels = model.trim_labels(nearest, distances)
    outliers = model.flag_outliers(nearest, distances)

    tolerances = _rounding_bounds(model, numbers, features, distances)
    to_all = distance_table(model, prepared)
    if model.prices is not None:
        tolerances = _rounding_bounds(model, numbers, features, to_all.max(axis=1))
        to_all = _rival_distances(model, model.prices, to_all, nearest, tolerances)
    to_all[np.arange(len(rows)), nearest] = model.trim_threshold
    limit = model.objective.lengths_to_distances(OUTLIER_SCORE_LIMIT * model.radii)
    rivals = np.column_stack([to_all, limit[nearest]])
    clear = np.abs(rivals - distances[:, None]).min(axis=1) > 2 * tolerances

    kept = np.flatnonzero(clear)[: max(4, _MOST_VALUES // width)]
    cases = [Case(rows[i], int(labels[i]), int(outliers[i]), distances[i], tolerances[i]) for i in kept]
    return [*cases, invalid]


def _rival_distances(
    model: Model, prices: np.ndarray, to_all: np.ndarray, labels: np.ndarray, tolerances: np.ndarray
) -> np.ndarray:
    """At which distance from its own centre a row would go to each other one, at the earliest."""
    costs = model.objective.length((to_all - tolerances[:, None]).clip(0)) ** 2
    return model.objective.distance((costs + prices - prices[labels, None]).clip(0)).clip(
        to_all[np.arange(len(labels)), labels, None]
    )


def _probes(model: Model, numbers: Numbers) -> np.ndarray:
    """Valid raw rows at several distances from some of the centres, held exactly by the header's type."""
    rng, steps, spreads = np.random.default_rng(0), numbers.steps, model.radii
    chosen = np.linspace(0, len(numbers.centers) - 1, min(len(numbers.centers), _MOST_CLUSTERS)).astype(int)
    reach = np.where(spreads > 0, spreads, np.abs(numbers.centers).max() / 100 or 1.0)[
        model.clusters_of(chosen)
    ]
    lengths = reach[:, None] * [0.5, 1.5, 5, 20]
    if np.isfinite(model.trim_threshold):
        lengths[:, -1] = np.maximum(lengths[:, -1], 2 * model.trim_threshold)
    directions = rng.standard_normal((*lengths.shape, steps.n_features))
    directions *= (lengths / np.linalg.norm(directions, axis=2))[..., None]
    features = (numbers.centers + numbers.shift)[chosen, None] + directions
    with np.errstate(over="ignore", under="ignore"):
        rows = steps.restore(features.reshape(-1, steps.n_features)).astype(numbers.dtype)
        ratios = rows[:, steps.is_of(Log)] / numbers.origin[steps.is_of(Log)]
    in_range = np.isfinite(ratios) & (ratios > np.finfo(numbers.dtype).smallest_normal)
    rows = rows[np.isfinite(rows).all(axis=1) & in_range.all(axis=1)]
    if model.preparation is not None and rows.shape[1] > 1:
        incomplete = np.arange(1, len(rows), 4)
        for row, part in zip(incomplete, cycle(steps.parts)):
            rows[row, part.raw] = np.nan
    return rows[~steps.is_empty(rows)]


def _rounding_bounds(
    model: Model, numbers: Numbers, features: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    """Generous bounds on the error of C's distances, from the size of each value that C rounds."""
    steps, d = numbers.steps, features.shape[1]
    rounded = np.abs(features - numbers.shift).sum(axis=1)
    rounded += sum(step.rounded for step in numbers.columns)
    if model.objective.unit_rows:
        rounded += np.abs(steps.offset / steps.scale).sum()
        rounded /= np.abs(features).sum(axis=1)
    return np.finfo(numbers.dtype).eps * (32 * rounded + (32 + d) * distances)
