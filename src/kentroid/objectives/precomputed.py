"""Distances that the caller brings. A row holds its distances, and a centre is the number of a column."""

import numpy as np

from kentroid.assign.base import Rows
from kentroid.objectives.base import Objective
from kentroid.support import Need

_ROUNDING = 1e-6
"""A distance within this share of the largest from zero may be a zero that float32 has rounded."""


class Precomputed(Objective):
    name, lacks = "precomputed", (Need.MEANS, Need.COORDINATES)

    def cost(self, points: np.ndarray, centers: np.ndarray) -> np.ndarray:
        """Each of (n, 1, d) points at each of (1, k, 1) centres, or each of (n, d) at its own."""
        columns = centers[..., 0].astype(np.intp)
        return np.maximum(
            points[:, 0, columns[0]] if points.ndim == 3 else points[np.arange(len(points)), columns], 0
        )

    def check(self, rows: Rows, training: bool) -> None:
        rows.check_values()
        X = rows.X
        if training and rows.n != rows.d:
            raise ValueError(f"Precomputed distances must be a square matrix, got shape {X.shape}.")
        least, diagonal = float(X.min()), float(X.diagonal().max()) if training else 0.0
        if least >= 0 >= diagonal:
            return
        largest = abs(float(X.max()))
        if least < -_ROUNDING * largest:
            row, column = np.unravel_index(X.argmin(), X.shape)
            raise ValueError(
                f"Negative values in data passed as precomputed distances: {least:g} at row {row}, "
                f"column {column} (counting from 0)."
            )
        if diagonal > _ROUNDING**0.5 * largest:  # a distance may be the root of a rounded zero
            raise ValueError(
                f"Precomputed distances must be 0 on the diagonal, but row {X.diagonal().argmax()} is at "
                f"{diagonal:g} from itself. If these are similarities, turn them into distances first."
            )


OBJECTIVE = Precomputed()
