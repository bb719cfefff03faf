"""FasterPAM (Schubert and Rousseeuw 2021), with distances worked out as they are needed.

The paper tries one candidate at a time. Here the threads price a batch of candidates against the same
medoids, and the promising ones are then tried in turn. The batches do not depend on the threads.
"""

from typing import NamedTuple

import numpy as np

from kentroid.data.local import LocalData
from kentroid.kernels.distances.pairwise import HEIGHT, STRIP, Pairwise
from kentroid.kernels.simd.tile import aligned_zeros, as_panels
from kentroid.kernels.simd.vector import WIDTH
from kentroid.kernels.solvers import fasterpam
from kentroid.kernels.threads import LONGEST_TASK
from kentroid.solvers.base import Progress, silent

_BATCH = 512  # candidates: enough to keep the threads busy, and few enough that their prices stay fresh
_NEIGHBOURS = 16  # candidates that stay together: in a precomputed matrix they share cache lines
_SHAKES, _SHAKEN = 12, 4  # rounds, and medoids moved in each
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
                quiet = 0 if search.improve(batch) else quiet + 1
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

    Only the rows that the last pass priced lowest take part, so all rounds together cost about one pass.
    """
    n, k, before = len(search.points), search.k, search.state.medoids.copy()
    pool = np.argsort(search.prices, kind="stable")[: max(n // 25, 64, 4 * k)]
    best, least = before, search.cost()
    for _ in range(min(_SHAKES, n // (2 * len(pool))) if k > 1 else 0):
        medoids, count = best.copy(), min(k - 1, _SHAKEN)
        medoids[rng.choice(k, count, replace=False)] = rng.choice(np.setdiff1d(pool, best), count, False)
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
            medoids=medoids,
            panels=self._panels(medoids),
            nearest=np.zeros(n, np.int32),
            runner_up=np.zeros(n, np.int32),
            first=np.empty(n, dtype),
            second=np.empty(n, dtype),
            waiting=np.empty(STRIP, np.int64),
            gathered=aligned_zeros((STRIP + HEIGHT, points.shape[1]), dtype),
            strip=pairwise.strip(),
        )
        self.prices = np.zeros(n, dtype)  # each row's latest, as a candidate
        self.start_from(medoids)

    def start_from(self, medoids: np.ndarray) -> None:
        self.state = self.state._replace(medoids=medoids.copy(), panels=self._panels(medoids))
        n, step = len(self.points), 1 + int(LONGEST_TASK / self.pairwise.cycles(self.k))
        for start in range(0, n, step):
            fasterpam.rank(self.state, start, min(start + step, n))

    def cost(self) -> float:
        return float(np.einsum("i,i", self.state.weights, self.state.first, dtype=np.float64))

    def improve(self, candidates: np.ndarray) -> bool:
        """Make exchanges with these candidates, and say whether there were any."""
        before = self.state.medoids.copy()
        while len(candidates):
            self.prices[candidates] = changes = self._best_changes(candidates)
            candidates = candidates[np.argsort(changes, kind="stable")[: np.count_nonzero(changes < 0)]]
            paid = True
            while paid and len(candidates):  # a panel that does not pay shows that the prices are out of date
                paid, candidates = self._try(candidates[:WIDTH]), candidates[WIDTH:]
        return not np.array_equal(before, self.state.medoids)

    def _try(self, candidates: np.ndarray) -> bool:
        distances = self.pairwise.block(self.points, self._panels(candidates))
        scratch, paid = aligned_zeros((self.k + 1, WIDTH), self.dtype), False
        while fasterpam.swap_best(self.state, candidates, distances, scratch):
            paid = True
        return paid

    def _best_changes(self, candidates: np.ndarray) -> np.ndarray:
        """What each candidate would do to the cost, in place of the medoid that suits it best."""
        panels = self._panels(candidates)
        changes = aligned_zeros((len(panels), self.k + 1, WIDTH), self.dtype)
        cycles = self.pairwise.cycles(len(self.points) * len(candidates))
        step = 4 if cycles < 8 * LONGEST_TASK else 1

        def price(at: int) -> None:
            fasterpam.price_swaps(
                self.state, panels[at : at + step], self.pairwise.strip(), changes[at : at + step]
            )

        self.threads.map(price, range(0, len(panels), step), cycles)
        return (changes[:, :-1].min(axis=1) + changes[:, -1]).ravel()[: len(candidates)]

    def _panels(self, positions: np.ndarray) -> np.ndarray:
        return as_panels(self.points[positions], self.dtype)

    def is_too_coarse(self) -> bool:
        """Whether rounding the rows may have blurred clusters that are tiny beside their gaps."""
        weights, lengths = self.state.weights, self.objective.length(self.state.first.clip(0))
        rounding = (weights * self.pairwise.rounding(self.points)).sum()
        return bool(rounding > _TOLERATED_ROUNDING * (weights * lengths).sum())
