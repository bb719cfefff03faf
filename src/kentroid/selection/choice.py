"""The outcome of a search over k."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Choice:
    k: int
    runner_up: int | None
    criterion: str
    scores: dict[str, np.ndarray]  # columns of equal length: "k", "inertia", then each computed score
    structure: str  # "clear", "weak" or "none"
    at_edge: bool  # the best k lies at an end of the range, or beyond it
    reason: str  # a few sentences for the user
    deciding_score: str = field(default="inertia", kw_only=True)  # the column that the choice rests on
    stability: np.ndarray | None = field(default=None, kw_only=True)  # (k,) of each cluster, from 0 to 1

    @property
    def weak(self) -> bool:
        """The data has no clear structure at this k. Also true where it has none at all."""
        return self.structure != "clear"

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickles of release 0.1 hold only `weak`, and say in words that there is no structure."""
        if "weak" in state:
            is_none = state["k"] == 1 or "no clear cluster structure" in state["reason"]
            state["structure"] = "clear" if not state.pop("weak") else "none" if is_none else "weak"
            state["deciding_score"] = state["criterion"].replace("auto", "sharpness")
        vars(self).update(state)
