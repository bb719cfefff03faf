"""One bound for each centre and block of rows (after Elkan 2003), for many columns and centres."""

from typing import Any

import numpy as np

from kentroid.assign.base import RESCALE_NORM, BoundedAssigner
from kentroid.assign.elkan_blocks import sorted_by_label, unsorted, with_bounds
from kentroid.assign.hamerly import Hamerly
from kentroid.assign.sketching import useful_basis
from kentroid.kernels.assign import elkan, elkan_scoring, quantisation
from kentroid.kernels.assign.integer_products import FAST_BYTES
from kentroid.kernels.data.dense import Dense, describe
from kentroid.kernels.data.scaling import scaling_around
from kentroid.kernels.simd.tile import padded
from kentroid.kernels.simd.vector import WIDTH
from kentroid.kernels.threads import Threads

_BASE_BUDGET, _MAX_BUDGET = 40 << 20, 512 << 20  # bytes: small inputs keep everything, large ones are capped
_GIVE_UP = 2.5  # a pass that costs this many full int16 passes would be faster in float32
_BYTE_CENTERS, _BYTE_FEATURES = 128, 48  # below these, bytes save less than their near-ties cost
_SAVED_FEATURES = 128  # bytes save a cycle for each this many features of a distance
_CACHE_MISS = 200  # cycles


def bounds_budget(data: Dense) -> int:
    """The bytes that bounds and quantised rows may take together: about half as many as the data."""
    return min((data.n * data.d << data.dtype) // 2 + _BASE_BUDGET, _MAX_BUDGET)


def bytes_may_pay(d: int, k: int) -> bool:
    return FAST_BYTES and k >= _BYTE_CENTERS and d >= _BYTE_FEATURES


class BlockElkan(BoundedAssigner):
    """See `kernels.assign.elkan`. The first pass takes the rows in order, and the second sorts them."""

    state: elkan.Blocks
    table: elkan_scoring.QuantisedCenters
    successor: Hamerly | None = None

    def __init__(self, data: Dense, threads: Threads, k: int) -> None:
        super().__init__(data, threads, k)
        self.dense_cycles = data.n * (k * (data.d + 16) / 32 + data.d + 30)
        self.bytes_pay = bytes_may_pay(data.d, k)

    def _make_scratch(self) -> elkan_scoring.Scratch:
        return elkan_scoring.make_scratch(self.k, self.data.d, self.table)

    def assign(self, centers: np.ndarray) -> int:
        if self.successor:
            self.labels = self.successor.labels
            return self.successor.assign(centers)
        if self.previous is not None:
            if not len(self.state.gaps):
                rows = sorted_by_label(self.state, self.data.n, self.k)
                self._choose_format(centers, rows)  # again, since means sketch better than single rows do
                self._make_room()
            elif self.table.form.is_bytes and not self.bytes_pay:
                self._set_format(self.table.basis)
                self._make_room()
            self._quantise(centers, self.previous)
        if self.previous is None or self.table.full.norms.min() > RESCALE_NORM:
            self.scaling, self.state = scaling_around(centers), unsorted(self.data.n)
            self.cycles = self.dense_cycles
            self._choose_format(centers, self.state.rows)
            self._quantise(centers, centers)
        self.previous, state = centers, self.state

        def assign_part(part: Any, scratch: elkan_scoring.Scratch) -> tuple[int, int, int]:
            return elkan.assign_blocks(
                self.data, self.scaling, centers, self.table, state, self.labels, *part, scratch
            )

        count = -(-len(state.rows) // (WIDTH * state.block_panels))
        parts = self.threads.split(count, max(self.cycles, self.dense_cycles / 8))
        results = self._map(assign_part, parts, self.cycles)
        exact = sum(result[2] for result in results)
        flags, scored = self._collect(
            [(flag, rough + elkan.EXACT_COST * fine) for flag, rough, fine in results]
        )
        if flags & elkan.TOO_COARSE:
            self.bytes_pay, self.previous = False, None
            return self.assign(centers)
        if self.table.form.is_bytes:  # in cycles: what the near-ties cost, and what the rest saved
            d, rough = self.data.d, scored - elkan.EXACT_COST * exact
            self.bytes_pay = exact * (d + _CACHE_MISS) < rough * d / _SAVED_FEATURES
        self.cycles = scored * (self.data.d + 40) / 20 + state.gaps.size + 4 * self.data.n
        is_slow = len(state.gaps) and scored > self.data.n * (_GIVE_UP * self.k + elkan.EXACT_COST)
        if is_slow and not self.table.form.is_bytes:
            # Int16 is too coarse for tight clusters that lie far apart.
            self.successor = Hamerly(self.data, self.threads, self.k)
            del self.state
        return flags

    def _choose_format(self, centers: np.ndarray, rows: np.ndarray) -> None:
        self._set_format(useful_basis(self.data, rows, centers, self.scaling))

    def _set_format(self, basis: quantisation.Quantised) -> None:
        in_bytes = self.bytes_pay and not len(basis.words)
        form = (quantisation.byte_format if in_bytes else quantisation.short_format)(self.data.d)
        self.table = elkan_scoring.make_centers(self.k, self.data.d, basis, form)
        self.scratch.clear()

    def _make_room(self) -> None:
        d, table = self.data.d, self.table
        shapes = (
            quantisation.panel_shape(d, table.form.is_bytes),
            quantisation.panel_shape(len(table.basis.words), FAST_BYTES),
        )
        self.state = with_bounds(self.state, self.k, shapes, bounds_budget(self.data))

    def _quantise(self, centers: np.ndarray, previous: np.ndarray) -> None:
        described, cycles = describe(centers), centers.size * (4 + len(self.table.basis.words) / 24)

        def quantise(part: tuple[int, int], scratch: elkan_scoring.Scratch) -> None:
            elkan_scoring.quantise_centers(described, previous, self.scaling, self.table, *part, scratch)

        self._map(quantise, self.threads.split(padded(self.k) // WIDTH, cycles), cycles)
