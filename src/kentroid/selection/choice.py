"""The outcome of a search over k."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Choice:
    k: int
    runner_up: int | None
    criterion: str
    scores: dict[str, np.ndarray]  # columns of equal length: "k", "inertia", then each computed criterion
    weak: bool  # the data has no clear structure at this k; also true when it has none at all
    at_edge: bool  # the best k lies at an end of the range, or beyond it
    reason: str  # a sentence or two for the user
