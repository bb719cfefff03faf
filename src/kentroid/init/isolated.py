"""Keeping outliers away from the starts that seek out far rows."""

from typing import Any

import numpy as np

from kentroid.data.base import Data
from kentroid.data.trimming import trim_cap

DRAWN_TO_OUTLIERS = ("k-means++", "mst", "merge")


def without_strays(rows: Any, k: int, share: float, rng: np.random.Generator) -> Data:
    """The rows, with no weight on those that are far from either of two random sets of landmarks.

    Landmarks fall where the rows are dense. An outlier that is a landmark is still far from the other set.
    """
    count = min(4 * k + 16, rows.n // 3)
    landmarks = rows.draw(2 * count, rng)
    if len(landmarks) <= k:
        return rows
    squared = rows.measure(rows.take(landmarks[::2]))[1]
    np.maximum(squared, rows.measure(rows.take(landmarks[1::2]))[1], out=squared)
    # Half as many again, since one missed outlier costs the start a centre and a dropped inlier nothing.
    cap = trim_cap(squared, rows.weights, min(1.5 * share, (1 + share) / 2))
    weights = np.where(squared > cap, 0.0, 1.0 if rows.weights is None else rows.weights)
    return type(rows)(rows.X, weights, rows.metric, rows.threads) if np.count_nonzero(weights) >= k else rows
