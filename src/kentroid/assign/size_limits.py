"""Limits on the summed weight of each cluster, and the assigner that keeps them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kentroid.assign.base import Assigner, Constraint, Rows
from kentroid.assign.rounding import ROUNDING, misses, round_rows
from kentroid.assign.transport import Transport
from kentroid.support import Need, Support

MOST_CLUSTERS = 16_384
"""The graph of clusters takes up to 20 k^2 bytes, which is then 5 GB."""


class LimitsMissed(ValueError):
    """Whole rows of these weights were not brought within the limits."""


@dataclass(frozen=True)
class SizeLimits(Constraint):
    """The limits are in the caller's weights. A sample of the rows meets them in proportion to its weight."""

    size_min: Any
    size_max: Any
    balanced: bool
    total: float = 0.0  # the weight of all rows of the fit

    __eq__ = object.__eq__  # the fields may be arrays

    @property
    def support(self) -> Support:  # type: ignore[override]
        needs = Need.DENSE, Need.MEANS, Need.LLOYD, Need.ONE_CENTER, Need.GIVEN_K, Need.EVERY_ROW
        return Support("balanced" if self.balanced else "a size limit", needs)

    @property
    def keeps_order(self) -> bool:  # type: ignore[override]
        return bool(np.ndim(self.size_min) or np.ndim(self.size_max))

    def for_fit(self, rows: Rows, k: int) -> "SizeLimits":
        if self.balanced and (self.size_min is not None or self.size_max is not None):
            raise ValueError("Balanced clusters have their size fixed, so they take no other size limits.")
        if k > MOST_CLUSTERS:
            raise ValueError(f"Size limits work with up to {MOST_CLUSTERS:,} clusters, and these are {k:,}.")
        weights = rows.every_weight() * rows.weight_unit
        limits = replace(self, total=float(weights.sum()))
        _refuse_impossible(*limits.stated(k), weights[weights > 0], self.balanced)
        return limits

    def stated(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's least and greatest weight."""
        if self.balanced:
            return np.full(k, self.total / k), np.full(k, self.total / k)
        return _for_each("size_min", self.size_min, 0, k), _for_each("size_max", self.size_max, np.inf, k)

    def on(self, rows: Rows, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The weights of these rows, and the limits in their terms. Rows of one weight are simply counted."""
        weights = rows.every_weight() if rows.weights is None else rows.weights / rows.weights.max()
        total = weights.sum()
        lows, highs = (np.minimum(limits / self.total, 1) * total for limits in self.stated(k))
        if not _are_alike(weights):
            return weights, lows, highs
        inner_lows, inner_highs = _up(lows), _down(highs)
        if (inner_lows <= inner_highs).all() and inner_lows.sum() <= total <= inner_highs.sum():
            lows, highs = inner_lows, inner_highs
        else:  # for equal sizes, or on a sample
            lows, highs = _down(lows), _up(highs)
        # A far row fills an empty cluster only if no lower limit holds that row back.
        if lows.any() and highs.all() and np.maximum(lows, 1).sum() <= total:
            lows = np.maximum(lows, 1)
        return weights, lows, highs

    def wrap(self, nearest: Assigner, rows: Rows) -> Assigner:
        return Limited(nearest, rows, self)

    def require_met(self, weights: np.ndarray) -> None:
        """`weights` are those of the clusters. Equal sizes are an aim, which whole rows only come near."""
        lows, highs = self.stated(len(weights))
        missed = misses(weights, lows, highs)
        if self.balanced or not missed.any():
            return
        j = int(missed.argmax())
        side, limit = (
            ("over the maximum", highs[j]) if weights[j] > highs[j] else ("under the minimum", lows[j])
        )
        raise LimitsMissed(
            f"No rounding to whole rows met the size limits: {np.count_nonzero(missed):,} of the clusters "
            f"missed them. The worst weighs {_shown(weights[j])}, which is {_shown(missed[j])} {side} "
            f"of {_shown(limit)}. Widen the limits by about that much."
        )


class Limited(Assigner):
    """The labels of another assigner, with the cheapest changes that bring the clusters within the limits."""

    def __init__(self, nearest: Assigner, rows: Rows, limits: SizeLimits) -> None:
        weights, self.lows, self.highs = limits.on(rows, nearest.k)
        self.transport, self.balanced = Transport(nearest, rows, weights), limits.balanced
        self.labels, self.is_counted = self.transport.labels, _are_alike(weights)

    def assign(self, centers: np.ndarray) -> int:
        self.transport.solve(centers, self.lows, self.highs)
        if not self.is_counted:
            self.labels = round_rows(self.transport, self.lows, self.highs, self.balanced)
        return 0  # the limits settle ties, so new numbers for the clusters call for no new assignment


def fewest_clusters(rows: Rows, cap: float) -> int:
    """That can hold the rows' weight. Where a row is over the cap, the fit says so."""
    weights = rows.every_weight() * rows.weight_unit
    if _are_alike(weights):
        cap = float(_down(cap / weights.max()) * weights.max())
    return int(_up(weights.sum() / max(cap, weights.max())).clip(1))


def _for_each(name: str, sizes: Any, default: float, k: int) -> np.ndarray:
    if np.shape(sizes) not in ((), (k,)):
        raise ValueError(f"{name} has {len(sizes):,} values, but there are {k:,} clusters.")
    return np.full(k, default if sizes is None else sizes, float)


def _are_alike(weights: np.ndarray) -> bool:
    return bool(((weights == weights.max()) | (weights == 0)).all())


def _up(amounts: Any) -> Any:
    return np.ceil(amounts * (1 - ROUNDING))


def _down(amounts: Any) -> Any:
    return np.floor(amounts * (1 + ROUNDING))


def _shown(amount: float) -> str:
    return f"{amount:,.12g}"


def _refuse_impossible(lows: np.ndarray, highs: np.ndarray, weights: np.ndarray, balanced: bool) -> None:
    """`weights` are those of the rows that count."""
    k, total, heaviest, fault = len(lows), weights.sum(), weights.max(), None
    if (are_alike := _are_alike(weights)) and balanced:
        return
    if are_alike:  # clusters hold whole rows
        lows, highs = _up(lows / heaviest) * heaviest, _down(highs / heaviest) * heaviest
    there = (
        f"there are {len(weights):,} rows"
        if are_alike and heaviest == 1
        else f"the rows weigh {_shown(total)}"
    )

    def summed(sizes: np.ndarray) -> str:
        product = f"{k:,} x {_shown(sizes[0])} = " if (sizes == sizes[0]).all() else ""
        return product + _shown(sizes.sum())

    if (lows > highs).any():
        j = int((lows > highs).argmax())
        fault = f"cluster {j} must hold at least {_shown(lows[j])} but at most {_shown(highs[j])}"
    elif heaviest > highs.max() * (1 + ROUNDING):
        most = f"{_shown(total)} / {k:,} = " * balanced + _shown(highs.max())
        fault = f"one row weighs {_shown(heaviest)}, but a cluster holds at most {most}"
    elif highs.sum() < total * (1 - ROUNDING):
        fault = f"{k:,} clusters hold at most {summed(highs)}, but {there}"
    elif (needed := np.maximum(lows, weights.min() * (len(weights) >= k))).sum() > total * (1 + ROUNDING):
        fault = f"{k:,} clusters need at least {summed(needed)}, but {there}"
    elif highs.min() < weights.min() * (1 - ROUNDING):
        fault = f"cluster {highs.argmin()} holds at most {_shown(highs.min())}, which is less than any row"
    if fault:
        raise ValueError(f"The size limits cannot be met: {fault}.")
