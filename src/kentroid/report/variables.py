"""The columns that describe clusters, in the user's own units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kentroid.report.numbers import figure, percent

OTHER, EMPTY = "(other)", "(empty)"
ANSWERS = {"yes": "with", "true": "with", "no": "no", "false": "no"}
"""Levels that are said as a flag is: "no Partner", not "Partner is No"."""
_YEAR_NAME = re.compile(r"year|yr|born|birth|jahr|année|año|年", re.IGNORECASE)
# Whole numbers in these ranges are years: under such a name, and under any other.
_NAMED_YEARS, _USUAL_YEARS = (1000, 2200), (1880, 2060)


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    kind: str  # "number", "count", "year", "flag", "angle" or "category"
    values: np.ndarray  # (n,) with NaN for a gap; for a category, indices into `levels`
    levels: tuple[str, ...] = ()

    def among(self, rows: np.ndarray) -> "Variable":
        return replace(self, values=self.values[rows])

    def filled(self, rows: np.ndarray) -> np.ndarray:
        """Their values, with the median for a gap as in the fit."""
        values = self.values[rows]
        return np.where(gaps, self._median, values) if (gaps := np.isnan(values)).any() else values

    @cached_property
    def _median(self) -> float:
        known = self.values[~np.isnan(self.values)]
        return float(np.median(known)) if len(known) else 0.0


def numeric(name: str, values: np.ndarray) -> Variable:
    """A column of numbers, whose values tell its kind."""
    values = np.asarray(values, dtype=np.float64)
    kind = "number"
    if all((np.isnan(part) | (part == np.rint(part))).all() for part in (values[:100], values)):
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        first, last = _NAMED_YEARS if _YEAR_NAME.search(name) else _USUAL_YEARS
        kind = "flag" if low >= 0 and high <= 1 else "year" if first <= low and high <= last else "count"
    return Variable(name, kind, values)


def categorical(name: str, codes: np.ndarray, levels: Sequence[str]) -> Variable:
    """`codes` index the `levels`, or are NaN for a gap. Any other number stands for a rare or new level."""
    is_level = (codes >= 0) & (codes < len(levels))
    values = np.where(is_level, codes, len(levels) + np.isnan(codes))
    return Variable(name, "category", values.astype(np.int16), (*levels, OTHER, EMPTY))


def mean_text(kind: str, mean: float, spread: float) -> str:
    """A mean of this kind of variable, with enough digits to show a tenth of `spread`."""
    if np.isnan(mean):
        return ""
    if kind in ("flag", "category"):
        return percent(mean)
    if kind == "year":
        return f"{mean:.0f}" if spread >= 2 else f"{mean:.1f}"
    if kind == "count" and abs(mean) < 1:
        return "<0.01" if 0 < mean < 0.005 else f"{mean:.2f}"
    return figure(mean, spread)
