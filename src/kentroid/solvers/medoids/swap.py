"""FasterPAM (Schubert and Rousseeuw 2021), with distances worked out as they are needed.

The paper tries one candidate at a time. Here the threads price a batch of candidates against the same
medoids, and the promising ones are then tried in turn. The batches do not depend on the threads.

Among many rows, a batch is first priced on a sample of them, as in BanditPAM (Tiwari et al. 2020), and only
its cheapest candidates on all. So a pass takes linear time, and every exchange still lowers the true cost.
"""

from typing import NamedTuple

import numpy as np

from kentroid.data.local import LocalData
from kentroid.kernels.distances.pairwise import HEIGHT, STRIP, Pairwise
from kentroid.kernels.simd.tile import aligned_zeros, padded
from kentroid.kernels.simd.vector import WIDTH
from kentroid.kernels.solvers import fasterpam
from kentroid.kernels.threads import LONGEST_TASK
from kentroid.solvers.base import Progress, silent

_BATCH = 512  # candidates: enough to keep the threads busy, and few enough that their prices stay fresh
_NEIGHBOURS = 16  # candidates that stay together: in a precomputed matrix they share cache lines
_SHAKES, _SHAKEN = 12, 4  # rounds, and medoids moved in each
_POOL = 400  # the most candidates in a shake, unless k asks for more: half as many cost 0.02% on letter
_SAMPLE, _SAMPLE_EACH = 1024, 32  # rows that screen a batch, in all and for each medoid: half cost up to 0.3%
_GROUP = 4  # panels of candidates that share one reading of the rows
_TOLERATED_ROUNDING = 1e-4  # of the cost, before float32 gives way to float64


class Swapped(NamedTuple):
    medoids: np.ndarray
    n_iter: int  # passes over the candidates
    converged: bool


def swap(
    rows: LocalData,
    among: np.ndarray,
    weights: np.ndarray,
    medoids: np.ndarray,
    max_iter: int,
    rng: np.random.Generator,
    refine: bool = False,
    progress: Progress = silent,
) -> Swapped:
    """Exchange medoids with other rows until no exchange lowers the cost.

    Only the rows `among` count, with these `weights`. They are in rising order and include the medoids.
    With `refine`, a look for a better local optimum follows the second pass, once prices have settled.
    """
    n = len(among)
    order = np.argsort(rng.permutation(n // _NEIGHBOURS + 1)[np.arange(n) // _NEIGHBOURS], kind="stable")
    batches = _batches(order)
    positions, n_iter = np.searchsorted(among, medoids), 0
    for pairwise in rows.pairwise(among):
        search = _Search(rows, pairwise, among, weights, positions)
        quiet = 0  # batches in a row that changed nothing
        while quiet < len(batches) and n_iter < max_iter:
            n_iter += 1
            for batch in batches:
                quiet = 0 if search.improve(search.screened(batch, rng)) else quiet + 1
                if quiet == len(batches):
                    break
            progress("iterating", n_iter, max_iter)
            if search.is_too_coarse():
                quiet = 0
                break
            if refine and n_iter < max_iter and (n_iter > 1 or quiet == len(batches)):
                refine, quiet = False, 0 if _shake(search, rng) else quiet
        positions = search.state.medoids
        if quiet == len(batches) or n_iter == max_iter:
            break
    return Swapped(among[positions], n_iter, quiet == len(batches))


def _batches(candidates: np.ndarray) -> list[np.ndarray]:
    return [candidates[start : start + _BATCH] for start in range(0, len(candidates), _BATCH)]


def _shake(search: "_Search", rng: np.random.Generator) -> bool:
    """Move a few medoids at random, exchange again, and keep what is cheaper. Says whether anything changed.

    Only the rows that the last pass priced lowest take part, so all rounds cost a pass or a few.
    """
    n, k, before = len(search.points), search.k, search.state.medoids.copy()
    pool = np.argsort(search.prices, kind="stable")[: max(min(n // 25, _POOL), 64, 4 * k)]
    best, least = before, search.cost()
    for _ in range(min(_SHAKES, n // (2 * len(pool))) if k > 1 else 0):
        medoids, count = best.copy(), min(k - 1, _SHAKEN)
        taken = set(best.tolist())
        drawn = [row for row in rng.permutation(pool)[: k + count].tolist() if row not in taken]
        medoids[rng.permutation(k)[:count]] = drawn[:count]
        search.start_from(medoids)
        while sum(map(search.improve, _batches(pool))):
            pass
        if search.cost() < least:
            best, least = search.state.medoids.copy(), search.cost()
    search.start_from(best)
    return best is not before


class _Search:
    def __init__(
        self, rows: LocalData, pairwise: Pairwise, among: np.ndarray, weights: np.ndarray, medoids: np.ndarray
    ) -> None:
        self.threads, self.objective, self.pairwise = rows.threads, rows.objective, pairwise
        self.dtype = dtype = pairwise.dtype
        self.points = points = pairwise.points(among)
        n, self.k = len(among), len(medoids)
        self.state = fasterpam.SwapState(
            space=pairwise.space,
            points=points,
            weights=(weights / weights.max()).astype(dtype),
            medoids=medoids.copy(),
            panels=aligned_zeros((padded(self.k) // WIDTH, points.shape[1], WIDTH), dtype),
            nearest=np.zeros(n, np.int32),
            runner_up=np.zeros(n, np.int32),
            first=np.empty(n, dtype),
            second=np.empty(n, dtype),
            waiting=np.empty(STRIP, np.int64),
            gathered=aligned_zeros((STRIP + HEIGHT, points.shape[1]), dtype),
            strip=pairwise.strip(),
        )
        self.prices = np.zeros(n, dtype)  # each row's latest, as a candidate
        self.scratch = fasterpam.new_scratch(points, self.k, _GROUP, max(n, STRIP))
        self.rounding = (self.state.weights * pairwise.rounding(points)).sum()
        self.start_from(medoids)

    def start_from(self, medoids: np.ndarray) -> None:
        self.state.medoids[:] = medoids
        n, step = len(self.points), 1 + int(LONGEST_TASK / self.pairwise.cycles(self.k))
        for start in range(0, n, step):
            fasterpam.rank(self.state, start, min(start + step, n))

    def cost(self) -> float:
        return float(np.einsum("i,i", self.state.weights, self.state.first, dtype=np.float64))

    def screened(self, candidates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The candidates that a fresh sample of the rows prices lowest, or all if that would save little."""
        state, n, size = self.state, len(self.points), max(_SAMPLE, _SAMPLE_EACH * self.k)
        if n <= 3 * size:
            return candidates
        # A row can change the cost by its second distance, so far rows and small, far clusters are favoured.
        stakes = state.weights * (state.second if self.k > 1 else state.first).astype(np.float64)
        stakes += state.weights * (stakes.sum() / state.weights.sum())
        if not 0 < stakes.sum() < np.inf:
            return candidates
        chances = np.minimum(stakes * (size / stakes.sum()), 1)
        drawn = np.flatnonzero(rng.random(n) < chances)
        weights = np.zeros_like(state.weights)
        weights[drawn] = state.weights[drawn] / chances[drawn]
        sample = state._replace(
            points=self.points[np.append(drawn, [0] * HEIGHT)][: len(drawn)],  # a tile reads past the last
            weights=weights[drawn],
            nearest=state.nearest[drawn],
            first=state.first[drawn],
            second=state.second[drawn],
        )
        self._price(sample, candidates)
        # What a candidate saves on its own row is known exactly.
        self.prices[candidates] += (weights - state.weights)[candidates] * state.first[candidates]
        return self._by_price(candidates)[: padded(1 + len(candidates) * size // n)]

    def improve(self, candidates: np.ndarray) -> bool:
        """Make exchanges with these candidates, and say whether there were any."""
        swaps = 0
        while len(candidates):
            self._price(self.state, candidates)
            candidates, paid = self._by_price(candidates[self.prices[candidates] < 0]), 1
            while paid and len(candidates):  # a panel that does not pay shows that the prices are out of date
                paid = fasterpam.try_swaps(self.state, candidates[:WIDTH], self.scratch)
                swaps, candidates = swaps + paid, candidates[WIDTH:]
        return swaps > 0

    def _by_price(self, candidates: np.ndarray) -> np.ndarray:
        return candidates[self.prices[candidates].argsort(kind="stable")]

    def _price(self, state: fasterpam.SwapState, candidates: np.ndarray) -> None:
        def price(start: int, stop: int) -> None:
            some = candidates[start * WIDTH : stop * WIDTH]
            scratch = fasterpam.new_scratch(self.points, self.k, _GROUP, STRIP) if start else self.scratch
            fasterpam.price_swaps(state, self.points, some, scratch, self.prices)

        cycles = self.pairwise.cycles(len(state.points) * len(candidates))
        self.threads.for_blocks(price, padded(len(candidates)) // WIDTH, cycles)

    def is_too_coarse(self) -> bool:
        """Whether rounding the rows may have blurred clusters that are tiny beside their gaps."""
        weights, lengths = self.state.weights, self.objective.length(self.state.first.clip(0))
        return bool(self.rounding > _TOLERATED_ROUNDING * (weights * lengths).sum())
