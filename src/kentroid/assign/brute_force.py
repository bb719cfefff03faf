"""Brute force on vectors of rows, for small inputs."""

import numpy as np

from kentroid.assign.base import Assigner
from kentroid.kernels.assign import brute_force
from kentroid.kernels.data.dense import Dense
from kentroid.kernels.simd.tile import padded
from kentroid.kernels.simd.vector import WIDTH
from kentroid.kernels.threads import Threads


class BruteForce(Assigner):
    """See `kernels.assign.brute_force`."""

    def __init__(self, data: Dense, threads: Threads, k: int) -> None:
        super().__init__(data, threads, k)
        self.labels = np.zeros(padded(data.n), np.int32)[: data.n]
        self.arange = np.arange(k, dtype=np.uint32)
        self.panels = np.zeros((padded(data.n) // WIDTH, data.d, WIDTH))
        brute_force.copy_to_panels(data, self.panels)

    def assign(self, centers: np.ndarray) -> int:
        self.scored += self.data.n * self.k
        return brute_force.assign_panels(self.data, self.panels, centers, self.arange, self.labels)
