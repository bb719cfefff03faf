"""How the training data wrote a column."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_SIZE_SAMPLE = 1000  # cells; plenty to tell sizes that differ a hundredfold
ANSWERS = {"yes": "1", "true": "1", "no": "0", "false": "0"}
_WHOLE_NUMBER = re.compile(r"0*([0-9]+)(?:\.0+)?")


@dataclass(frozen=True)
class Spelling:
    """What it takes to read a column's new cells as its old ones were read. None means not known."""

    unit: str | None = None  # of its values, such as "kg"; "" if they were written without one
    decimal: str | None = None  # "." or ","
    low: float | None = None  # its smallest and largest value
    high: float | None = None
    typical: float | None = None  # the median size of its values other than 0
    levels: tuple[str, ...] = ()  # of a column of categories
    length: int = 0  # of the vectors in a column of vectors

    @classmethod
    def of(cls, values: np.ndarray, unit: str = "", decimal: str | None = None) -> Spelling:
        """For a column of `values`, in which NaN is a gap."""
        if not (low := float(np.fmin.reduce(values))) <= (high := float(np.fmax.reduce(values))):
            return cls(unit, decimal)
        return cls(unit, decimal, low, high, typical_size(values))

    def raw_names(self, name: str) -> tuple[str, ...]:
        """The names of the numbers that one cell gives."""
        return tuple(f"{name}[{j}]" for j in range(self.length)) or (name,)


def level_key(text: str) -> str:
    """What the spellings of one level share. Programs write one value as 3 or 3.0, and as yes, True or 1."""
    key = "".join(unicodedata.normalize("NFKC", text).lower().split()).rstrip(".")
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(key)) else ANSWERS.get(key, key)


def typical_size(values: np.ndarray) -> float | None:
    sizes = np.abs(values[:: len(values) // _SIZE_SAMPLE + 1].astype(np.float64))
    return median(sizes) if len(sizes := sizes[sizes > 0]) else None


def quantile(values: np.ndarray, shares: ArrayLike, weights: np.ndarray | None) -> np.ndarray:
    """As np.quantile of the values, each repeated as often as its weight says."""
    if weights is None:
        return np.quantile(values, np.asarray(shares))
    order = values.argsort()
    ends = weights[order].cumsum()
    ranks, between = np.divmod(np.multiply(shares, max(ends[-1] - 1, 0)), 1)
    low, high = values[order[ends[:-1].searchsorted([ranks, ranks + 1], side="right")]]
    return low + (high - low) * between


def median(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Reorders `values`. NumPy selects one rank with SIMD, and is far slower at the several of np.median."""
    if weights is not None:
        return float(quantile(values, 0.5, weights))
    half = len(values) // 2
    values.partition(half)
    return float(values[half] if len(values) % 2 else (values[:half].max() + values[half]) / 2)
