"""Narrow dtypes and memory maps give what a float64 copy gives, without one."""

import tracemalloc

import numpy as np
import pytest
import reference

from kentroid import KMeans, MiniBatchKMeans
from kentroid.assign import elkan
from kentroid.data import matrix


def peak_bytes(call):
    call()  # compiling takes memory of its own
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def mapped(X, folder):
    np.save(folder / "rows.npy", X)
    return np.load(folder / "rows.npy", mmap_mode="r")


def assert_same_in_every_method(model, X):
    plain = np.array(X, dtype=np.float64, order="C")
    expected = type(model)(**model.get_params()).fit(plain)
    model.fit(X)
    assert np.array_equal(model.cluster_centers_, expected.cluster_centers_)
    assert np.array_equal(model.labels_, expected.labels_)
    assert np.array_equal(model.predict(X), expected.labels_)
    assert np.array_equal(model.outlier_score(X), expected.outlier_score(plain))
    assert model.score(X) == expected.score(plain) == pytest.approx(-model.inertia_, rel=1e-9)
    np.testing.assert_allclose(model.transform(X), expected.transform(plain), rtol=1e-6)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int8", "int32", "bool", ">f4"])
@pytest.mark.parametrize("d", [3, 43])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_mapped_array_of_any_dtype(dtype, d, metric, tmp_path):
    X = mapped((5 * reference.blobs(1500, d, 5)).clip(0, 127).astype(dtype), tmp_path)
    options = {"metric": metric, "random_state": 0}
    for model in (KMeans(5, **options), KMeans(5, max_samples=200, **options), MiniBatchKMeans(5, **options)):
        assert_same_in_every_method(model, X)


def test_every_float16_is_read_exactly():
    X = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    X = X[np.isfinite(X)].reshape(-1, 1)
    model = KMeans(1).fit(np.zeros((1, 1)))
    assert np.array_equal(model.transform(X), np.abs(X))
    with pytest.raises(ValueError, match="infinity at row 1, column 0"):
        model.predict(np.array([[1], [np.inf]], np.float16))


def test_byte_input_gets_no_float64_copy():
    pixels = np.random.default_rng(0).integers(256, size=(1_000_000, 3), dtype=np.uint8)
    model = KMeans(16, max_iter=5, random_state=0)
    half, whole = (peak_bytes(lambda n=n: model.fit(pixels[:n])) for n in (500_000, 1_000_000))
    assert whole - half < 32 * 500_000  # labels, bounds and a distance; a copy would add 24 bytes a row
    assert peak_bytes(lambda: model.predict(pixels)) < 8 * pixels.size
    assert np.array_equal(model.labels_[:5000], reference.nearest(pixels[:5000], model.cluster_centers_))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    ("dtype", "order", "step"),
    [("uint8", "C", 1), ("float16", "C", 1), ("float32", "F", 1), ("int16", "C", 1), ("float32", "C", 2)],
)
def test_a_mapped_array_is_never_loaded_whole(dtype, order, step, metric, tmp_path, monkeypatch):
    monkeypatch.setattr(matrix, "BLOCK_BYTES", 1 << 18)
    monkeypatch.setattr(elkan, "bounds_budget", lambda _: 1 << 18)  # its floor would hide a small copy
    values = np.random.default_rng(0).integers(256, size=(40_000, 256), dtype=np.uint8)
    X = mapped(values.astype(dtype, order=order), tmp_path)[::step]
    model = KMeans(4, init=values[:4], max_iter=2, metric=metric)
    assert peak_bytes(lambda: model.fit(X).score(X)) < X.size / 2
    assert np.array_equal(model.labels_, model.fit(values[::step]).labels_)


def test_restarts_hold_one_set_of_bounds():
    X = np.random.default_rng(0).random((40_000, 64), dtype=np.float32)
    one, four = (KMeans(64, init="random", n_init=n_init, max_iter=3, random_state=0) for n_init in (1, 4))
    assert peak_bytes(lambda: four.fit(X)) < 1.3 * peak_bytes(lambda: one.fit(X))
