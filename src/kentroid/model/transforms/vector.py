"""A column whose cells are vectors, such as embeddings."""

from dataclasses import dataclass

import numpy as np

from kentroid.model.spelling import Spelling
from kentroid.model.transforms.base import Transform

MAX_LENGTH = 1 << 20  # far above any embedding; it bounds the names that a model file can ask for


@dataclass(frozen=True)
class Vector(Transform):
    """There is nothing to learn: the numbers of a vector share one scale already. A gap is all zeros."""

    length: int

    kind = "vector"

    @property
    def spellings(self) -> dict[str, Spelling]:
        return {self.name: Spelling(length=self.length)}

    @property
    def suffixes(self) -> tuple[str, ...]:
        return self.spellings[self.name].raw_names("")

    def apply(self, raw: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(raw), 0, raw) / self.scale

    def restore(self, features: np.ndarray) -> np.ndarray:
        return features * self.scale

    def is_missing(self, raw: np.ndarray) -> np.ndarray:
        return np.isnan(raw[:, 0])  # readers refuse a vector that has only some of its numbers

    def validate(self) -> None:
        super().validate()
        if not 0 < self.length <= MAX_LENGTH:
            raise ValueError(f"The vectors of column {self.name!r} must have 1 to {MAX_LENGTH:,} numbers.")
