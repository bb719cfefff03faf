"""One assignment under size limits, against SciPy's linear programme and its dual."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from kentroid.assign.transport import Transport
from kentroid.data.sources import as_data
from kentroid.kernels.assign.exchanges import PIECES


def least_cost(costs, weights, lows, highs):
    n, k = costs.shape
    loads, rows = sparse.kron(weights[None], sparse.eye(k)), sparse.kron(sparse.eye(n), np.ones((1, k)))
    objective = (costs * weights[:, None]).ravel()
    return linprog(objective, sparse.vstack([loads, -loads]), np.r_[highs, -lows], rows, np.ones(n)).fun


def awkward_rows(rng, n, kind):
    d = rng.integers(1, 4)
    if kind == "apart":
        return rng.normal(size=(n, d)) + 30 * rng.integers(3, size=(n, 1)) ** 2
    return rng.normal(size=(n, d)) if kind == "normal" else rng.integers(kind, size=(n, d)).astype(float)


def transport_of(X, weights, k):
    rows = as_data(X)
    return Transport(rows.assigner(k), rows, weights)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("kind", ["normal", "apart", 1, 3, 8])  # a number is the side of a grid
def test_the_cost_is_that_of_the_linear_programme(kind, is_weighted):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        k = int(rng.integers(2, 20)) if seed else 3
        n = int(rng.integers(k, 100)) if seed else 400  # enough to be priced on fewer rows first
        X = awkward_rows(rng, n, kind)
        weights = rng.lognormal(size=n) * (np.arange(n) % 9 < 8) if is_weighted else np.ones(n)
        sizes = rng.multinomial(n, rng.dirichlet(np.full(k, rng.choice([1, 100])))) * (weights.sum() / n)
        below, above = (rng.integers(rng.choice([1, 3, 50]), size=k) for _ in range(2))
        lows, highs = (sizes - below).clip(0), sizes + above
        transport, centers = transport_of(X, weights, k), X[rng.integers(n, size=k)]
        for _ in range(2):  # the second time from the prices of the first
            transport.solve(centers := centers + rng.integers(-1, 2, size=centers.shape) / 2, lows, highs)
            pieces, count = transport.graph.pieces, transport.graph.used[PIECES]
            rows, clusters, amounts = (
                np.r_[:n, pieces.rows[n:count]],
                pieces.clusters[:count],
                pieces.amounts[:count],
            )
            assert is_weighted or count == n
            np.testing.assert_allclose(np.bincount(rows, amounts), weights, atol=1e-9)
            loads, costs = np.bincount(clusters, amounts, k), cdist(X, centers, "sqeuclidean")
            assert (lows - 1e-9 <= loads).all()
            assert (loads <= highs + 1e-9).all()
            expected = least_cost(costs, weights, lows, highs)
            assert costs[rows, clusters] @ amounts == pytest.approx(expected, rel=1e-7, abs=1e-7)


@pytest.mark.parametrize(("n", "d", "k"), [(20_000, 2, 70), (6_000, 40, 33)])
def test_prices_prove_a_large_assignment_optimal(n, d, k):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) + rng.uniform(0, 60, (7, d))[rng.integers(7, size=n)]
    centers, low, high = X[:k].copy(), n // k - 20, n // k + 20
    transport = transport_of(X, np.ones(n), k)
    transport.solve(centers, np.full(k, low), np.full(k, high))
    sizes, prices = np.bincount(transport.labels), transport.prices
    assert low <= sizes.min() <= sizes.max() <= high
    assert (sizes[prices > 0] == high).all()
    assert (sizes[prices < 0] == low).all()
    values = cdist(X, centers, "sqeuclidean") + prices
    np.testing.assert_allclose(values[np.arange(n), transport.labels], values.min(axis=1), atol=1e-8)
