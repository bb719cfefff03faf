"""Medoids above the size at which every row is tried."""

import tracemalloc

import numpy as np
import pytest
from medoids import plain_medoids as plain
from reference import blobs

from kentroid import KMedoids


@pytest.mark.parametrize("method", ["swap", "alternate"])
def test_75000_rows_take_little_memory_and_get_exact_labels(method):
    X = blobs(75_000, 4, 6).astype(np.float32)
    estimator = KMedoids(6, method=method, random_state=0).fit(X[:100])  # compiling takes memory too
    tracemalloc.start()
    try:
        estimator.fit(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 30e6
    table = plain.distances(X, X[estimator.medoid_indices_], "euclidean")
    assert np.array_equal(estimator.labels_, table.argmin(axis=1))
    assert estimator.inertia_ == pytest.approx(table.min(axis=1).sum(), rel=1e-9)


@pytest.fixture
def shrink_limits(monkeypatch):
    def shrink():
        for module in ("assignment", "solvers"):
            monkeypatch.setattr(f"kentroid.solvers.medoids.{module}.EXHAUSTIVE_ROWS", 500)
        monkeypatch.setattr("kentroid.solvers.medoids.alternate._PAIRS", 0)

    return shrink


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_a_sample_costs_little_and_keeps_a_small_far_cluster(metric, shrink_limits):
    rng = np.random.default_rng(0)
    X = 12 * np.eye(8)[rng.integers(4, size=5000)] + rng.exponential(size=(5000, 8))
    X[:5] -= 5000
    weights = rng.integers(4, size=5000)
    k = 4 if metric == "cosine" else 5
    exhaustive = KMedoids(k, metric=metric, random_state=0).fit(X, sample_weight=weights)
    shrink_limits()
    sampled, again = (
        KMedoids(k, metric=metric, random_state=0, n_jobs=n).fit(X, sample_weight=weights) for n in (1, 3)
    )
    assert sampled.inertia_ <= 1.001 * exhaustive.inertia_
    assert weights[sampled.medoid_indices_].all()
    assert np.array_equal(sampled.labels_, sampled.predict(X))
    assert np.array_equal(sampled.medoid_indices_, again.medoid_indices_)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_screening_costs_little_and_keeps_a_small_far_cluster(metric, monkeypatch):
    rng = np.random.default_rng(0)
    X = 12 * np.eye(8)[rng.integers(4, size=5000)] + rng.exponential(size=(5000, 8))
    X[:5] -= 5000
    weights = rng.integers(1, 4, size=5000)
    screened, again = (
        KMedoids(5, metric=metric, init="random", random_state=0, n_jobs=n).fit(X, sample_weight=weights)
        for n in (1, 3)
    )
    monkeypatch.setattr("kentroid.solvers.medoids.swap._SAMPLE", len(X))
    unscreened = KMedoids(5, metric=metric, random_state=0).fit(X, sample_weight=weights)
    assert screened.inertia_ <= 1.002 * unscreened.inertia_
    assert np.array_equal(screened.medoid_indices_, again.medoid_indices_)
