"""The cheapest way to share rows among centres within limits. See `kernels.assign.transport`."""

import math

import numpy as np

from kentroid.assign.base import Assigner, Rows
from kentroid.assign.priced import Priced
from kentroid.kernels.assign import transport
from kentroid.kernels.assign.exchanges import MOVES, PIECES, for_a_thread, make_graph, measure_each

_THINNING, _LEAST_ROWS_PER_CLUSTER = 4, 16
"""Prices that are far off are first found on a quarter of the rows, if that leaves each cluster so many."""
_FAR_OFF = 3.0
"""Times 1 / sqrt(rows a cluster): twice the imbalance that the prices of a quarter of the rows leave."""
_TIE_BREAK = 1e-10  # of the range of the prices: far above rounding, and far below a gap between rows
_SPARE_MOVES, _MOVES_PER_CLUSTER, _MOST_MOVES = 6.0, 12.0, 0.5
"""The graph starts with so many moves for each row too many and each cluster, up to this share."""
_LONG_ROWS = 100
"""With so many columns it starts with twice that, since to measure rows again is dearer."""
_NEARLY_FULL = 0.95
"""Of its cap: rows from its neighbours are likely to fill such a cluster."""
_PART_CYCLES, _MOST_PARTS = 2e7, 64
"""The shape alone decides how clusters are shared among threads, so these cannot change a bit."""


def even_sample(weights: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """The rising indices of rows that each stand for an equal part of the weight. Heavy rows repeat."""
    ends = weights.cumsum()
    marks = (np.arange(size) + rng.random(size)) * (ends[-1] / size)
    return np.searchsorted(ends, marks, side="right").clip(max=len(weights) - 1)


class Transport:
    """Keeps its prices from one solve to the next, which then moves few rows."""

    def __init__(self, nearest: Assigner, rows: Rows, weights: np.ndarray) -> None:
        self.nearest, self.priced, self.rows, self.weights = nearest, Priced(rows), rows, weights
        self.total, self.solves = float(weights.sum()), 0
        self.graph, self.market = (
            make_graph(rows.view, nearest.k),
            transport.make_market(nearest.k, self.total),
        )
        self.labels = self.graph.pieces.clusters[: rows.n]
        self.prices = self.market.prices  # positive at an upper limit, negative at a lower one
        self.thinned: Transport | None = None

    def solve(self, centers: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> None:
        """Afterwards rows of unequal weights may be split."""
        n, k, self.solves = self.rows.n, len(centers), self.solves + 1
        # What all prices share draws no border, and once the centres have come near, it drowns the costs.
        self.prices -= np.clip(0, self.prices.min(), self.prices.max())
        self.graph.centers[:], self.market.lows[:], self.market.highs[:] = centers, lows, highs
        if (
            self._begin(centers) > _FAR_OFF * math.sqrt(k / n)
            and n >= _THINNING * _LEAST_ROWS_PER_CLUSTER * k
        ):
            self._price_on_fewer_rows(centers)
            self._begin(centers)
        self._measure_ahead()
        while self.resume() == transport.FULL:
            self._begin(centers)

    def resume(self) -> int:
        """Go on from the present pieces, prices and limits. Returns how that ended."""
        while (status := transport.solve(self.graph, self.market, self.share)) == transport.PAUSED:
            pass
        return status

    def pin_split_rows(self) -> None:
        """Give each split row whole to the cluster of its largest piece, to stay there."""
        pieces, n = self.graph.pieces, self.rows.n
        further = n + np.flatnonzero(pieces.amounts[n : self.graph.used[PIECES]])
        split = np.unique(pieces.rows[further])
        parts: np.ndarray = np.append(split, further)
        rows = np.append(split, pieces.rows[further])
        order = np.lexsort((pieces.amounts[parts], rows))
        largest = parts[order[np.searchsorted(rows[order], split, side="right") - 1]]
        self.labels[split] = pieces.clusters[largest]
        are_whole = pieces.amounts[largest] >= self.weights[split] * (1 - 1e-9)
        pieces.amounts[further], pieces.amounts[split] = 0, self.weights[split] * are_whole
        self.market.loads[:] = np.bincount(self.labels, self.weights, len(self.prices))
        self.graph.shares[self.labels[split[are_whole]]] = 0  # their moves may name another piece

    def model_prices(self) -> np.ndarray | None:
        """Prices from 0 up that leave as few rows as they can on a border, or None where no limit binds."""
        if not self.prices.any():
            return None
        # Prices from an earlier solve may have left rows on borders that this one never looked at.
        prices, share = self.prices.copy(), self.share if self.solves > 1 else 0
        transport.center_prices(self.graph, self.market, prices, share)
        # Equal rows in two clusters lie on their border. This keeps rounding from deciding where they go.
        prices += _TIE_BREAK * np.ptp(prices) * np.arange(len(prices))
        return prices - prices.min()

    def _begin(self, centers: np.ndarray) -> float:
        """Returns the share of the weight by which the present prices leave the clusters off."""
        if self.prices.any():
            labels = self.priced.labels(centers, self.prices)
        else:
            self.nearest.assign(centers)
            labels = self.nearest.labels
        imbalance = transport.begin(self.graph, self.market, labels, self.weights) / self.total
        share = _SPARE_MOVES * imbalance + _MOVES_PER_CLUSTER * len(centers) / self.rows.n
        self.share = min(share, _MOST_MOVES) * min(1 + self.rows.d / _LONG_ROWS, 5)
        return imbalance

    def _measure_ahead(self) -> None:
        """On several threads, the clusters that a search is sure to reach or likely to."""
        graph, market, k = self.graph, self.market, len(self.prices)
        if (cycles := self.rows.n * (k * (self.rows.d + 6) / 8 + 100)) < _PART_CYCLES:
            return
        is_full = (market.loads > _NEARLY_FULL * market.highs) | (self.prices != 0)
        if not ((market.loads > market.highs) | (market.loads < market.lows)).any():
            return
        clusters = np.flatnonzero(is_full | (market.loads < market.lows).any())
        cycles *= market.loads[clusters].sum() / self.total
        count = min(len(clusters), 2 * math.ceil(cycles / _PART_CYCLES), _MOST_PARTS)
        room = len(graph.moves) // 2 // max(count, 1)

        def measure(part: int) -> None:
            own = for_a_thread(graph, part * room, (part + 1) * room)
            measure_each(own, self.prices, clusters[part::count].copy(), self.share)

        self.rows.threads.map(measure, range(count), cycles)
        graph.used[MOVES] = count * room

    def _price_on_fewer_rows(self, centers: np.ndarray) -> None:
        size, market = self.rows.n // _THINNING, self.market
        if self.thinned is None:  # no result depends on this sample, except among equal optima
            rows = self.rows.subset(even_sample(self.weights, size, np.random.default_rng(0)), None)
            self.thinned = Transport(rows.assigner(len(centers), once=True), rows, np.ones(size))
        self.thinned.prices[:], share = self.prices, size / self.total
        self.thinned.solve(centers, np.floor(market.lows * share), np.ceil(market.highs * share))
        self.prices[:] = self.thinned.prices
