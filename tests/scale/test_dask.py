"""Dask collections. Tests run on Dask's own threads, or on worker processes if they ask for `client`."""

import gc
import os
import pickle
import signal
import time

import numpy as np
import pandas as pd
import pytest
import reference
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import kentroid
from kentroid import KMeans, KMedoids, MiniBatchKMeans
from kentroid.data.sources import as_data
from kentroid.fit import fit
from kentroid.fitting.options import Options
from kentroid.solvers.base import silent
from kentroid.solvers.refined_lloyd import Lloyd

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

X = reference.blobs(3000, 5, 6, spread=2)
UNEVEN = ((0, 1, 1200, 0, 799, 1000, 0), (2, 3))


def frame_of(values, partitions=4):
    return dd.from_pandas(pd.DataFrame(values, columns=list("abcde")), npartitions=partitions)


def assert_same_fit(lazy, plain):
    assert isinstance(lazy.labels_, da.Array)
    np.testing.assert_array_equal(lazy.labels_.compute(), plain.labels_, strict=True)
    np.testing.assert_allclose(lazy.cluster_centers_, plain.cluster_centers_, rtol=1e-12, atol=1e-12)
    np.testing.assert_allclose(lazy.cluster_inertia_, plain.cluster_inertia_, rtol=1e-9)
    assert np.array_equal(lazy.cluster_sizes_, plain.cluster_sizes_)
    assert lazy.n_iter_ == plain.n_iter_


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("chunks", [UNEVEN, (100, 5)])
def test_every_method_gives_the_in_memory_result(metric, chunks):
    data, weights = X.astype(np.float32), np.r_[np.zeros(1201), np.arange(1799) % 4]
    data[[0, 2000]] = 0
    lazy_data = da.from_array(data, chunks=chunks)
    lazy, plain = (
        KMeans(6, init=X[:6], metric=metric).fit(each, sample_weight=weights) for each in (lazy_data, data)
    )
    assert_same_fit(lazy, plain)
    for method in ("predict", "transform", "outlier_score"):
        answer, expected = getattr(lazy, method)(lazy_data), getattr(plain, method)(data)
        assert (answer.shape, answer.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(answer.compute(), expected, rtol=1e-6)
    assert lazy.score(lazy_data, sample_weight=da.from_array(weights, 700)) == pytest.approx(-plain.inertia_)


def test_large_answers_are_merged_in_a_tree(monkeypatch):
    monkeypatch.setattr("kentroid.data.dask.map_reduce.MERGED_AT_ONCE", 0)
    monkeypatch.setattr("kentroid.data.dask.map_reduce._WORTH_A_TASK", 0)
    start = np.vstack([X[:5], np.full(5, 99)])
    assert_same_fit(*(KMeans(6, init=start).fit(each) for each in (da.from_array(X, (150, 5)), X)))


def test_a_large_offset_and_a_far_start_cost_nothing():
    data, start = X + 1.7e9, np.vstack([X[:4] + 1.7e9, np.zeros((2, 5))])
    assert_same_fit(*(KMeans(6, init=start).fit(each) for each in (da.from_array(data, UNEVEN), data)))


def test_sparse_blocks_stay_sparse():
    data = sparse.csr_matrix(X * (np.abs(X) > 1))
    lazy_data = da.from_array(data, chunks=(1000, 5), asarray=False)
    assert_same_fit(*(KMeans(6, init=X[:6]).fit(each) for each in (lazy_data, data)))
    model = KMeans(6, max_samples=500, random_state=0).fit(lazy_data)
    assert np.array_equal(model.labels_.compute(), model.predict(data))


@pytest.mark.parametrize("init", ["k-means++", "random", "first", "gaussian", "mst", "merge"])
def test_every_start_gives_what_it_gives_in_memory(init):
    options = {"init": init, "n_init": 2, "random_state": 0}
    assert_same_fit(*(KMeans(6, **options).fit(each) for each in (da.from_array(X[:600], 250), X[:600])))


@pytest.mark.parametrize("weighted", [False, True])
def test_the_default_start_keeps_a_small_far_cluster(weighted):
    data = np.vstack([reference.blobs(120_000, 2, 5, spread=20), np.full((3, 2), 1e4)])
    weights = 1.0 + np.arange(len(data)) % 2 if weighted else None
    lazy, plain = (
        KMeans(6, random_state=0).fit(each, sample_weight=weights)
        for each in (da.from_array(data, 5000), data)
    )
    assert lazy.cluster_sizes_[-1] == 3
    assert lazy.inertia_ == pytest.approx(plain.inertia_, rel=1e-3)
    assert np.array_equal(lazy.labels_.compute(), lazy.predict(data))


def test_draws_and_samples_follow_the_weights():
    weights, rng = np.r_[np.zeros(1500), np.ones(1000), np.full(500, 8.0)], np.random.default_rng(0)
    rows = as_data(da.from_array(X, UNEVEN), weights)
    drawn = rows.draw(100, rng)
    assert len(set(drawn)) == 100
    assert drawn.min() >= 1500
    assert np.mean(drawn >= 2500) == pytest.approx(0.8, abs=0.12)
    assert np.array_equal(rows.take(drawn), X[drawn])
    for around in (None, X[:3]):
        sample = rows.sample(500, rng, around)
        assert sample.n == 500
        assert sample.weights.sum() == pytest.approx(weights.sum(), rel=0.1)


def test_k_is_chosen_on_a_sample():
    model = KMeans("auto", random_state=0).fit(
        da.from_array(reference.blobs(50_000, 4, 5, spread=20), 20_000)
    )
    assert model.n_clusters_ == 5
    assert np.array_equal(np.bincount(model.labels_.compute()), model.cluster_sizes_)


def test_few_distinct_rows_stop_at_once():
    with pytest.warns(ConvergenceWarning, match="distinct"):
        model = KMeans(8, random_state=0).fit(da.from_array(np.tile(X[:5], (100, 1)), 130))
    assert model.cluster_sizes_.tolist() == [100] * 5 + [0] * 3
    assert model.inertia_ == 0


def never(block):
    raise AssertionError("computed")


@pytest.mark.parametrize(
    "model", [KMeans(3, trim=0.1), KMeans("auto", trim=0.1), KMedoids(3), MiniBatchKMeans(3)]
)
def test_what_dask_cannot_serve_is_refused_before_any_work(model):
    with pytest.raises(ValueError, match=r"Dask|on this machine"):
        model.fit(da.from_array(X, 1000).map_blocks(never, meta=X[:0]))


def test_predict_computes_nothing_and_ignores_a_later_fit():
    lazy_data, model = da.from_array(X, 1000), KMeans(3, random_state=0).fit(X)
    assert model.predict(lazy_data.map_blocks(never, meta=X[:0])).shape == (3000,)
    expected, labels = model.labels_, model.predict(lazy_data)
    model.set_params(n_clusters=5).fit(X)
    assert np.array_equal(labels.compute(), expected)


def test_a_loaded_preparation_takes_raw_columns_by_name(tmp_path):
    frame = frame_of(X)
    prepare = kentroid.Prepare().fit(frame.compute())
    model = KMeans(4, random_state=0).fit(prepare.transform(frame.compute()))
    model.save(tmp_path / "model.npz", prepare=prepare)
    labels = kentroid.load(tmp_path / "model.npz").predict(frame[list("edcba")].assign(name="text"))
    assert np.array_equal(labels.compute(), model.labels_)


def test_bad_input_is_named():
    bad = X.copy()
    bad[2100, 3] = np.nan
    model, frame = KMeans(3).fit(X), frame_of(X)
    for call, message in (
        (lambda: KMeans(3).fit(da.from_array(bad, UNEVEN)), "NaN at row 2100, column 3"),
        (lambda: KMeans(3).fit(frame_of(bad).astype("Float64")), "NaN at row 2100, column 3"),
        (lambda: model.predict(da.from_array(bad, 1000)).compute(), "partition 2: .* row 100, column 3"),
        (lambda: model.predict(da.from_array(X[:, :4])), "4 features"),
        (lambda: KMeans(3).fit(frame.assign(name="text")), "'name' has the dtype"),
        (lambda: KMeans(3).fit(frame[frame.a > 1e9]), "0 rows"),
        (lambda: KMeans(3).fit(frame.a), "2D"),
        (lambda: KMeans(3).fit(frame, sample_weight=np.ones(7)), "one weight for each row"),
        (lambda: KMeans(3).fit(frame, sample_weight=frame.a * 0), "non-zero"),
        (lambda: KMeans(3).fit(frame, sample_weight=frame.a), "not negative"),
        (lambda: KMeans(3, metric="cosine").fit(frame * 0), "all zeros"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


def test_a_filtered_frame_with_empty_partitions_on_workers(client):
    data = X[np.argsort(X[:, 0])]
    frame, kept = frame_of(data, 6), data[data[:, 0] > np.median(data[:, 0])]
    frame = frame[frame.a > np.median(data[:, 0])]
    lazy = KMeans(6, init=kept[:6]).fit(frame, sample_weight=frame.b**2)
    assert_same_fit(lazy, KMeans(6, init=kept[:6]).fit(kept, sample_weight=kept[:, 1] ** 2))
    assert list(lazy.feature_names_in_) == list("abcde")
    pickled = pickle.dumps(lazy)
    assert len(pickled) < X.nbytes / 10
    assert np.array_equal(pickle.loads(pickled).predict(frame).compute(), lazy.labels_.compute())


def test_the_default_fit_on_workers_equals_that_on_threads(client):
    data = da.from_array(reference.blobs(70_000, 4, 9), 4000)
    on_workers = KMeans(9, random_state=0).fit(data)
    with dask.config.set(scheduler="threads"):
        assert np.array_equal(
            on_workers.cluster_centers_, KMeans(9, random_state=0).fit(data).cluster_centers_
        )


def test_blocks_are_released_after_the_fit(client):
    def blocks():
        return {
            key: workers
            for key, workers in client.who_has().items()
            if workers and key[0].startswith("block")
        }

    places = []
    options = Options(6, Lloyd(8, 0, lambda *_: places.append(blocks())), X[:6])
    gc.disable()  # the workers' memory must not wait for a collection here
    try:
        fitted = fit(as_data(da.from_array(X, (750, 5))), options)
        for _ in range(300):
            if not (left := blocks().keys() & places[-1].keys()):
                break
            time.sleep(0.01)
    finally:
        gc.enable()
    assert len(places[-1]) >= 4
    assert not left
    assert len(fitted.labels.compute()) == len(X)


def test_a_worker_killed_midway_changes_no_bit(client):
    data = da.random.default_rng(0).random((40_000, 6), chunks=(10_000, 6))
    start, killed = data[:30].compute(), []
    start[-1] = 50  # an empty cluster, so that a transfer is among the steps to replay

    def kill(stage, done, most):
        if done in (3, 40):  # before and after a fresh count
            held = client.has_what()
            address = max(held, key=lambda worker: len(held[worker]))
            killed.append(client.run(os.getpid, workers=[address])[address])
            os.kill(killed[-1], signal.SIGKILL)

    calm, shaken = (
        fit(as_data(data), Options(30, Lloyd(44, 0, progress), start)) for progress in (silent, kill)
    )
    assert len(set(killed)) == 2
    assert np.array_equal(shaken.model.centers, calm.model.centers)
    assert shaken.model.inertia == calm.model.inertia
    in_memory = KMeans(30, init=start, tol=0, max_iter=44).fit(data.compute())
    assert np.array_equal(shaken.labels.compute(), in_memory.labels_)
