"""Whole fits under size limits."""

import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sizes.test_assignment import awkward_rows, least_cost

from kentroid import KMeans, load, metrics


def uneven(n=3000, d=2, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) + rng.normal(0, 4, (4, d))[rng.choice(4, n, p=[0.6, 0.25, 0.1, 0.05])]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["normal", "apart", 1, 3])
def test_the_limits_hold_and_the_labels_are_the_optimum(kind):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        k = int(rng.integers(1, 9))
        X = awkward_rows(rng, n := int(rng.integers(2 * k, 90)), kind)
        sizes = 1 + rng.multinomial(n - k, np.ones(k) / k) if seed % 2 else np.array([n // k, -(-n // k)])
        low, high = (sizes, sizes + seed % 3) if seed % 2 else (sizes[0] - seed % 4 // 2, sizes[1] + seed % 3)
        options = {"init": rng.choice(["k-means++", "random"]).item(), "max_iter": int(rng.choice([1, 300]))}
        model = KMeans(k, size_min=low, size_max=high, random_state=seed, **options).fit(X)
        found = np.bincount(model.labels_, minlength=k)
        assert ((low <= found) & (found <= high)).all()
        assert found.tolist() == model.cluster_sizes_.tolist()
        costs = cdist(X, model.cluster_centers_, "sqeuclidean")
        assert model.inertia_ == pytest.approx(costs[np.arange(n), model.labels_].sum(), abs=1e-9)
        expected = least_cost(costs, np.ones(n), np.full(k, low), np.full(k, high))
        assert model.inertia_ == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "cosine"},
        {"algorithm": "approximate"},
        {"max_samples": 101},
        {"refine": False, "n_init": 2},
        {"init": "first"},
    ],
)
@pytest.mark.parametrize("d", [1, 3])
def test_balanced_sizes_differ_by_a_row_at_most(options, d):
    X = uneven(5003, d)
    model = KMeans(7, balanced=True, random_state=0, **options).fit(X)
    assert np.bincount(model.labels_).tolist() == [715] * 5 + [714] * 2
    if d > 1:  # no two rows are alike, so the borders run between rows
        np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_a_mild_cap_keeps_the_approximate_centres():
    X, options = uneven(4000, 8), {"algorithm": "approximate", "random_state": 0}
    free = KMeans(40, **options).fit(X)
    capped = KMeans(40, size_max=(cap := free.cluster_sizes_.max() - 10), **options).fit(X)
    assert capped.cluster_sizes_.max() == cap
    assert sorted(capped.cluster_centers_.tolist()) == sorted(free.cluster_centers_.tolist())


def test_a_memory_map_too_large_for_one_copy(tmp_path, monkeypatch):
    X = uneven().astype(np.float32)
    expected = KMeans(6, size_max=550, random_state=0).fit(X).labels_
    np.save(tmp_path / "rows.npy", X)
    monkeypatch.setattr("kentroid.assign.priced._COPIED_VALUES", 2000)
    model = KMeans(6, size_max=550, random_state=0).fit(np.load(tmp_path / "rows.npy", mmap_mode="r"))
    np.testing.assert_array_equal(model.labels_, expected)


def test_limits_for_each_cluster_stay_with_their_numbers():
    X = np.random.default_rng(0).normal(size=(600, 2)) + np.repeat([[0], [20], [40]], [300, 100, 200], axis=0)
    model = KMeans(3, size_max=[100, 200, 300], random_state=0).fit(X)
    assert model.labels_.tolist() == [2] * 300 + [0] * 100 + [1] * 200


def test_limits_that_do_not_bind_leave_a_plain_model():
    X = uneven()
    free, model = (KMeans(4, random_state=0, **limits).fit(X) for limits in ({}, {"size_max": 2999}))
    assert model.prices_ is None
    assert model.inertia_ == pytest.approx(free.inertia_, rel=1e-3)


def test_a_cap_fills_a_cluster_that_starts_empty():
    model = KMeans(4, size_max=1500, init=[[0, 0], [1, 1], [2, 0], [1e3, 1e3]]).fit(uneven())
    assert 0 < model.cluster_sizes_.min() <= model.cluster_sizes_.max() <= 1500


def test_refinement_escapes_poor_optima():
    X = uneven(1200)
    refined, plain = (
        np.array([KMeans(12, balanced=True, refine=refine, random_state=s).fit(X).inertia_ for s in range(8)])
        for refine in (True, False)
    )
    assert refined.mean() < 0.995 * plain.mean()
    assert refined.max() < plain.max()


@pytest.mark.parametrize("options", [{}, {"max_samples": 50}, {"algorithm": "approximate"}])
def test_limits_on_weight_hold(options):
    for seed in range(10):
        rng, k = np.random.default_rng(seed), 2 + seed
        X = uneven(n := 60 * k, seed=seed)
        weights = rng.lognormal(size=n) * 1e3 if seed % 2 else rng.integers(6, size=n)
        mean = weights.sum() / k
        low, high = [(0, 1.02 * mean), (0.98 * mean, None), (np.floor(mean) - 1, np.ceil(mean) + 1)][
            seed % 2 or seed % 4
        ]
        model = KMeans(k, size_min=low, size_max=high, random_state=seed, **options).fit(
            X, sample_weight=weights
        )
        loads = np.bincount(model.labels_, weights)
        assert low <= loads.min() <= loads.max() <= (high or np.inf)
        assert (model.predict(X) != model.labels_).mean() < 0.1  # those that rounding moved


def test_balanced_weights_make_up_for_heavy_rows():
    rng = np.random.default_rng(0)
    weights = np.r_[rng.uniform(100, 300, 10), rng.random(2990) * 2]
    loads = np.bincount(
        KMeans(10, balanced=True, random_state=0).fit_predict(uneven(), None, weights), weights
    )
    assert np.abs(loads / loads.mean() - 1).max() < 0.01


def test_balanced_weights_are_even_with_few_rows():
    for seed in range(10):
        weights = np.random.default_rng(seed).integers(1, 9, 48)
        labels = KMeans(6, balanced=True, random_state=0).fit_predict(uneven(48, seed=seed), None, weights)
        assert np.ptp(np.bincount(labels, weights)) <= 1


def test_rounding_moves_few_rows_across_borders():
    moved = 0
    for seed in range(10):
        X, weights = uneven(400, seed=seed), np.random.default_rng(seed).lognormal(size=400)
        limits = {"size_min": 0.095 * weights.sum(), "size_max": 0.105 * weights.sum()}
        model = KMeans(10, random_state=0, **limits).fit(X, None, weights)
        moved += np.count_nonzero(model.predict(X) != model.labels_)
    assert moved / (10 * 10) < 2.1  # for each fit and cluster


def test_prices_from_a_far_start_do_not_drown_the_costs():
    X = uneven(90)
    model = KMeans(3, size_max=30, init=np.array([[1, 0], [0, 2], [-3, 0]]) * 1e9).fit(X)
    costs = cdist(X, model.cluster_centers_, "sqeuclidean")
    assert model.inertia_ == pytest.approx(least_cost(costs, np.ones(90), np.zeros(3), np.full(3, 30)))
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_equal_weights_count_as_rows():
    model = KMeans(3, size_max=0.4, random_state=0).fit(uneven(12), sample_weight=np.full(12, 0.1))
    assert model.cluster_sizes_.tolist() == [4, 4, 4]


def test_limits_that_no_rounding_meets_are_reported():
    with pytest.raises(ValueError, match="weighs 13, which is 2 over the maximum of 11"):
        KMeans(2, size_max=11, random_state=0).fit([[0], [1], [2]], sample_weight=[6, 7, 8])


@pytest.mark.parametrize("is_weighted", [False, True])
def test_threads_do_not_change_a_bit(is_weighted):
    X = uneven(70_000, 3)
    weights = np.random.default_rng(0).random(len(X)) if is_weighted else None
    one, three = (
        KMeans(8, balanced=True, random_state=0, n_jobs=jobs).fit(X, None, weights) for jobs in (1, 3)
    )
    for name in ("labels_", "cluster_centers_", "prices_"):
        assert getattr(one, name).tobytes() == getattr(three, name).tobytes()


def test_a_model_comes_back_with_its_limits(tmp_path):
    X = uneven()
    model = KMeans(3, size_min=[1200, 0, 900], size_max=np.inf, random_state=0).fit(X)
    model.save(tmp_path / "model.npz")
    for same in (load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(same.predict(X), model.labels_)
        np.testing.assert_array_equal(same.fit_predict(X), model.labels_)


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({"size_max": 24}, None, "4 clusters hold at most 4 x 24 = 96, but there are 100 rows"),
        ({"size_max": 24.9}, None, "4 x 24 = 96"),
        ({"size_min": 26}, None, "4 clusters need at least 4 x 26 = 104, but there are 100 rows"),
        ({"size_min": [99, 1, 0, 0]}, None, "need at least 102"),
        ({"size_min": 30, "size_max": 26}, None, "at least 30 but at most 26"),
        ({"size_max": [0, 50, 50, 50]}, None, "cluster 0 holds at most 0"),
        ({"size_max": 60}, [70] + [1] * 99, "one row weighs 70, but a cluster holds at most 60"),
        ({"balanced": True}, [101] + [1] * 99, "at most 200 / 4 = 50"),
        ({"size_max": [50, 50]}, None, "size_max has 2 values, but there are 4 clusters"),
        ({"size_max": -1}, None, "'size_max' parameter must be a number of at least 0"),
        ({"size_min": [1, np.nan, 1, 1]}, None, "'size_min' parameter"),
        ({"size_min": "5"}, None, "'size_min' parameter"),
        ({"size_min": np.inf}, None, "need at least"),
        ({"balanced": True, "size_max": 50}, None, "take no other size limits"),
        ({"balanced": True, "trim": 0.1}, None, "balanced needs every row in a cluster.* trim"),
        ({"balanced": True, "trim": "auto"}, None, "balanced needs every row in a cluster.* trim"),
        ({"size_max": 50, "metric": "manhattan"}, None, "A size limit needs .* 'manhattan'"),
        ({"size_max": 50, "n_clusters": "auto"}, None, "A size limit needs a given number of clusters"),
    ],
)
def test_what_cannot_be_done_is_refused(options, weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**{"n_clusters": 4} | options).fit(uneven(100), sample_weight=weights)


def test_sparse_rows_and_stability_are_refused():
    with pytest.raises(ValueError, match="a sparse matrix"):
        KMeans(4, balanced=True).fit(csr_array(uneven(100)))
    with pytest.raises(ValueError, match="size limits"):
        metrics.stability(KMeans(4, balanced=True).fit(uneven(100)), uneven(100))
