"""Categories. A raw value is a level's number, -1 for a rare or unseen level, or NaN for a gap."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kentroid.model.spelling import Spelling
from kentroid.model.transforms.base import Transform

_LEAST_VARIANCE = 0.5  # that of two equally common levels; a lopsided column is not stretched further


@dataclass(frozen=True)
class Category(Transform):
    """One feature for each level: 1 / scale for the row's own, and 0 for the others.

    A row with no known level has all zeros, and so is equally far from every level.
    """

    levels: tuple[str, ...]  # commonest first

    kind = "category"

    @classmethod
    def learn(
        cls, name: str, numbers: np.ndarray, weights: np.ndarray | None, scaling: str, spelling: Spelling
    ) -> Self:
        """One scale for all levels gives the column variance 1. One each would put rare levels far out."""
        counts = np.bincount(numbers.astype(np.intp) + 1, weights)
        shares = counts[1:] / counts.sum()
        variance = max(float(shares @ (1 - shares)), _LEAST_VARIANCE)
        return cls(name, 1.0 if scaling == "none" else variance**0.5, spelling.levels)

    @property
    def spellings(self) -> dict[str, Spelling]:
        return {self.name: Spelling(levels=self.levels)}

    @property
    def suffixes(self) -> list[str]:
        return [f"_{level}" for level in self.levels]

    def is_missing(self, raw: np.ndarray) -> np.ndarray:
        return ~((raw >= 0) & (raw < len(self.levels)))[:, 0]

    def entries(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        known = ~self.is_missing(raw)[:, None]
        return np.where(known, raw, 0).astype(np.intp), known / self.scale

    def apply(self, raw: np.ndarray) -> np.ndarray:
        features = np.zeros((len(raw), len(self.levels)))
        np.put_along_axis(features, *self.entries(raw), axis=1)
        return features

    def restore(self, features: np.ndarray) -> np.ndarray:
        """The commonest level of a mean."""
        return np.where(features.max(axis=1) > 0, features.argmax(axis=1), -1.0)[:, None]

    def validate(self) -> None:
        super().validate()
        if not self.levels:
            raise ValueError(f"Column {self.name!r} has no levels.")
