"""Which rows a sample takes, and what they weigh.

Every row gets a random key and the least keys win, so blocks of rows can be sampled apart and merged.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_BY_COST, _BY_CLUSTER, _BY_WEIGHT = 0.4, 0.25, 0.35
"""How a sample is shared out. The paper's three terms; the last keeps the weights of the bulk even."""


def race_keys(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Keys whose order is that of a draw by weight without replacement (Efraimidis and Spirakis 2006)."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.log(rng.standard_exponential(len(weights))) - np.log(weights)


def priority_keys(importance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Keys for priority sampling (Duffield, Lund and Thorup 2007). See `PrioritySample.winners`."""
    keys = rng.random(len(importance))
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        return np.divide(keys, importance, out=keys)


def least(keys: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` least finite keys are, in the order of the rows."""
    limit = np.partition(keys, count)[count] if count < len(keys) else np.inf
    return np.flatnonzero(keys < (limit if limit < np.inf else np.inf))


class PrioritySample(NamedTuple):
    """The rows that may still join a sample."""

    indices: np.ndarray
    keys: np.ndarray
    importance: np.ndarray
    weights: np.ndarray

    @classmethod
    def among(
        cls,
        keys: np.ndarray,
        importance: np.ndarray,
        weights: np.ndarray | None,
        size: int,
        first: int = 0,
        beaten: float = np.inf,
    ) -> "PrioritySample":
        """Keys from `beaten` on are known to have lost."""
        at = least(keys, size + 1) if beaten == np.inf else np.flatnonzero(keys < beaten)
        return cls(first + at, keys[at], importance[at], np.ones(len(at)) if weights is None else weights[at])

    @classmethod
    def merged(cls, samples: Sequence["PrioritySample"], size: int) -> "PrioritySample":
        joined = cls(*map(np.concatenate, zip(*samples, strict=True)))
        at = least(joined.keys, size + 1)
        return cls(*(column[at] for column in joined))

    def in_order(self, count: int) -> np.ndarray:
        return self.indices[np.argsort(self.keys)[:count]]

    def winners(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """At most `size` rows, with weights that make every weighted sum unbiased.

        A row's chance to win is its importance times the first key that lost.
        """
        if len(self.keys) <= size:
            return self.indices, self.weights
        cut = self.keys.max()
        won = self.keys < cut
        return self.indices[won], self.weights[won] / np.minimum(self.importance[won] * cut, 1)


class Sensitivities(NamedTuple):
    """A rough clustering of some rows, with the totals of all rows."""

    labels: np.ndarray
    costs: np.ndarray
    totals: np.ndarray  # each cluster's weight, then the cost

    def importance(self, part: slice) -> np.ndarray:
        """For a unit of weight: its share of the cost, of its cluster and of all rows.

        So small, far clusters are kept (after Bachem, Lucic and Krause 2018).
        """
        masses, cost = self.totals[:-1], self.totals[-1]
        present = masses > 0
        by_cluster = np.divide(_BY_CLUSTER / present.sum(), masses, out=np.zeros(len(masses)), where=present)
        shares = (by_cluster + _BY_WEIGHT / masses.sum()).take(self.labels[part])
        shares += self.costs[part] / (cost / _BY_COST or 1)
        return shares


def cluster_totals(labels: np.ndarray, costs: np.ndarray, weights: np.ndarray | None, k: int) -> np.ndarray:
    masses = sum(
        np.bincount(labels[part], None if weights is None else weights[part], k)
        for part in _parts(len(labels), k)
    )
    return np.append(masses, costs.sum() if weights is None else np.einsum("i,i", costs, weights))


def candidates_for_draw(
    weights: np.ndarray, count: int, rng: np.random.Generator, first: int = 0
) -> PrioritySample:
    return PrioritySample.among(race_keys(weights, rng), weights, None, count, first)


def candidates_for_sample(
    n: int,
    weights: np.ndarray | None,
    guide: Sensitivities | float,
    size: int,
    rng: np.random.Generator,
    first: int = 0,
) -> PrioritySample:
    """The `guide` is a rough clustering, or else the largest weight of all rows."""
    best: list[PrioritySample] = []
    for part in _parts(n, size):
        own = None if weights is None else weights[part]
        if isinstance(guide, Sensitivities):
            importance = guide.importance(part) if own is None else own * guide.importance(part)
        else:
            importance = np.full(part.stop - part.start, 1 / guide) if own is None else own / guide
        beaten = best[0].keys.max() if best and len(best[0].keys) > size else np.inf
        keys = priority_keys(importance, rng)
        found = PrioritySample.among(keys, importance, own, size, first + part.start, beaten)
        best = [PrioritySample.merged([*best, found], size)]
    return best[0]


def _parts(n: int, kept: int) -> list[slice]:
    """Runs of rows that keep temporaries small, yet are long beside what is `kept` of each."""
    step = max(1 << 16, 8 * kept)
    return [slice(start, min(start + step, n)) for start in range(0, n, step)]
