"""The steps to which values are rounded. Rounding alone makes clumps, which are not clusters."""

import numpy as np

from kentroid.data.local import LocalData


def rounding_steps(points: np.ndarray) -> np.ndarray:
    """For each column of ratings, counts or flags, the step between its usual values; for others 0."""
    steps = np.array([_step(column) for column in points.T])
    ranges = np.ptp(points, axis=0)
    # A step wider than the whole range of every other column is a gap between clusters.
    return np.minimum(steps, np.sort(ranges)[-2:][0] or np.inf)


def _step(column: np.ndarray) -> float:
    values, counts = np.unique(column, return_counts=True)
    if not 1 < len(values) < len(column):
        return 0
    gaps, usual = np.diff(values), counts.argmax()
    # Neighbouring gaps are alike on a grid, also after a logarithm. Between random values they differ 3 to 1.
    is_grid = 2 * np.count_nonzero(np.abs(np.diff(np.log(gaps))) < 1 / 2) > len(gaps) - 2
    return gaps[max(usual - 1, 0) : usual + 1].min() if is_grid or 2 * counts[usual] > len(column) else 0


def presence_step(rows: LocalData) -> float:
    """For rows that are mostly zeros, the typical size of a value: a word is in a text or it is not."""
    X = rows.matrix()
    present = (X != 0).sum()
    return float(np.sqrt((X * X).sum() / present)) if 0 < 2 * present < rows.n * rows.d else 0
