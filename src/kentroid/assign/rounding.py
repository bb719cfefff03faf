"""From an optimum that splits a few weighted rows among clusters to one cluster for each row."""

import numpy as np

from kentroid.assign.base import Rows
from kentroid.assign.transport import Transport
from kentroid.kernels.assign.transport import ROUNDING, SOLVED

_ROUNDS = 8
"""At most, of pinning and solving again. Each leaves about a row a cluster on the wrong side of a border."""
_EVEN_ENOUGH = 0.01
"""Of an equal share. Trades take rows far across borders, which is not worth less than this."""
_TRADED_ROWS, _TRADES_PER_CLUSTER = 128, 4
"""The rows on each side of a border among which a trade is sought, and the most trades."""


def misses(weights: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """How far these weights of clusters lie outside their limits, beyond the rounding of their sums."""
    missed = np.maximum(weights - highs, lows - weights)
    return np.where(missed > 10 * ROUNDING * np.abs(weights), missed, 0.0)


def round_rows(transport: Transport, lows: np.ndarray, highs: np.ndarray, balanced: bool) -> np.ndarray:
    """The labels that come nearest to the limits.

    A split row is pinned to its largest share, and the other rows make up for that in a new solve. Limits
    that were missed are drawn in by as much, so that the next rounding has room.
    """
    market, weights, least = transport.market, transport.weights, np.inf
    loads, near_enough = market.loads, transport.total / np.count_nonzero(weights) / 2 if balanced else 0
    for done in range(_ROUNDS):
        transport.pin_split_rows()
        if (missed := misses(loads, lows, highs).max()) >= least:
            break
        least, labels, prices = missed, transport.labels.copy(), transport.prices.copy()
        if missed <= near_enough or done == _ROUNDS - 1:
            break
        over, under, total = (loads - highs).clip(0), (lows - loads).clip(0), loads.sum()
        room = (market.highs - market.lows) / 2
        market.highs[:] -= _at_most(np.minimum(over, room), market.highs.sum() - total)
        market.lows[:] += _at_most(np.minimum(under, room), total - market.lows.sum())
        if transport.resume() != SOLVED:
            break
    transport.prices[:] = prices
    if not np.array_equal(labels, transport.labels):
        transport.graph.shares[:] = 0  # the graph is of a later round
    if least > (band := _EVEN_ENOUGH * highs[0] * balanced):
        _trade(transport.rows, transport.graph.centers, weights, labels, lows - band, highs + band)
    return labels


def _at_most(amounts: np.ndarray, total: float) -> np.ndarray:
    return amounts * min(1, max(total, 0) / amounts.sum()) if amounts.any() else amounts


def _trade(
    rows: Rows,
    centers: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
) -> None:
    """The last resort: a cluster that misses its limits moves or swaps a row with the nearest that helps."""
    k = len(centers)

    def offers(giver: int, taker: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows that are cheapest to hand over, their weights and what they add. The last is no row."""
        own = np.flatnonzero((labels == giver) & (weights > 0))
        added = np.zeros(0)
        if len(own):
            some = rows.subset(own, None)
            here, there = (some.costs(centers, np.full(len(own), j, np.int32)) for j in (giver, taker))
            added = (there - here) * weights[own]
        best = added.argsort(kind="stable")[:_TRADED_ROWS]
        return own[best], np.append(weights[own[best]], 0), np.append(added[best], 0)

    def trade(a: int, b: int) -> bool:
        (given, out, out_costs), (taken, back, back_costs) = offers(a, b), offers(b, a)
        flows = out[:, None] - back
        left = misses(loads[a] - flows, lows[a], highs[a]) + misses(loads[b] + flows, lows[b], highs[b])
        if left.min() >= (missed[a] + missed[b]) * (1 - 1e-9):
            return False
        costs = np.where(left <= left.min() * (1 + 1e-9), out_costs[:, None] + back_costs, np.inf)
        i, j = divmod(int(costs.argmin()), len(back))
        labels[given[i : i + 1]], labels[taken[j : j + 1]] = b, a
        return True

    for _ in range(_TRADES_PER_CLUSTER * k):
        loads = np.bincount(labels, weights, k)
        a = int((missed := misses(loads, lows, highs)).argmax())
        helpers = np.flatnonzero(loads < highs if loads[a] > highs[a] else loads > lows)
        nearest_first = helpers[np.square(centers[helpers] - centers[a]).sum(axis=1).argsort(kind="stable")]
        if not missed[a] or not any(trade(a, b) for b in nearest_first):
            return
