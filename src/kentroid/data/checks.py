"""The limits on values and weights."""

import math
from typing import Any

import numpy as np

LARGEST_VALUE = 1e150
"""Beyond this, and below its inverse, sums of squared differences leave the range of float64."""
NO_WEIGHT = "Sample weights must contain at least one non-zero number."
NO_DIRECTION = "Every row of positive weight is all zeros, so there is no direction to cluster by cosine."
TOO_SMALL = f"Every value in X is below {1 / LARGEST_VALUE:g} in size, too small to square. Scale it up."


def refuse_values(block: np.ndarray, first_row: int = 0, name: str = "X") -> None:
    """Raise an error that points at the first value that cannot be clustered, if there is one."""
    good = np.abs(block) <= np.float64(LARGEST_VALUE)
    if np.count_nonzero(good) == good.size:
        return
    row, column = np.unravel_index(good.argmin(), good.shape)
    value = float(block[row, column])
    what = f"a value too large to square ({value:g})" if math.isfinite(value) else "infinity"
    raise ValueError(
        f"Input {name} contains {'NaN' if math.isnan(value) else what} at row {first_row + row}, "
        f"column {column} (counting from 0)."
    )


def checked_weights(weights: Any, n: int) -> np.ndarray | None:
    if weights is None:
        return None
    weights = np.ma.filled(np.ma.array(weights, np.float64, copy=True), np.nan)
    if weights.ndim == 0:
        weights = np.full(n, weights)
    if weights.shape != (n,):
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(n,)}: one weight for each row.")
    bad = ~((weights >= 0) & (weights < np.inf))
    if bad.any():
        row = bad.argmax()
        raise ValueError(f"sample_weight must be finite and not negative, but row {row} has {weights[row]}.")
    return weights


def weight_unit(heaviest: float) -> float:
    """What weights are divided by, so that their products with costs and their inverses stay in range."""
    exponent = math.frexp(heaviest)[1] - 1
    return math.ldexp(1.0, exponent) if abs(exponent) > 20 else 1.0


def in_unit(weights: np.ndarray, unit: float) -> np.ndarray:
    """A positive weight stays positive."""
    return weights if unit == 1 else np.maximum(weights / unit, np.finfo(float).tiny * (weights > 0))
