"""Mini-batches whose means forget at first, and then less and less. It trains a codebook in a fixed time.

A mean that forgets moves as far as in a step of Lloyd's algorithm, for the price of a batch. As its memory
grows, the noise of the batches averages out.
"""

import math
from dataclasses import dataclass

import numpy as np

from kentroid.data.dense import DenseData
from kentroid.data.matrix import distance_dtype
from kentroid.init.base import Start
from kentroid.kernels.solvers.batches import absorb, copy_rows
from kentroid.solvers.base import Run
from kentroid.solvers.lloyd import assigned
from kentroid.solvers.refined_lloyd import Lloyd
from kentroid.support import Need, Support

# On slices of sentence embeddings, these are the least that beat 25 iterations on 256 rows for each centre.
STEPS, _ROWS_PER_CENTER = 30, 24
_FORGETTING = 1.5  # step t keeps (t / STEPS) to this power of each mean's weight
_LEAST_BATCH = 4096  # a smaller one takes no less time
_START_SHARE = 6  # the start sees a batch over this; on embeddings, a larger sample gave no better end
_LEAST_PAIRS = 1_000_000  # of a row and a centre: with fewer, a refined fit takes only milliseconds
_GOLDEN = (math.sqrt(5) - 1) / 2


def batch_size(k: int) -> int:
    return max(_ROWS_PER_CENTER * k, _LEAST_BATCH)


def pays(n: int, k: int) -> bool:
    """Whether it is much quicker than a refined fit, which is better at finding separate groups."""
    return n > batch_size(k) and n * k >= _LEAST_PAIRS


@dataclass(frozen=True)
class Annealed(Lloyd[DenseData]):
    support = Support("training on mini-batches", (Need.DENSE, Need.MEANS))

    def training_rows(self, rows: DenseData, k: int, start: Start, rng: np.random.Generator) -> DenseData:
        """Batches ignore weights in their choice of rows, so every row that counts must get its turn."""
        return rows if rows.weights is None else rows.sample(STEPS * batch_size(k) // 2, rng)

    def solve(
        self,
        rows: DenseData,
        k: int,
        start: Start,
        rng: np.random.Generator,
        refining: np.random.Generator | None,
    ) -> Run:
        size, project = batch_size(k), rows.objective.project
        means, masses = start(rows.sample(size // _START_SHARE, rng), k, rng), np.zeros(k)
        batch = DenseData(np.empty((size, rows.d), distance_dtype(rows.X.dtype)), threads=rows.threads)
        weights, batch_weights = np.empty(0) if rows.weights is None else rows.weights, np.empty(size)
        row, stride = int(rng.integers(rows.n)), _even_stride(rows.n)
        assigner = batch.assigner(k, once=True)
        for step in range(STEPS):
            row = copy_rows(rows.view, weights, row, stride, batch.X, batch_weights)
            masses *= (step / STEPS) ** _FORGETTING
            assigner = assigner.for_new_rows()
            absorb(batch.view, batch_weights, batch.nearest(project(means), assigner), means, masses)
        return assigned(rows, Run.at(project(means), STEPS, converged=False))


def _even_stride(n: int) -> int:
    """It meets each of n rows once before any again, and spreads a batch evenly, even over sorted rows."""
    return next(stride for stride in range(int(n * _GOLDEN), -1, -1) if math.gcd(stride, n) == 1)
