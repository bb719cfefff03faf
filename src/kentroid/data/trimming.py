"""Setting the farthest rows aside (Cuesta-Albertos, Gordaliza and Matrán 1997)."""

import copy
import math
from typing import Any

import numpy as np

from kentroid.data.local import LocalData


def trimmed(rows: Any, share: float) -> Any:
    """The same rows, whose partitions and those of their samples leave out this share of the weight."""
    if share == getattr(rows, "trim", 0):
        return rows
    if not isinstance(rows, LocalData):
        raise ValueError(
            "trim needs the rows on this machine, as an array, a memory map or a sparse matrix. "
            "Fit on a sample of them with trim, then predict on all."
        )
    rows = copy.copy(rows)
    rows.trim = share
    return rows


def trim_cap(squared: np.ndarray, weights: np.ndarray | None, share: float) -> float:
    """The least squared distance beyond which lies at most `share` of the weight."""
    n = len(squared)
    share *= 1 + 1e-12  # 0.29 of 100 rows is 29
    if weights is None:
        last = max(0, n - 1 - int(share * n))
        cap = float(np.partition(squared, last)[last])
    else:
        cap = _weighted_cap(squared, weights, share)
    # A model keeps the root, and must draw the line at the same row.
    while math.sqrt(above := math.nextafter(cap, math.inf)) == math.sqrt(cap) < math.inf:
        cap = above
    return cap


def _weighted_cap(squared: np.ndarray, weights: np.ndarray, share: float) -> float:
    """Sort only the farthest rows, and more of them if they weigh too little."""
    n, allowance = len(squared), share * weights.sum()
    count = int(1.25 * share * n) + 16
    while True:
        least = np.partition(squared, n - count)[n - count] if count < n else 0
        far = np.flatnonzero((squared >= least) & (weights > 0))
        far = far[squared[far].argsort()[::-1]]
        dropped = np.searchsorted(weights[far].cumsum(), allowance, side="right")
        if dropped < len(far) or count >= n:
            return float(squared[far[min(dropped, len(far) - 1)]])
        count *= 4
