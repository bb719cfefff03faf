import numpy as np
import pytest
from scipy.spatial.distance import cdist

from kentroid.data.sources import as_data
from kentroid.kernels.distances.pairwise import METRICS, Pairwise


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-12)])
@pytest.mark.parametrize(("n", "d"), [(1, 2), (7, 3), (150, 19)])
def test_blocks_and_sums_agree_with_scipy(metric, dtype, tolerance, n, d):
    rng = np.random.default_rng(n)
    X = 1e20 * (rng.normal(size=(n, d)) + (0 if metric == "cosine" else 1e6))
    expected = cdist(X, X, {"manhattan": "cityblock", "precomputed": "chebyshev"}.get(metric, metric))
    rows = as_data(expected if metric == "precomputed" else X, metric=metric)
    pairwise = Pairwise(rows.view, metric, dtype)
    left, right = rng.permutation(n), rng.permutation(n)[: 1 + n // 2]
    expected = expected[np.ix_(left, right)]
    points, panels = pairwise.points(left), pairwise.panels(right)

    block = pairwise.block(points, panels)[:, : len(right)].astype(float) * pairwise.unit
    np.testing.assert_allclose(block, expected, rtol=tolerance, atol=1e-15)

    weights, cut = rng.random(n), n // 3
    sums = pairwise.sums(points, weights, np.array([0, cut, n]), panels)[:, : len(right)]
    halves = [weights[:cut] @ expected[:cut], weights[cut:] @ expected[cut:]]
    np.testing.assert_allclose(sums, halves, rtol=tolerance, atol=1e-15)
