"""One bound for each row (Hamerly 2010), for few columns or few centres."""

from typing import Any

import numpy as np

from kentroid.assign.base import RESCALE_NORM, BoundedAssigner
from kentroid.kernels.assign import hamerly, hamerly_centers
from kentroid.kernels.data.dense import Dense, describe
from kentroid.kernels.data.scaling import rounding_margin, scaling_around
from kentroid.kernels.simd.tile import padded
from kentroid.kernels.simd.vector import WIDTH
from kentroid.kernels.threads import Threads

_MAX_PANELS = (1 << 18) // WIDTH  # for one task: sorting by label pays in long ones, but they take memory


class Hamerly(BoundedAssigner):
    """See `kernels.assign.hamerly`."""

    def __init__(self, data: Dense, threads: Threads, k: int) -> None:
        super().__init__(data, threads, k)
        labels, self.gaps = np.empty(padded(data.n), np.int32), np.empty(padded(data.n), np.float32)
        labels[data.n :], self.gaps[data.n :] = 0, 0
        self.labels = labels[: data.n]
        self.packed = hamerly_centers.make_centers(k, data.d, rounding_margin(data.d))
        self.cycles = data.n * (k * (data.d + 4) / 16 + data.d + 12)
        cuts = threads.split(len(labels) // WIDTH, self.cycles / 4, _MAX_PANELS, k < hamerly.MANY_CENTERS)
        self.parts = [
            (data.block(a * WIDTH, min(b * WIDTH, data.n)), labels[a * WIDTH :], self.gaps[a * WIDTH :])
            for a, b in cuts
        ]

    def _make_scratch(self) -> hamerly.Scratch:
        return hamerly.make_scratch(self.parts[0][0].n + 2 * WIDTH, self.k, self.data.d)

    def for_new_rows(self) -> "Hamerly":
        self.previous = None
        return self

    def assign(self, centers: np.ndarray) -> int:
        first_pass = self.previous is None
        if first_pass:
            self.scaling, self.previous = scaling_around(centers), centers
        norm = hamerly_centers.scale_centers(describe(centers), self.previous, self.scaling, self.packed)
        if norm > RESCALE_NORM and not first_pass:
            self.previous = None
            return self.assign(centers)
        self.previous = centers

        def assign_part(part: Any, scratch: hamerly.Scratch) -> tuple[int, int]:
            return hamerly.assign_rows(
                part[0], self.scaling, centers, self.packed, *part[1:], first_pass, scratch
            )

        flags, scored = self._collect(self._map(assign_part, self.parts, self.cycles))
        n, d = self.data.n, self.data.d
        self.cycles = 2 * n + scored * ((d + 4) / 16 + (d + 20) / min(self.k, 32))
        return flags
