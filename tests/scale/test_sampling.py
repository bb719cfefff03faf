import numpy as np
import pytest
import reference

from kentroid import KMeans
from kentroid.data.sources import as_data


def test_sampled_objective_is_over_all_rows_and_falls_with_k():
    X = np.random.default_rng(0).random((20_000, 16))
    inertias = []
    for k in (2, 8, 32):
        model = KMeans(k, max_samples=64 * k, random_state=0).fit(X)
        squared = reference.squared_distances(X, model.cluster_centers_)
        assert np.array_equal(model.labels_, squared.argmin(axis=1))
        assert model.inertia_ == pytest.approx(squared.min(axis=1).sum(), rel=1e-9)
        assert np.array_equal(model.cluster_sizes_, np.bincount(model.labels_))
        assert np.all(np.diff(model.cluster_sizes_) <= 0)
        inertias.append(model.inertia_)
    assert inertias == sorted(inertias, reverse=True)


def test_training_sees_only_the_sample():
    X = reference.blobs(5000, 3, 4)
    centers = KMeans(6, max_samples=6, random_state=0).fit(X).cluster_centers_
    assert reference.squared_distances(X, centers).min(axis=0).max() == 0


def test_a_limit_above_the_row_count_changes_nothing():
    X = reference.blobs(500, 3, 4)
    limited, plain = (KMeans(4, max_samples=limit, random_state=0).fit(X) for limit in (500, None))
    assert np.array_equal(limited.cluster_centers_, plain.cluster_centers_)


def test_rows_that_the_sample_missed_fill_its_empty_clusters():
    X = np.zeros((10_000, 2))
    X[[17, 4000, 9000], 0] = 1, 2, 3
    model = KMeans(4, max_samples=20, random_state=0).fit(X)
    assert model.cluster_sizes_.tolist() == [9997, 1, 1, 1]
    assert np.array_equal(model.labels_, model.predict(X))


def test_a_sample_smaller_than_k_is_refused():
    with pytest.raises(ValueError, match="max_samples=3 should be >= n_clusters=4"):
        KMeans(4, max_samples=3).fit(reference.blobs(100, 2, 4))


@pytest.mark.parametrize("around", [None, np.array([[0.0], [1.0]])])
def test_samples_are_full_and_unbiased_however_skewed_the_weights(around):
    rng = np.random.default_rng(0)
    X, weights = rng.random((2000, 1)), rng.random(2000) ** 4
    weights[:500], weights[500] = 0, 1e4
    rows = as_data(X, weights)
    samples = [rows.sample(100, rng, around) for _ in range(200)]
    assert {sample.n for sample in samples} == {100}
    assert not any(np.isin(sample.X, X[:500]).any() for sample in samples)
    moments = [sample.weights @ sample.X[:, 0] - 1e4 * X[500, 0] for sample in samples]
    assert np.mean(moments) == pytest.approx(weights[501:] @ X[501:, 0], rel=0.03)


def test_draws_follow_the_weights():
    rows, rng = as_data(np.eye(4), [0, 1, 2, 7]), np.random.default_rng(0)
    draws = np.array([rows.draw(4, rng) for _ in range(2000)])
    assert draws.shape == (2000, 3)
    assert np.bincount(draws[:, 0]) / 2000 == pytest.approx([0, 0.1, 0.2, 0.7], abs=0.03)
