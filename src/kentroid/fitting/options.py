"""Everything that a caller can ask of a fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from kentroid.init import STARTS
from kentroid.selection.choice import CRITERIA

Progress = Callable[[str, int, int], None]
"""Told the name of a stage, the steps done and the most steps that it can take."""

MEDOID_METHODS = ("swap", "alternate")
_MEAN_METRICS = ("euclidean", "cosine")
_MEDOID_METRICS = (*_MEAN_METRICS, "manhattan", "precomputed")
_ANY_START = f"{', '.join(map(repr, STARTS))}, an array or a callable"


@dataclass(frozen=True, eq=False)
class Options:
    n_clusters: int | range | tuple[int, ...] | str = 8  # "auto", or rising values, searches for k
    method: str = "lloyd"  # or the medoid methods "swap" and "alternate"
    init: Any = "k-means++"  # the name of a start, an array or a callable
    n_init: int | str = "auto"
    refine: bool | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    metric: str = "euclidean"
    trim: float = 0.0
    max_samples: int | None = None
    criterion: str = "auto"
    seed: int | None = None
    progress: Progress | None = None

    @property
    def has_default_start(self) -> bool:
        return _is_one_of(self.init, "k-means++")

    @property
    def refines(self) -> bool:
        return self.has_default_start if self.refine == "auto" else bool(self.refine)

    def check(self) -> None:
        """Raise ValueError for the first option that is out of its range."""
        medoids = _is_one_of(self.method, *MEDOID_METHODS)
        metrics = _MEDOID_METRICS if medoids else _MEAN_METRICS
        require(
            self,
            ("n_clusters", _names_k(self.n_clusters), "a whole number of at least 1, or 'auto'"),
            ("criterion", _is_one_of(self.criterion, *CRITERIA), _either(*CRITERIA)),
            (
                "init",
                self.init in STARTS if isinstance(self.init, str) else self.init is not None,
                _ANY_START,
            ),
            ("n_init", _is_count(self.n_init) or _is_one_of(self.n_init, "auto"), "'auto' or at least 1"),
            (
                "refine",
                isinstance(self.refine, (bool, np.bool_)) or _is_one_of(self.refine, "auto"),
                "'auto', True or False",
            ),
            ("max_iter", _is_count(self.max_iter), "a whole number of at least 1"),
            ("tol", isinstance(self.tol, _NUMBER) and 0 <= self.tol < np.inf, "a number of at least 0"),
            ("method", medoids or _is_one_of(self.method, "lloyd"), "'lloyd', 'swap' or 'alternate'"),
            ("metric", _is_one_of(self.metric, *metrics), _either(*metrics)),
            ("trim", not (medoids and self.trim), "0 for medoids, which outliers hardly pull"),
            ("max_samples", not (medoids and self.max_samples), "None for medoids, which sample as needed"),
            ("trim", isinstance(self.trim, _NUMBER) and 0 <= self.trim < 1, "a share from 0 to below 1"),
            ("max_samples", self.max_samples is None or _is_count(self.max_samples), "None or at least 1"),
        )


def require(owner: Any, *rules: tuple[str, Any, str]) -> None:
    """A rule is the name of one of the owner's parameters, whether it is valid, and what it should be."""
    for name, valid, expected in rules:
        if not valid:
            raise ValueError(
                f"The '{name}' parameter must be {expected}. Got {getattr(owner, name)!r} instead."
            )


_NUMBER = (int, float, np.integer, np.floating)


@cache
def _either(*names: str) -> str:
    return " or ".join(map(repr, names))


def _is_count(value: Any) -> bool:
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool) and bool(value >= 1)


def _names_k(value: Any) -> bool:
    if isinstance(value, range):
        return bool(value) and value.start >= 1 and value.step >= 1
    if isinstance(value, tuple):
        return bool(value) and all(map(_is_count, value)) and list(value) == sorted(set(value))
    return _is_count(value) or _is_one_of(value, "auto")


def _is_one_of(value: Any, *names: str) -> bool:
    return isinstance(value, str) and value in names
