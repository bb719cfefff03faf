"""The clusterings at neighbouring values of k, and the diagram of how one splits into the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kentroid.contingency import contingency
from kentroid.report.traits import Trait

_SAME = 0.75  # the Jaccard similarity at which a cluster counts as found again (Hennig 2007)
_LEAST_PART = 0.1  # of a cluster, for its source to be named
_LEAST_FLOW = 0.002  # of all rows: a thinner band cannot be seen


@dataclass(frozen=True, eq=False)
class Alternative:
    """The sample's rows in k clusters."""

    k: int
    labels: np.ndarray
    stability: float  # of the least stable cluster
    traits: Sequence[Sequence[Trait | str]]


class Part(NamedTuple):
    """A cluster of an alternative that the fit itself does not have."""

    share: float
    sources: list[tuple[int, float]]  # the fit's clusters, and their shares of this one
    traits: Sequence[Trait | str]


class Band(NamedTuple):
    """Rows of one of the fit's clusters. Places are shares of the diagram's height, from the top."""

    column: int
    cluster: int
    top: float
    next_top: float  # in the next column
    height: float


class Block(NamedTuple):
    column: int
    cluster: int
    top: float
    height: float
    share: float


def new_parts(alternative: Alternative, labels: np.ndarray, weights: np.ndarray) -> list[Part]:
    kept = (labels >= 0) & (alternative.labels >= 0)
    shared = _shared(alternative.labels[kept], labels[kept], weights[kept])
    parts = []
    for cluster, row in enumerate(shared):
        if (share := row.sum()) and (row / (share + shared.sum(axis=0) - row)).max() < _SAME:
            sources = [
                (j, row[j] / share) for j in np.argsort(-row).tolist() if row[j] >= _LEAST_PART * share
            ]
            parts.append(Part(share, sources, alternative.traits[cluster] if alternative.traits else ()))
    return sorted(parts, key=lambda part: [source for source, _ in part.sources[:1]])


def flow_diagram(
    alternatives: Sequence[Alternative], labels: np.ndarray, weights: np.ndarray, gaps: float
) -> tuple[list[Block], list[Band]]:
    """A column of blocks for each alternative, and the bands between. `gaps` is the height left empty."""
    every = np.array([labels, *(each.labels for each in alternatives)])
    kept = (every >= 0).all(axis=0)
    labels, *columns = every[:, kept]
    weights = weights[kept] / weights[kept].sum()
    height = np.argsort(_side_by_side(labels, columns, weights))[labels]
    blocks, tops, room = [], [], 1 - gaps
    for at, column in enumerate(columns):
        shares = np.bincount(column, weights)
        present = np.flatnonzero(shares)
        order = present[np.argsort(np.bincount(column, weights * height)[present] / shares[present])]
        top = np.zeros(len(shares))
        spacing = gaps * (np.arange(len(order)) + 0.5) / len(order)
        top[order] = room * (shares[order].cumsum() - shares[order]) + spacing
        tops.append(top)
        blocks += [Block(at, j, top[j], room * shares[j], shares[j]) for j in order.tolist()]
    bands = [
        Band(at, *band)
        for at, (pair, ends) in enumerate(zip(pairwise(columns), pairwise(tops), strict=True))
        for band in _bands(np.array([*pair, labels]), room * weights, ends)
    ]
    return blocks, bands


def _shared(labels: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The share of the rows that has each pair of labels."""
    return contingency(labels, others, weights / weights.sum())


def _side_by_side(labels: np.ndarray, columns: Sequence[np.ndarray], weights: np.ndarray) -> list[int]:
    """The fit's clusters in a chain in which neighbours share blocks, so that few bands cross."""
    blocks = np.hstack([_shared(labels, column, weights) for column in columns])
    together = np.sqrt(blocks) @ np.sqrt(blocks).T
    chain, rest = [0], list(range(1, len(blocks)))
    while rest:
        end, at = np.unravel_index(together[[chain[-1], chain[0]]][:, rest].argmax(), (2, len(rest)))
        chain.insert(0 if end else len(chain), rest.pop(at))
    return chain


def _bands(
    routes: np.ndarray, weights: np.ndarray, tops: tuple[np.ndarray, np.ndarray]
) -> Iterator[tuple[int, float, float, float]]:
    """`routes` has each row's block on the left, its block on the right, and its cluster in the fit."""
    routes, at = np.unique(routes, axis=1, return_inverse=True)
    heights, starts = np.bincount(at.ravel(), weights), np.zeros((2, routes.shape[1]))
    for side in (0, 1):
        free = tops[side].copy()
        for band in np.lexsort((routes[2], tops[1 - side][routes[1 - side]])):
            starts[side, band] = free[routes[side, band]]
            free[routes[side, band]] += heights[band]
    for band in np.flatnonzero(heights >= _LEAST_FLOW):
        yield int(routes[2, band]), starts[0, band], starts[1, band], heights[band]
