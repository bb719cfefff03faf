"""The cheapest assignment within limits, by successive shortest paths on the graph of clusters.

A cluster with a positive price must be at its upper limit, and one with a negative price at its lower.
One that holds too much raises its price, and those of the full clusters around it, until a chain of rows
can move at no loss towards a cluster with room. One that holds too little is the mirror image: `side` -1.
Rows stay where their value is least throughout, so the end is an optimum of the linear programme (Ahuja,
Magnanti and Orlin 1993, section 9.7). Whole weights and limits give whole rows.
"""

from typing import NamedTuple

import numpy as np

from kentroid.kernels.assign.exchanges import (
    MOVES,
    PIECE,
    PIECES,
    WORK,
    Graph,
    measure,
    move_piece,
    row_of,
    tidy,
)
from kentroid.kernels.jit import Array1D, inline, kernel
from kentroid.kernels.simd.tile import padded
from kentroid.kernels.simd.vector import (
    WIDTH,
    bits,
    first_bit,
    load,
    lowest,
    maximum,
    minimum,
    splat,
    store,
    where,
)

SOLVED, STUCK, PAUSED, FULL = range(4)
"""What `solve` ends with. STUCK: the rows that may move cannot mend some cluster. FULL: of pieces."""
ROUNDING = 1e-13
"""Of the rows' weight: sums that differ by less are equal."""
_LONGEST_CALL = 100_000_000  # steps of WORK, about 0.2 s, after which Python may notice Ctrl-C
_SWEEPS = 32
"""Of `center_prices`. Each passes the slack on by at least one cluster."""


class Market(NamedTuple):
    prices: Array1D[np.float64]
    loads: Array1D[np.float64]
    lows: Array1D[np.float64]
    highs: Array1D[np.float64]
    distances: Array1D[np.float64]  # from here on, scratch space; settled clusters are at infinity
    offsets: Array1D[np.float64]
    reached: Array1D[np.float64]
    via: Array1D[np.int32]
    settled: Array1D[np.int32]
    chain: Array1D[np.int32]
    slack: float  # a weight that counts as none


def make_market(k: int, weight: float) -> Market:
    scratch = *np.empty((3, padded(k))), *np.empty((3, padded(k)), np.int32)
    return Market._make((*np.zeros((4, k)), *scratch, ROUNDING * weight))


@inline
def _limits(market: Market, j: int, side: int) -> tuple[float, float]:
    return (market.lows[j], market.highs[j]) if side > 0 else (-market.highs[j], -market.lows[j])


@inline
def _excess(market: Market, j: int, side: int) -> float:
    """Over what the cluster may hold at its price."""
    low, high = _limits(market, j, side)
    excess = side * market.loads[j] - (low if side * market.prices[j] < 0 else high)
    return excess if abs(excess) > market.slack else 0.0


@inline
def _relax(graph: Graph, market: Market, a: int, distance: float, side: int) -> tuple[int, float]:
    """Try the edges out of a settled cluster, or into it. Returns the next to settle, and how far it is."""
    k, distances, own, nearest = len(market.prices), market.distances, side * market.prices[a], splat(np.inf)
    for b in range(k if side < 0 else 0):  # the edges into the cluster, in the spare line
        graph.least[k, b] = graph.least[b, a]
    at = (a if side > 0 else k) * k
    for b in range(0, k, WIDTH):
        offsets, known = load(market.offsets, b), load(distances, b)
        through = (
            maximum(where(offsets < np.inf, load(graph.least, at + b) + offsets - own, np.inf), 0.0)
            + distance
        )
        store(market.via, b, where(through < known, a, load(market.via, b)))
        store(distances, b, minimum(through, known))
        nearest = minimum(nearest, minimum(through, known))
    least, b = lowest(nearest), 0
    while not bits(load(distances, b) == least):
        b += WIDTH
    return b + first_bit(bits(load(distances, b) == least)), least


@inline
def _reprice(graph: Graph, market: Market, source: int, side: int, share: float) -> int:
    """Dijkstra's search for the nearest cluster that can take weight, or -1."""
    prices, k = market.prices, len(market.prices)
    market.distances[:], market.offsets[k:] = np.inf, np.inf
    for j in range(k):
        market.offsets[j] = side * prices[j]
    a, distance, count, end, length, is_at_zero = source, 0.0, 0, -1, np.inf, False
    while distance < length:
        market.settled[count], market.reached[count], count = a, distance, count + 1
        market.distances[a], market.offsets[a] = np.inf, np.inf
        if _excess(market, a, side) < 0:
            end, length, is_at_zero = a, distance, False
            break
        room = _limits(market, a, side)[1] - side * market.loads[a]  # which it may use at the price 0
        if room > (-market.slack if a == source else market.slack) and distance - side * prices[a] < length:
            end, length, is_at_zero = a, distance - side * prices[a], True
        if not graph.shares[a]:
            measure(graph, prices, a, share, a)
        a, distance = _relax(graph, market, a, distance, side)
    for at in range(count if end >= 0 else 0):
        prices[market.settled[at]] += side * (length - market.reached[at])
    if is_at_zero:
        prices[end] = 0.0
    graph.used[WORK] += count * (8 + k // 8)
    return end


@inline
def _augment(graph: Graph, market: Market, source: int, end: int, side: int) -> bool:
    """Move as much as can go along the chain that `_reprice` found. Returns whether it still stands."""
    market.chain[0], count, amount = end, 1, min(_excess(market, source, side), -_excess(market, end, side))
    while market.chain[count - 1] != source:
        market.chain[count], count = market.via[market.chain[count - 1]], count + 1
    chain, row, stands = market.chain[:count][::-side], -1, amount > 0 and count > 1
    for at in range(count - 1 if stands else 0):
        tail, head = chain[at], chain[at + 1]
        key = graph.least[tail, head]
        if not tidy(graph, tail, head) and graph.least[tail, head] == key:
            measure(graph, market.prices, tail, 3 * graph.shares[tail], head)
        if graph.least[tail, head] > key or not tidy(graph, tail, head):
            stands = False
        elif row != row_of(graph, graph.moves[graph.tops[tail, head], PIECE]):  # or it brings its own weight
            piece = graph.moves[graph.tops[tail, head], PIECE]
            row, amount = row_of(graph, piece), min(amount, graph.pieces.amounts[piece])
    if not stands:
        return False
    for at in range(count - 1):  # before any move, since one may put a new row on top of the next edge
        market.settled[at] = graph.moves[graph.tops[chain[at], chain[at + 1]], PIECE]
    for at in range(count - 1):
        tail, head, piece = chain[at], chain[at + 1], market.settled[at]
        key, held = graph.least[tail, head], graph.pieces.amounts[piece]
        moved = held if amount > held * (1 - ROUNDING) else amount
        move_piece(graph, piece, head, moved)
        market.loads[tail], market.loads[head] = market.loads[tail] - moved, market.loads[head] + moved
        tidy(graph, tail, head)
        stands &= graph.least[tail, head] == key  # copies of a row follow it without a new search
    return stands


@kernel
def begin(graph: Graph, market: Market, labels: Array1D[np.int32], weights: Array1D[np.float64]) -> float:
    """Put each row whole in its cheapest cluster. Returns the weight by which the clusters are off."""
    market.loads[:], graph.shares[:], graph.used[MOVES], graph.used[PIECES] = 0.0, 0.0, 0, len(labels)
    for row in range(len(labels)):
        graph.pieces.clusters[row], graph.pieces.amounts[row] = labels[row], weights[row]
        graph.pieces.rings[row] = row
        market.loads[labels[row]] += weights[row]
    imbalance = 0.0
    for j in range(len(market.prices)):
        imbalance += max(_excess(market, j, 1), _excess(market, j, -1), 0.0)
        for f in range(graph.data.d):
            graph.columns[f, j] = graph.centers[j, f]
    return imbalance


@kernel
def solve(graph: Graph, market: Market, share: float) -> int:
    """`share` is that of a cluster's rows which its edges hold at first."""
    k, status, graph.used[WORK] = len(market.prices), SOLVED, 0
    for side in (1, -1):
        for source in range(k):
            while _excess(market, source, side) > 0:
                if 8 * graph.used[MOVES] > 7 * len(graph.moves):  # most are out of date by now
                    graph.shares[:], graph.used[MOVES] = 0.0, 0
                for j in range(k if side < 0 else 0):  # any cluster may have the nearest row
                    if not graph.shares[j] and graph.used[WORK] < _LONGEST_CALL:
                        measure(graph, market.prices, j, share, j)
                if graph.used[WORK] >= _LONGEST_CALL:
                    return PAUSED
                end = _reprice(graph, market, source, side, share)
                if end < 0:
                    status = STUCK
                    break
                stands = True
                while stands:
                    if graph.used[PIECES] + k + WIDTH > len(graph.pieces.rows):
                        return FULL
                    stands = _augment(graph, market, source, end, side)
    return status


@kernel
def center_prices(graph: Graph, market: Market, prices: Array1D[np.float64], share: float) -> None:
    """Raise a copy of the prices so that the borders run between the rows that shortest paths left on them.

    With a `share`, clusters that were not measured yet are, so that their prices can move too.
    """
    k, gaps = len(prices), market.reached
    for a in range(k):
        if share and not graph.shares[a]:
            measure(graph, prices, a, share, a)
        gaps[a] = np.inf  # the least that any row not on a border would lose by moving
        for b in range(k if graph.shares[a] else 0):
            tidy(graph, a, b)
            loss = graph.least[a, b] + prices[b] - prices[a]
            if b != a and loss > 1e-9 * (abs(prices[a]) + abs(prices[b])):
                gaps[a] = min(gaps[a], loss)
    for _ in range(_SWEEPS):
        for a in range(k):
            if gaps[a] < np.inf:
                down = prices[a] - market.prices[a]
                up = gaps[a] - down
                for b in range(k):
                    if b != a:
                        up = min(up, graph.least[a, b] + prices[b] - prices[a])
                        down = (
                            min(down, graph.least[b, a] + prices[a] - prices[b]) if graph.shares[b] else down
                        )
                prices[a] += (up - down) / 2
