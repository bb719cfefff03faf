"""On one column the default fit is the optimum, which a plain dynamic programme finds too."""

import os
import signal
import threading
import time
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import reference
from scipy import sparse

from kentroid import KMeans, k_means, k_means_batch

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n) ** 3,
    "tied": lambda rng, n: rng.integers(n // 4, size=n) * 1.0,
    "grid": lambda rng, n: rng.permutation(n) * 1.0,
    "groups": lambda rng, n: rng.normal(size=n) + 30 * rng.integers(5, size=n),
}


def least_inertias(values, weights):
    """For k = 1, 2, ... up to the distinct values that count, by trying every start of the last cluster."""
    values, index = np.unique(values[weights > 0], return_inverse=True)
    weights, n = np.bincount(index, weights[weights > 0]), len(values)
    costs = np.full((n + 1, n + 1), np.inf)
    for i in range(n):
        offsets = values[i:] - values[i]
        mass, moment, squares = (np.cumsum(weights[i:] * offsets**power) for power in range(3))
        costs[i, i + 1 :] = squares - moment**2 / mass
    totals = [costs[0]]
    while len(totals) < n:
        totals.append((totals[-1][:, None] + costs).min(axis=0))
    return [line[n] for line in totals]


def exact_optimum(values, weights, k):
    """The same in fractions, for inputs on which float sums cancel."""
    pairs = sorted(zip(map(Fraction, values), map(Fraction, weights), strict=True))
    sums = np.cumsum([(0, 0, 0)] + [(w, w * x, w * x * x) for x, w in pairs], axis=0)

    def cost(i, j):
        mass, moment, squares = sums[j] - sums[i]
        return squares - moment**2 / mass

    totals = {0: 0}
    for done in range(k):
        ends = range(done + 1, len(sums))
        totals = {j: min(total + cost(i, j) for i, total in totals.items() if i < j) for j in ends}
    return float(totals[len(pairs)])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_k_reaches_the_optimum(shape, weighted):
    rng = np.random.default_rng(1)
    for n in (9, 40, 260):
        values = SHAPES[shape](rng, n)
        weights = rng.random(n) * (rng.random(n) > 0.2) if weighted else np.ones(n)
        for k, least in enumerate(least_inertias(values, weights), 1):
            centers, labels, inertia = k_means(
                values[:, None], k, sample_weight=weights if weighted else None
            )
            assert inertia == pytest.approx(least, rel=1e-9, abs=1e-20)
            assert len(set(labels[weights > 0])) == k
            if k < 20:
                assert np.array_equal(labels, reference.nearest(values[:, None], centers))


@pytest.mark.parametrize(
    ("offsets", "scale", "spread"),
    [
        ([1e9], 1, 0),
        ([-1e9, 0, 1e9], 1, 0),
        ([0] * 29 + [1e140], 1, 0),
        ([0], 1e-140, 0),
        ([0], 1e140, 0),
        ([0], 1, 9),
    ],
)
def test_offsets_outliers_and_uneven_weights_cost_no_precision(offsets, scale, spread):
    rng = np.random.default_rng(2)
    values = rng.normal(size=30) * scale + np.resize(offsets, 30)
    weights = 10 ** rng.uniform(-spread, spread, 30)
    for k in (2, 5, 11, 24):
        inertia = k_means(values[:, None], k, sample_weight=weights)[2]
        assert inertia == pytest.approx(exact_optimum(values, weights, k), rel=1e-9, abs=0)


def test_the_estimator_keeps_its_promises():
    X = np.random.default_rng(3).lognormal(size=(3000, 1)).astype(np.float32)
    model = KMeans(9, random_state=0).fit(X)
    assert np.array_equal(model.labels_, model.predict(X))
    assert (np.diff(model.cluster_sizes_) <= 0).all()
    assert (model.n_iter_, model.converged_) == (1, True)
    same = [
        KMeans(9, random_state=1, n_init=3),
        KMeans(9, init="first", refine=True),
        KMeans(9, max_samples=3000),
    ]
    for other in same:
        assert np.array_equal(other.fit(X).cluster_centers_, model.cluster_centers_)
    assert KMeans(9).fit(sparse.csr_array(X)).inertia_ == pytest.approx(model.inertia_)


def test_dask_gives_the_same_optimum():
    arrays = pytest.importorskip("dask.array")
    X, weights = np.random.default_rng(3).lognormal(size=(2, 500, 1))
    lazy = KMeans(9).fit(arrays.from_array(X, chunks=200), sample_weight=weights[:, 0])
    assert lazy.inertia_ == pytest.approx(least_inertias(X[:, 0], weights[:, 0])[8], rel=1e-9)


def test_a_chosen_k_is_fitted_exactly():
    X = reference.blobs(400, 1, 4, spread=12.0)
    model = KMeans("auto", random_state=0).fit(X)
    assert model.inertia_ == pytest.approx(least_inertias(X[:, 0], np.ones(400))[model.n_clusters_ - 1])


def test_a_given_start_or_no_refinement_is_still_lloyd():
    X = np.array([0.0, 1, 2, 3, 100, 101, 200, 201])[:, None]
    stuck = reference.lloyd(X, X[:3])[2]
    assert KMeans(3).fit(X).inertia_ == 6 < stuck
    for options in ({"init": X[:3]}, {"init": "first"}, {"init": lambda X, k, random_state: X[:k]}):
        assert KMeans(3, **options).fit(X).inertia_ == pytest.approx(stuck)
    assert KMeans(3, trim=0.25).fit(X).labels_.min() == -1


def test_too_few_distinct_values_leave_clusters_empty():
    with pytest.warns(Warning, match="distinct"):
        model = KMeans(4).fit([[5.0], [5.0], [7.0], [9.0]], sample_weight=[1, 1, 1, 0])
    assert model.cluster_sizes_.tolist() == [2, 1, 0, 0]
    assert model.inertia_ == 0


def test_memory_does_not_grow_with_k():
    X, peaks = np.random.default_rng(4).random((1, 50_000, 1)), []
    k_means_batch(X, 2)
    for k in (2, 5000):
        tracemalloc.start()
        k_means_batch(X, k)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_ends_a_long_search(monkeypatch):
    from kentroid.kernels.solvers import one_column

    kernel, ended = one_column.optimal_centers, threading.Event()

    def interrupted(values, weights, line, coarse, cuts, centers):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        deadline = time.monotonic() + 60
        while not line.stop[0] and time.monotonic() < deadline:
            time.sleep(0.01)
        centers[:] = np.nan
        kernel(values, weights, line, coarse, cuts, centers)
        if np.isnan(centers).all():
            ended.set()

    monkeypatch.setattr(one_column, "optimal_centers", interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            k_means(np.random.default_rng(5).random((600_000, 1)), 1000)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert ended.wait(60)
