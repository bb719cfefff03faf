import tracemalloc

import numpy as np
import pytest
import reference
from refinement.shapes import around, grid, missed
from sklearn.datasets import load_iris, load_wine

from kentroid import KMeans
from kentroid.data.sources import as_data
from kentroid.fit import fit
from kentroid.fitting.options import Options
from kentroid.metrics.accuracy import matched_accuracy
from kentroid.solvers.merges import cheapest_merges
from kentroid.solvers.refine import breathing, refinement
from kentroid.solvers.refine.relocation import relocate_centers
from kentroid.solvers.refined_lloyd import Lloyd

# Relocation alone, then with breathing; both again on a sample; breathing alone.
ROUTES = [(2_000, 3, 12), (3_000, 20, 70), (40_000, 2, 9), (15_000, 600, 40), (9_000, 900, 70)]


def test_every_blob_of_a_grid_is_found_on_every_seed():
    X = around(grid(7), 40)
    for seed in range(20):
        assert missed(KMeans(49, random_state=seed).fit(X).cluster_centers_, grid(7)) == 0


def test_wine_reaches_its_best_known_optima_on_every_seed():
    X, classes = load_wine(return_X_y=True)
    standardised = (X - X.mean(axis=0)) / X.std(axis=0)
    for seed in range(20):
        model = KMeans(3, random_state=seed).fit(standardised)
        assert model.inertia_ == pytest.approx(1277.93, abs=0.005)
        assert matched_accuracy(classes, model.labels_) == pytest.approx(172 / 178)
        assert KMeans(3, random_state=seed).fit(X).inertia_ == pytest.approx(2370689.69, abs=0.005)


@pytest.mark.parametrize(("k", "optimum"), [(2, 152.348), (4, 57.2285), (6, 39.0400), (8, 29.9889)])
def test_iris_reaches_its_proven_optima(k, optimum):  # du Merle et al. 2000
    assert KMeans(k, random_state=0).fit(load_iris().data).inertia_ == pytest.approx(optimum, rel=1e-5)


@pytest.mark.parametrize(("d", "k"), [(10, 30), (50, 40), (40, 150)])
def test_unequal_clusters_among_many_features_are_all_found(d, k):
    rng = np.random.default_rng(d)
    truth = rng.normal(size=(k, d)) * 14 / np.sqrt(d)
    X = around(truth, (20 * 10 ** rng.random(k)).astype(int))
    assert missed(KMeans(k, refine=False, random_state=0).fit(X).cluster_centers_, truth) > 0
    assert missed(KMeans(k, random_state=0).fit(X).cluster_centers_, truth) == 0


@pytest.mark.parametrize(("start", "searched"), [(range(10), False), ([0, 0, *range(2, 10)], True)])
def test_clusters_that_stand_apart_are_not_searched(monkeypatch, start, searched):
    truth, calls = 4 * np.random.default_rng(0).normal(size=(10, 100)), []
    monkeypatch.setattr(refinement, "breathe", lambda *args: calls.append(1) or breathing.breathe(*args))
    init = truth[list(start)] + 0.01 * np.eye(10, 100)
    model = KMeans(10, init=init, refine=True, random_state=0).fit(around(truth, 500))
    assert missed(model.cluster_centers_, truth) == 0
    assert bool(calls) == searched


def test_a_sample_keeps_a_small_far_cluster():
    truth = np.vstack([grid(2), [[900, 900]]])
    X = around(truth, [40_000] * 4 + [3])
    model = KMeans(5, init=X[:5], refine=True, random_state=0).fit(X)
    assert missed(model.cluster_centers_, truth) == 0


@pytest.mark.parametrize(("offset", "scale"), [(5e8, 1), (0, 1e-100), (0, 1e100)])
def test_offset_and_scale_do_not_hide_a_blob(offset, scale):
    X = around(grid(5), 30) * scale + offset
    model = KMeans(25, init=X[:25], refine=True, random_state=0).fit(X)
    assert missed((model.cluster_centers_ - offset) / scale, grid(5)) == 0


def test_one_very_far_row_does_not_hide_a_blob():
    X = np.vstack([around(grid(5), 30), [[1e30, 1e30]]])
    model = KMeans(26, init=X[-26:], refine=True, random_state=0).fit(X)
    assert missed(model.cluster_centers_, grid(5)) == 0


def test_weights_decide_where_centres_go():
    truth = grid(4)
    X = np.vstack([around(truth, 30), np.random.default_rng(0).uniform(-100, 100, (500, 2))])
    weights = np.concatenate([np.full(480, 1e6), np.ones(250), np.zeros(250)])
    model = KMeans(16, init=X[-16:], refine=True, random_state=0).fit(X, sample_weight=weights)
    assert missed(model.cluster_centers_, truth) == 0


def test_cosine_finds_every_direction():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(20, 8))
    truth /= np.linalg.norm(truth, axis=1, keepdims=True)
    X = around(30 * truth, 40) * rng.uniform(0.1, 10, (800, 1))
    model = KMeans(20, init=X[:20], refine=True, metric="cosine", random_state=0).fit(X)
    assert missed(model.cluster_centers_, truth) == 0


@pytest.mark.parametrize("seed", range(60))
def test_it_is_never_worse_and_ends_with_lloyd(seed):
    rng = np.random.default_rng(seed)
    n, d = int(rng.integers(3, 400)), int(rng.choice([1, 2, 5, 17]))
    k = int(rng.integers(1, min(n, 40) + 1))
    X = reference.blobs(n, d, 5, seed) * 10.0 ** rng.integers(-3, 4, d)
    X = X.round() if seed % 3 == 0 else X
    weights = np.r_[1, rng.integers(3, size=n - 1) * 10.0 ** rng.integers(-9, 9, n - 1)] if seed % 2 else None
    rows = as_data(X, weights)
    plain, refined = (
        fit(rows, Options(k, Lloyd(tol=0), refine=refine, seed=seed)) for refine in (False, True)
    )
    assert refined.model.inertia <= plain.model.inertia * (1 + 1e-12)
    assert np.count_nonzero(refined.model.sizes) == np.count_nonzero(plain.model.sizes)
    assert np.array_equal(refined.labels, reference.nearest(X, refined.model.centers))
    if refined.model.sizes.all():
        again = reference.lloyd(X, refined.model.centers, weights)[2]
        assert refined.model.inertia == pytest.approx(again, rel=1e-7, abs=1e-12)


@pytest.mark.parametrize(("n", "d", "k"), ROUTES)
def test_each_route_improves_and_threads_change_no_bit(n, d, k):
    X = reference.blobs(n, d, k).astype(np.float32)
    plain = KMeans(k, init=X[:k]).fit(X)
    one, three = (KMeans(k, init=X[:k], refine=True, random_state=0, n_jobs=jobs).fit(X) for jobs in (1, 3))
    assert one.inertia_ < plain.inertia_
    assert np.array_equal(one.labels_, one.predict(X))
    assert np.array_equal(one.cluster_centers_, three.cluster_centers_)
    assert one.inertia_ == three.inertia_


def test_only_the_default_start_is_refined_unasked():
    X = around(grid(5), 20)
    for init in ("random", "first", X[:25]):
        auto, off = (KMeans(25, init=init, refine=r, random_state=0).fit(X) for r in ("auto", False))
        assert auto.inertia_ == off.inertia_ > KMeans(25, random_state=0).fit(X).inertia_


def test_the_default_fit_of_a_small_wide_table_needs_no_restarts():
    rng = np.random.default_rng(0)
    X = np.exp(
        0.6 * rng.normal(size=(2000, 2)) @ rng.normal(size=(2, 14)) / 2 + 0.4 * rng.normal(size=(2000, 14))
    )
    X[:, :2] = rng.random((2000, 2)) < [0.4, 0.1]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    inertias = np.array(
        [[KMeans(k, random_state=seed).fit(X).inertia_ for seed in range(20)] for k in (4, 5, 6)]
    )
    best = [[KMeans(k, n_init=20, random_state=20).fit(X).inertia_] for k in (4, 5, 6)]
    assert (inertias < np.multiply(best, 1 + 1e-4)).sum() >= 57


def test_effort_scales_the_search():
    X = np.random.default_rng(0).random((1500, 2))
    none, little, much = (
        fit(as_data(X), Options(60, Lloyd(effort=effort), X[:60], refine=True, seed=0)).model.inertia
        for effort in (0, 0.05, 4)
    )
    assert KMeans(60, init=X[:60]).fit(X).inertia_ == none > little > much


def test_progress_rises_and_can_stop_the_search():
    rows, seen = as_data(reference.blobs(3_000, 20, 70)), []
    fit(rows, Options(70, Lloyd(progress=lambda *call: seen.append(call)), seed=0))
    done = [done for stage, done, _ in seen if stage == "refining"]
    assert len(set(done)) > 2
    assert done == sorted(done)
    assert done[-1] <= 100


def test_relocation_leaves_no_row_that_gains_by_moving():
    X = np.random.default_rng(0).normal(size=(300, 5))
    centers, _ = relocate_centers(as_data(X), X[:8], np.inf, 1, np.random.default_rng(0), lambda _: None)
    squared = reference.squared_distances(X, centers)
    own = squared.argmin(axis=1)[:, None] == np.arange(8)
    sizes = own.sum(axis=0)
    leave = (squared * sizes / (sizes - 1))[own]
    join = np.where(own, np.inf, squared * sizes / (sizes + 1)).min(axis=1)
    assert (leave - join).max() < 1e-3 * squared[own].sum() / 8


@pytest.mark.parametrize("k", [2, 17, 70])
def test_the_cheapest_merges_are_wards(k):
    rng = np.random.default_rng(k)
    means, weights = rng.normal(size=(k, 7)) + 1e6, rng.uniform(1, 100, k)
    added = reference.squared_distances(means, means) / np.add.outer(1 / weights, 1 / weights)
    np.fill_diagonal(added, np.inf)
    partners, costs = cheapest_merges(means, weights)
    assert np.array_equal(partners, added.argmin(axis=1))
    assert costs / costs.max() == pytest.approx(added.min(axis=1) / added.min(axis=1).max(), rel=1e-4)


def test_breathing_holds_one_set_of_bounds_at_a_time():
    X = reference.blobs(20_000, 256, 400).astype(np.float32)

    def peak(refine):
        tracemalloc.start()
        KMeans(400, init=X[:400], refine=refine, random_state=0).fit(X)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak(True)  # compiles
    assert peak(True)[0] < 1.8 * peak(False)[0]
