"""One bound for each centre and block of rows (after Elkan 2003), for many columns and centres."""

from typing import Any

import numpy as np

from kentroid.assign.base import RESCALE_NORM, BoundedAssigner
from kentroid.assign.elkan_blocks import sorted_by_label, unsorted, with_bounds
from kentroid.assign.hamerly import Hamerly
from kentroid.assign.sketching import useful_basis
from kentroid.kernels.assign import elkan, elkan_scoring, quantisation, sketch
from kentroid.kernels.data.dense import Dense, describe
from kentroid.kernels.data.scaling import scaling_around
from kentroid.kernels.simd.tile import padded
from kentroid.kernels.simd.vector import WIDTH
from kentroid.kernels.threads import Threads

_BASE_BUDGET, _MAX_BUDGET = 40 << 20, 512 << 20  # bytes: small inputs keep everything, large ones are capped
_GIVE_UP = 2.5  # a pass that costs this many full int16 passes would be faster in float32


def bounds_budget(data: Dense) -> int:
    """The bytes that bounds and quantised rows may take together: about half as many as the data."""
    return min((data.n * data.d << data.dtype) // 2 + _BASE_BUDGET, _MAX_BUDGET)


class BlockElkan(BoundedAssigner):
    """See `kernels.assign.elkan`. The first pass takes the rows in order, and the second sorts them."""

    state: elkan.Blocks
    centers16: elkan_scoring.Centers16
    successor: Hamerly | None = None

    def __init__(self, data: Dense, threads: Threads, k: int) -> None:
        super().__init__(data, threads, k)
        self.dense_cycles = data.n * (k * (data.d + 16) / 32 + data.d + 30)

    def _make_scratch(self) -> elkan_scoring.Scratch:
        return elkan_scoring.make_scratch(self.k, self.data.d, len(self.centers16.basis.pairs))

    def assign(self, centers: np.ndarray) -> int:
        if self.successor:
            self.labels = self.successor.labels
            return self.successor.assign(centers)
        if self.previous is not None:
            if not len(self.state.gaps):
                rows = sorted_by_label(self.state, self.data.n, self.k)
                self._choose_sketch(centers, rows)  # again, since means sketch better than single rows do
                self.state = with_bounds(
                    self.state, self.k, self.data.d, len(self.centers16.basis.pairs), bounds_budget(self.data)
                )
            self._quantise(centers, self.previous)
        if self.previous is None or self.centers16.full.norms.min() > RESCALE_NORM:
            self.scaling, self.state = scaling_around(centers), unsorted(self.data.n)
            self.cycles = self.dense_cycles
            self._choose_sketch(centers, self.state.rows)
            self._quantise(centers, centers)
        self.previous, state = centers, self.state

        def assign_part(part: Any, scratch: elkan_scoring.Scratch) -> tuple[int, int]:
            return elkan.assign_blocks(
                self.data, self.scaling, centers, self.centers16, state, self.labels, *part, scratch
            )

        count = -(-len(state.rows) // (WIDTH * state.block_panels))
        parts = self.threads.split(count, max(self.cycles, self.dense_cycles / 8))
        flags, scored = self._collect(self._map(assign_part, parts, self.cycles))
        self.cycles = scored * (self.data.d + 40) / 20 + state.gaps.size + 4 * self.data.n
        if len(state.gaps) and scored > self.data.n * (_GIVE_UP * self.k + elkan.EXACT_COST):
            # Int16 is too coarse for tight clusters that lie far apart.
            self.successor = Hamerly(self.data, self.threads, self.k)
            del self.state
        return flags

    def _choose_sketch(self, centers: np.ndarray, rows: np.ndarray) -> None:
        basis = useful_basis(self.data, rows, centers, self.scaling)
        error = quantisation.quantisation_error(self.data.d)
        if len(basis.pairs):
            error += sketch.sketching_error(len(basis.pairs))
        self.centers16 = elkan_scoring.make_centers(self.k, self.data.d, basis, error)
        self.scratch.clear()

    def _quantise(self, centers: np.ndarray, previous: np.ndarray) -> None:
        described, cycles = describe(centers), centers.size * (4 + len(self.centers16.basis.pairs) / 24)

        def quantise(part: tuple[int, int], scratch: elkan_scoring.Scratch) -> None:
            elkan_scoring.quantise_centers(described, previous, self.scaling, self.centers16, *part, scratch)

        self._map(quantise, self.threads.split(padded(self.k) // WIDTH, cycles), cycles)
