"""What every kind of column provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from kentroid.model.spelling import Spelling

LARGEST = 1e307  # sums and differences of two cells must not overflow


@dataclass(frozen=True)
class Transform(ABC):
    """From the raw values of a column to its features, and back. A subclass has a `learn` of its own.

    Raw values are (n, w) float64, with NaN for a gap. The fields are the column's record in the model file.
    """

    name: str
    scale: float  # divides the features

    kind: ClassVar[str]
    curve: ClassVar[str] = "none"  # the record's `transform`
    requirement: ClassVar[str] = f"finite, and at most {LARGEST:g} in size"  # completes "A value must be"

    @property
    @abstractmethod
    def spellings(self) -> dict[str, Spelling]:
        """The table's columns that it reads."""

    @property
    def suffixes(self) -> Sequence[str]:
        """What each feature's name adds to `name`."""
        return ("",)

    @abstractmethod
    def apply(self, raw: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def restore(self, features: np.ndarray) -> np.ndarray: ...

    def entries(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions and values of the features that may not be 0: equally many for each row."""
        features = self.apply(raw)
        return np.arange(features.shape[1]), features

    def is_missing(self, raw: np.ndarray) -> np.ndarray:
        """Whether each row says nothing here."""
        return np.isnan(raw).all(axis=1)

    def stand_ins(self, raw: np.ndarray) -> np.ndarray:
        """The raw values, with another for each that fails the `requirement` but has a meaning."""
        return raw

    @classmethod
    def is_refused(cls, raw: np.ndarray) -> np.ndarray:
        """Whether each cell fails the `requirement`."""
        return np.abs(raw) > LARGEST

    @classmethod
    def check(cls, raw: np.ndarray, names: Sequence[str], first_row: int = 0) -> None:
        if (refused := cls.is_refused(raw)).any():
            i, j = np.argwhere(refused)[0]
            need = Transform.requirement if abs(raw[i, j]) > LARGEST else cls.requirement
            raise ValueError(
                f"Column {names[j]!r} holds {raw[i, j]:g} in row {first_row + i + 1} (counting from 1), "
                f"but a value must be {need}."
            )

    @classmethod
    def joined(cls, transforms: Sequence[Self]) -> Self | None:
        """One transform that serves all their columns at once, if this kind can."""
        return None

    def validate(self) -> None:
        numbers = [value for value in vars(self).values() if isinstance(value, float)]
        if not (np.isfinite(numbers).all() and self.scale > 0):
            raise ValueError("A preparation's numbers must be finite, and its scales positive.")
