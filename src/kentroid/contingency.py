"""The table that crosses two labellings of the same rows."""

import numpy as np


def contingency(
    labels: np.ndarray, others: np.ndarray, weights: np.ndarray | None, shape: tuple[int, int] | None = None
) -> np.ndarray:
    """The weight of each pair of a label and another. Rows of the label -1 are left out."""
    k, m = shape or (int(labels.max()) + 1, int(others.max()) + 1)
    cells = np.multiply(labels, m, dtype=np.intp) + m + others
    return np.bincount(cells, weights, (k + 1) * m).reshape(k + 1, m)[1:]
