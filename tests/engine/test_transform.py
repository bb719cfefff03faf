"""`transform` at the edges of its blocks of rows, features and centres."""

import numpy as np
import pytest

from kentroid.kernels.data.dense import describe
from kentroid.kernels.distances.transform import Transform


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, np.uint8])
@pytest.mark.parametrize("d", [1, 63, 64, 65, 127, 128, 129, 256, 257, 1536])
def test_block_edges_change_no_distance(d, dtype):
    rng = np.random.default_rng(d)
    for n, k in [(1, 1), (5, 7), (47, 16), (48, 17), (49, 33), (103, 65)]:
        X = rng.integers(100, 110, (n, d)).astype(dtype)  # whole numbers, so that ties are exact
        centers = rng.integers(100, 110, (k, d)).astype(np.float64)
        centers[k // 2] = centers[-1] = X[-1]
        expected = np.sqrt(((X[:, None] - centers) ** 2).sum(axis=2))
        table = np.full((n + 1, k), -1, np.float32 if dtype == np.float32 else np.float64)
        assert Transform(centers)(describe(X), table[:n])
        np.testing.assert_allclose(table[:n], expected, rtol=1e-6 if dtype == np.float32 else 1e-10)
        np.testing.assert_array_equal(table[:n].argmin(axis=1), expected.argmin(axis=1))
        assert (table[n] == -1).all()
