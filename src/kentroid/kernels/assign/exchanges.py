"""The graph of clusters. The edge from a to b holds the rows that could move that way, the cheapest on top.

A move's key is the cost that it adds, which no change of prices alters. Each edge is a pairing heap
(Fredman, Sedgewick, Sleator and Tarjan 1986) of the moves near the border only. Of the others it knows the
least key, and when that one's turn comes, the cluster's rows are measured again. So no table of all rows
and centres is kept, and a cluster that no search reaches is never measured.
"""

from typing import NamedTuple

import numpy as np

from kentroid.kernels.data.dense import Dense, prefetch_row, read_one, row_factor
from kentroid.kernels.jit import Array1D, Array2D, Array3D, inline, kernel, routine
from kentroid.kernels.simd.tile import HEIGHT, aligned_zeros, padded, squares_tile
from kentroid.kernels.simd.vector import (
    WIDTH,
    Vec,
    bits,
    first_bit,
    load,
    lowest,
    minimum,
    splat,
    store,
    total,
    where,
)

PIECE, _CHILD, _SIBLING = range(3)
MOVES, PIECES, WORK = range(3)
_LEAST_QUOTA = 4
"""Moves that an edge may hold, beyond its share of the cluster's rows."""


class Pieces(NamedTuple):
    """The first n are the rows. A row that is split has further pieces, which form a ring."""

    clusters: Array1D[np.int32]
    amounts: Array1D[np.float64]  # the weight that may move
    rows: Array1D[np.int32]  # for the pieces from n on
    rings: Array1D[np.int32]  # the next piece of the same row


class Graph(NamedTuple):
    data: Dense
    centers: Array2D[np.float64]
    columns: Array2D[np.float64]  # the centres, transposed
    pieces: Pieces
    moves: Array2D[np.int32]  # PIECE, _CHILD and _SIBLING
    keys: Array1D[np.float64]  # of the moves
    tops: Array2D[np.int32]  # (k, k): each edge's top move, or -1
    waiting: Array2D[np.float64]  # at most the key of any move outside its heap
    least: Array2D[np.float64]  # at most the key of any of its moves; then spare lines
    shares: Array1D[np.float64]  # (k,): about how much of a cluster its heaps hold; 0 until it is measured
    used: Array1D[np.int64]  # MOVES, PIECES and WORK; from here on, each thread has its own
    members: Array1D[np.int32]
    panel: Array3D[np.float64]
    lanes: Array2D[np.float64]
    ceilings: Array1D[np.float64]
    counts: Array1D[np.int64]
    arange: Array1D[np.uint32]


def make_graph(data: Dense, k: int) -> Graph:
    """Pages that are never written take no memory, and most are not."""
    room, moves = padded(3 * data.n + 64 * k + WIDTH), 4 * data.n + 1024 * k
    pieces = Pieces(np.zeros(room, np.int32), np.empty(room), *np.empty((2, room), np.int32))
    points = np.empty((k, data.d)), np.empty((data.d, k))
    heaps = np.empty((moves, 3), np.int32), np.empty(moves)
    edges = np.empty((k, k), np.int32), np.empty((k, k)), np.empty((k + 1 + WIDTH, k))
    return Graph._make((data, *points, pieces, *heaps, *edges, np.zeros(k), *_scratch(room, k, data.d)))


def _scratch(room: int, k: int, d: int) -> tuple[np.ndarray, ...]:
    vectors = aligned_zeros((1, d, WIDTH), np.float64), aligned_zeros((k + 1, WIDTH), np.float64)
    arange = np.minimum(np.arange(k + HEIGHT), k - 1).astype(np.uint32)
    return (
        np.zeros(3, np.int64),
        np.empty(room, np.int32),
        *vectors,
        np.empty(k),
        np.empty(k, np.int64),
        arange,
    )


def for_a_thread(graph: Graph, first_move: int, last_move: int) -> Graph:
    """The same graph, with scratch space and a stretch of the moves to itself."""
    scratch = _scratch(len(graph.members), *graph.centers.shape)
    scratch[0][:] = first_move, graph.used[PIECES], 0
    return Graph._make((*graph[: -len(scratch)], *scratch))._replace(moves=graph.moves[:last_move])


@inline
def _meld(graph: Graph, a: int, b: int) -> int:
    if a < 0 or b < 0:
        return max(a, b)
    top, below = (b, a) if graph.keys[b] < graph.keys[a] else (a, b)
    graph.moves[below, _SIBLING], graph.moves[top, _CHILD] = graph.moves[top, _CHILD], below
    return top


@inline
def _without_top(graph: Graph, top: int) -> int:
    """Meld the children in pairs, and then the pairs from the last to the first."""
    moves, pairs, child = graph.moves, -1, graph.moves[top, _CHILD]
    while child >= 0:
        other = moves[child, _SIBLING]
        after = moves[other, _SIBLING] if other >= 0 else -1
        pair = _meld(graph, child, other)
        moves[pair, _SIBLING], pairs, child = pairs, pair, after
    top = -1
    while pairs >= 0:
        after = moves[pairs, _SIBLING]
        top, pairs = _meld(graph, top, pairs), after
    return top


@inline
def _push(graph: Graph, piece: int, tail: int, head: int, key: float) -> None:
    move = graph.used[MOVES]
    if move == len(graph.moves):
        graph.waiting[tail, head] = min(graph.waiting[tail, head], key)
    else:
        graph.moves[move, PIECE], graph.moves[move, _CHILD], graph.keys[move] = piece, -1, key
        graph.tops[tail, head], graph.used[MOVES] = _meld(graph, graph.tops[tail, head], move), move + 1
    graph.least[tail, head] = min(graph.least[tail, head], key)


@routine
def tidy(graph: Graph, tail: int, head: int) -> bool:
    """Drop the moves on top of an edge whose rows have left. Returns whether its cheapest move is at hand."""
    top, pieces, waiting = graph.tops[tail, head], graph.pieces, graph.waiting[tail, head]
    while top >= 0:
        piece = graph.moves[top, PIECE]
        if pieces.clusters[piece] == tail and pieces.amounts[piece] > 0:
            break
        top = _without_top(graph, top)
    graph.tops[tail, head], graph.least[tail, head] = (
        top,
        min(graph.keys[top], waiting) if top >= 0 else waiting,
    )
    return top >= 0 and graph.keys[top] <= waiting


@inline
def row_of(graph: Graph, piece: int) -> int:
    return piece if piece < graph.data.n else graph.pieces.rows[piece]


@inline
def _list_members(graph: Graph, cluster: int) -> int:
    count, pieces = 0, graph.pieces
    for start in range(0, graph.used[PIECES], WIDTH):
        found = bits(load(pieces.clusters, start) == cluster)
        while found:
            piece = graph.members[count] = start + first_bit(found)
            count, found = (
                count + (piece < graph.used[PIECES] and pieces.amounts[piece] > 0),
                found & found - 1,
            )
    return count


@inline
def _gather(graph: Graph, tail: int, start: int, count: int) -> Vec:
    """Lay members out as a panel, whose spare lanes repeat the last. Returns their present costs."""
    data = graph.data
    for lane in range(WIDTH):
        prefetch_row(data, row_of(graph, graph.members[min(start + WIDTH + lane, count - 1)]))
        row = row_of(graph, graph.members[min(start + lane, count - 1)])
        for f in range(data.d):
            graph.panel[0, f, lane] = read_one(data, row, f) * row_factor(data, row)
    return squares_tile(graph.centers, graph.arange, tail, graph.panel, 0, 0, data.d)[0]


@inline
def _mean_gap(graph: Graph, prices: np.ndarray, tail: int, own: Vec) -> float:
    """How much more the rows of the panel would pay in their second cheapest cluster."""
    k, second = len(prices), splat(np.inf)
    for first in range(0, k, HEIGHT):
        costs = squares_tile(graph.centers, graph.arange, first, graph.panel, 0, 0, graph.data.d)
        for r in range(HEIGHT):
            if first + r < k and first + r != tail:
                second = minimum(second, costs[r] + prices[first + r])
    return max(total(second - own) / WIDTH - prices[tail], 0.0)


@routine
def measure(graph: Graph, prices: np.ndarray, tail: int, share: float, wanted: int) -> None:
    """Fill the edges out of a cluster afresh, with about this share of its rows.

    The edge to `wanted` gets its cheapest move, unless the row behind its present least key has left.
    """
    k, count, counts = len(prices), _list_members(graph, tail), graph.counts
    quota, needed = _LEAST_QUOTA + share * count, graph.least[tail, wanted] if wanted != tail else -np.inf
    for head in range(k):
        graph.tops[tail, head], graph.waiting[tail, head], graph.least[tail, head] = -1, np.inf, np.inf
        counts[head] = 0
        store(graph.lanes, head * WIDTH, splat(np.inf))
    for start in range(0, count, WIDTH):
        own = _gather(graph, tail, start, count)
        if not start:
            reach = share * _mean_gap(graph, prices, tail, own)
            for head in range(k):
                graph.ceilings[head] = prices[tail] - prices[head] + reach
            graph.ceilings[wanted], graph.ceilings[tail] = (
                max(graph.ceilings[wanted], needed + reach),
                -np.inf,
            )
        for first in range(0, k, HEIGHT):
            costs = squares_tile(graph.centers, graph.arange, first, graph.panel, 0, 0, graph.data.d)
            for r in range(HEIGHT):
                head, keys = min(first + r, k - 1), costs[r] - own
                is_near = keys <= graph.ceilings[head]
                store(
                    graph.lanes,
                    head * WIDTH,
                    minimum(load(graph.lanes, head * WIDTH), where(is_near, np.inf, keys)),
                )
                near = bits(is_near) if first + r < k else 0
                if near:
                    _take_in(
                        graph, tail, head, keys, near & (1 << min(count - start, WIDTH)) - 1, start, quota
                    )
    for head in range(k):
        graph.waiting[tail, head] = min(graph.waiting[tail, head], lowest(load(graph.lanes, head * WIDTH)))
        graph.least[tail, head] = min(graph.least[tail, head], graph.waiting[tail, head])
    graph.shares[tail] = share
    graph.used[WORK] += (count + WIDTH) * k * (graph.data.d + 4) // 32


@kernel
def measure_each(
    graph: Graph, prices: Array1D[np.float64], clusters: Array1D[np.int64], share: float
) -> None:
    for cluster in clusters:
        measure(graph, prices, cluster, share, cluster)


@inline
def _take_in(graph: Graph, tail: int, head: int, keys: Vec, near: int, start: int, quota: float) -> None:
    """Past the quota, which only copies of a row tend to reach, a move must be the cheapest so far."""
    spill = len(graph.lanes) - 1
    store(graph.lanes, spill * WIDTH, keys)
    while near:
        lane = first_bit(near)
        near, key = near & near - 1, graph.lanes[spill, lane]
        if graph.counts[head] < quota or key < graph.least[tail, head]:
            graph.counts[head] += 1
            _push(graph, graph.members[start + lane], tail, head, key)
        else:
            graph.waiting[tail, head] = min(graph.waiting[tail, head], key)


@inline
def _piece_for(graph: Graph, piece: int, head: int, is_whole: bool) -> int:
    """The row's piece that takes what moves: one already there, the piece itself, or an empty one."""
    pieces, spare = graph.pieces, piece if is_whole else -1
    other = pieces.rings[piece]
    while other != piece:
        if pieces.amounts[other] > 0 and pieces.clusters[other] == head:
            return other
        spare, other = other if spare < 0 and pieces.amounts[other] == 0 else spare, pieces.rings[other]
    if spare < 0:
        spare, graph.used[PIECES] = graph.used[PIECES], graph.used[PIECES] + 1
        pieces.rows[spare], pieces.amounts[spare] = row_of(graph, piece), 0
        pieces.rings[spare], pieces.rings[piece] = pieces.rings[piece], spare
    return spare


@routine
def move_piece(graph: Graph, piece: int, head: int, amount: float) -> int:
    """Returns the piece that now holds the amount."""
    pieces, data, costs, k = graph.pieces, graph.data, graph.ceilings, len(graph.centers)
    target = _piece_for(graph, piece, head, amount == pieces.amounts[piece])
    pieces.amounts[piece] -= amount
    is_new = pieces.amounts[target] == 0
    pieces.clusters[target] = head
    pieces.amounts[target] += amount
    if is_new and graph.shares[head]:
        row, costs[:] = row_of(graph, piece), 0.0
        for f in range(data.d):
            value, column = read_one(data, row, f) * row_factor(data, row), graph.columns[f]
            for j in range(k):
                costs[j] += (value - column[j]) ** 2
        for j in range(k):
            if costs[j] - costs[head] < graph.waiting[head, j] and j != head:
                _push(graph, target, head, j, costs[j] - costs[head])
        graph.used[WORK] += k * data.d // 8
    return target
