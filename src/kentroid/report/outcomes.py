"""Columns that were not clustered on, by cluster, with 95% confidence intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kentroid.model.record import Model
from kentroid.report.variables import Variable, mean_text

CONFIDENCE = 0.95
_Z = 1.959964  # the normal quantile for it


@dataclass(frozen=True, eq=False)
class Outcome:
    """A number's mean, or the share of a flag or of one level. Arrays end with the value for all rows."""

    column: str
    level: str | None
    kind: str  # that of its variable
    rows: np.ndarray  # that have a value
    values: np.ndarray  # NaN where no row has one
    lows: np.ndarray  # NaN where too few have
    highs: np.ndarray

    @property
    def title(self) -> str:
        return self.column if self.level is None else f"{self.column}: {self.level}"

    @property
    def is_share(self) -> bool:
        return self.kind in ("flag", "category")

    def side(self, cluster: int) -> int:
        """1 if the cluster's whole interval lies above the value of all rows, -1 if below, and else 0."""
        return int(self.lows[cluster] > self.values[-1]) - int(self.highs[cluster] < self.values[-1])

    def text(self, cluster: int) -> str:
        return self._number(self.values[cluster]) or "no values"

    def interval(self, cluster: int) -> str:
        low, high = self._number(self.lows[cluster]), self._number(self.highs[cluster])
        return f"{low} to {high}" if low else ""

    def with_interval(self, cluster: int) -> str:
        return f"{self.text(cluster)} ({self.interval(cluster)})".removesuffix(" ()")

    def sentence(self, model: Model) -> str:
        overall = f"All rows: {self.with_interval(-1)}."
        if np.count_nonzero(self.rows[:-1]) < 2 or np.isnan(self.values[:-1]).all():
            return overall
        ends = (int(find(self.values[:-1])) for find in (np.nanargmin, np.nanargmax))
        low, high = (f"{self.text(cluster)} in cluster {model.ids[cluster]}" for cluster in ends)
        return f"From {low} to {high}. {overall}"

    def placer(self, shown: int) -> Callable[[float], int]:
        """From a value to its percentage of the way along an axis. Very wide intervals run off the ends."""
        values = np.r_[self.values[:shown], self.values[-1]]
        margin = np.ptp(values[~np.isnan(values)]) if self.rows[-1] else 0
        low = max(np.fmin.reduce(np.r_[self.lows[:shown], values]), np.fmin.reduce(values) - margin)
        high = min(np.fmax.reduce(np.r_[self.highs[:shown], values]), np.fmax.reduce(values) + margin)
        return lambda value: (
            round(100 * np.nan_to_num((value - low) / (high - low)).clip(0, 1)) if high > low else 50
        )

    def _number(self, value: float) -> str:
        if self.is_share and not np.isnan(value):
            nearest_end = min(value, 1 - value)  # only none and all are 0% and 100%
            return f"{value:.{max(1, -math.floor(math.log10(nearest_end)) - 2) if nearest_end > 0 else 0}%}"
        spread = np.fmax.reduce(np.abs(np.r_[self.values, self.highs[-1]] - self.values[-1]))
        return mean_text(self.kind, value, spread)


def estimate(variable: Variable, labels: np.ndarray, k: int, weights: np.ndarray | None) -> list[Outcome]:
    """One outcome, or one for each level of a category. Trimmed rows and gaps take no part."""
    known = (labels >= 0) & ~np.isnan(variable.values)
    values, labels = variable.values[known], labels[known].astype(np.intp)
    weights = np.ones(len(labels)) if weights is None else weights[known] / weights.max()

    def sums(terms: np.ndarray) -> np.ndarray:
        return np.r_[(by_cluster := np.bincount(labels, terms, k)), by_cluster.sum()]

    rows, total = sums(np.ones(len(labels))).astype(np.int64), sums(weights)
    outcomes = []
    with np.errstate(invalid="ignore", divide="ignore"):
        effective = total**2 / sums(weights**2)  # Kish's sample size
        for at, level in enumerate(variable.levels or [None]):
            terms = values if level is None else values == at
            means = sums(weights * terms) / total
            if variable.kind in ("flag", "category"):
                lows, highs = _wilson(means, effective)
            else:
                unit = np.abs(terms).max(initial=0) or 1  # so that no square overflows
                within = np.bincount(labels, weights * ((terms - means[labels]) / unit) ** 2, k)
                variances = np.r_[within, weights @ ((terms - means[-1]) / unit) ** 2] / total
                lows, highs = _student(means, unit * np.sqrt(variances), effective)
                lows = lows.clip(0) if values.min(initial=0) >= 0 else lows
            outcomes.append(Outcome(variable.name, level, variable.kind, rows, means, lows, highs))
    return outcomes


def _wilson(shares: np.ndarray, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's (1927) interval, which holds near 0 and 1 too."""
    middle = (shares * n + _Z**2 / 2) / (n + _Z**2)
    half = _Z * np.sqrt(shares * (1 - shares) * n + _Z**2 / 4) / (n + _Z**2)
    return np.where(shares == 0, 0, middle - half), np.where(shares >= 1, 1, middle + half)


def _student(means: np.ndarray, deviations: np.ndarray, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.special import stdtrit  # slow to import

    freedom = np.where(n > 1.5, n - 1, np.nan)
    half = stdtrit(freedom, (1 + CONFIDENCE) / 2) * deviations / np.sqrt(freedom)
    return means - half, means + half
