"""A start, and how the `init` option becomes one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kentroid.assign.trimmed import trim_threshold
from kentroid.data.base import Data
from kentroid.data.checks import refuse_values
from kentroid.data.local import LocalData
from kentroid.init import STARTS
from kentroid.support import Support


class Start(NamedTuple):
    draw: Callable[[Data, int, np.random.Generator], np.ndarray]
    support: Support = Support("the start")
    refined: bool = False  # by refine="auto"
    restarted: bool = False  # by n_init="auto"
    seeks_far_rows: bool = False  # under `trim` it is then not shown the isolated ones
    seedless_rows: float = 0  # up to so many rows, no seed bears on it
    given: np.ndarray | None = None  # its centres, where they are known beforehand
    keeps_order: bool = False  # otherwise the heaviest cluster comes first
    reads_rows: bool = True  # and not the caller's X, so it also works on narrowed rows

    def __call__(self, rows: Data, k: int, rng: np.random.Generator) -> np.ndarray:
        if self.seeks_far_rows and rows.constraint.trim:
            rows = without_isolated(rows.in_memory(), k, rng)
        return self.draw(rows, k, rng)


def start_at(centers: np.ndarray, keeps_order: bool = False) -> Start:
    return Start(lambda *_: centers, given=centers, keeps_order=keeps_order)


def start_for(init: Any, k: int, d: int) -> Start:
    """From a name, an array, or a function of k and a generator."""
    if isinstance(init, str):
        return STARTS[init]
    if callable(init):
        return Start(lambda _, k, rng: checked_centers(init(k, rng), k, d), restarted=True, reads_rows=False)
    return start_at(checked_centers(init, k, d), keeps_order=True)


def checked_centers(centers: Any, k: int, d: int) -> np.ndarray:
    try:
        centers = np.array(centers, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"The 'init' parameter must give an array of numbers: {error}") from None
    if centers.shape != (k, d):
        wanted = f"clusters {k}" if centers.ndim != 2 or len(centers) != k else f"features of the data {d}"
        raise ValueError(
            f"The shape of the initial centers {centers.shape} does not match the number of {wanted}."
        )
    refuse_values(centers, name="init")
    return centers


def without_isolated(rows: LocalData, k: int, rng: np.random.Generator) -> LocalData:
    """The rows, with no weight on those that are far from either of two random sets of landmarks.

    Landmarks fall where the rows are dense. An outlier that is a landmark is still far from the other set.
    """
    landmarks, share = rows.draw(2 * min(4 * k + 16, rows.n // 3), rng), rows.constraint.trim
    if len(landmarks) <= k:
        return rows
    costs = np.maximum(*(rows.measure(rows.take(landmarks[first::2]))[1] for first in (0, 1)))
    # Half as many again, since one missed outlier costs the start a centre and a dropped inlier nothing.
    threshold = trim_threshold(costs, rows.weights, min(1.5 * share, (1 + share) / 2))
    weights = rows.weighted(np.where(costs > threshold, 0.0, 1.0))
    return rows.replaced(rows.X, weights) if np.count_nonzero(weights) >= k else rows
