import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from export.c_program import Program, needs
from export.plain_models import blobs, distances_to, pulse_model, pulses
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import kentroid
from kentroid.export.model_file import save_model

X = blobs(300, [[1, 1], [9, 1], [1, 9]], 1)[0]
NAMES = ["frequency", "width", "bearing"]


def fitted_attributes(estimator):
    apart = ("model_", "labels_", "choice_")
    return {name: value for name, value in vars(estimator).items() if name not in apart}


@pytest.mark.parametrize("frame", [False, True])
@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("KMeans", {"n_init": 2, "tol": 0.0}),
        ("KMeans", {"init": X[:3]}),
        ("KMeans", {"metric": "cosine", "trim": 0.1}),
        ("KMeans", {"n_clusters": "auto"}),
        ("MiniBatchKMeans", {"batch_size": 64}),
        ("KMedoids", {"metric": "manhattan", "method": "alternate"}),
        ("KMedoids", {"metric": "cosine", "init": np.array([3, 4, 5])}),
        ("KMedoids", {"metric": "precomputed"}),
    ],
)
def test_load_gives_back_the_estimator(tmp_path, kind, parameters, frame):
    data = distances_to(X, X, "euclidean") if parameters.get("metric") == "precomputed" else X
    data = pd.DataFrame(data).add_prefix("x") if frame else data
    original = getattr(kentroid, kind)(**{"n_clusters": 3, "random_state": 0} | parameters).fit(data)
    original.save(tmp_path / "model.npz")
    loaded = kentroid.load(tmp_path / "model.npz")
    assert type(loaded) is type(original)
    np.testing.assert_equal(fitted_attributes(loaded), fitted_attributes(original))
    for method in ("predict", "transform", "score", "outlier_score"):
        np.testing.assert_array_equal(getattr(loaded, method)(data), getattr(original, method)(data))
    np.testing.assert_array_equal(clone(loaded).fit(data).labels_, original.labels_)


def test_partial_fit_goes_on_after_load_as_if_it_had_not_stopped(tmp_path):
    original = kentroid.MiniBatchKMeans(12, reassignment_ratio=0.5, random_state=0).partial_fit(X[:50])
    original.save(tmp_path / "model.npz")
    loaded = kentroid.load(tmp_path / "model.npz")
    for batch in np.split(X, 10):
        original.partial_fit(batch)
        loaded.partial_fit(batch)
    np.testing.assert_equal(fitted_attributes(loaded), fitted_attributes(original))


def test_a_subclass_with_a_function_for_a_start_loads_as_kmeans(tmp_path):
    class Mine(kentroid.KMeans):
        pass

    original = Mine(3, init=lambda X, k, random_state: X[:k]).fit(X)
    original.save(tmp_path / "model.npz")
    loaded = kentroid.load(tmp_path / "model.npz")
    assert type(loaded) is kentroid.KMeans
    np.testing.assert_array_equal(loaded.predict(X), original.labels_)


@pytest.mark.parametrize("method", ["save", "to_c"])
def test_what_cannot_be_written_is_refused(tmp_path, method):
    with pytest.raises(NotFittedError):
        getattr(kentroid.KMeans(), method)(tmp_path / "out")
    model = kentroid.KMeans(3).fit(X)
    with pytest.raises(ValueError, match=r"must be a fitted kentroid\.Prepare"):
        getattr(model, method)(tmp_path / "out", prepare="standard")
    model.cluster_centers_ = model.cluster_centers_[:2]
    with pytest.raises(ValueError, match="now holds 2 centres"):
        getattr(model, method)(tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def prepared(tmp_path):
    """A model as the command writes it."""
    save_model(pulse_model(), tmp_path / "model.npz", parameters={"from_a_later_release": 1})
    return kentroid.load(tmp_path / "model.npz")


def test_a_prepared_model_takes_raw_columns_by_name_or_position(prepared):
    model, raw = pulse_model(), pulses(200, seed=1)[0]
    distances = distances_to(model.centers, model.preparation.apply(raw), "euclidean")
    expected = model.trim_labels(distances.argmin(axis=1), distances.min(axis=1))
    shuffled = {"note": ["text"] * 200, " bearing": raw[:, 2], "frequency": raw[:, 0], "width": raw[:, 1]}
    nullable, with_nulls = (
        pd.DataFrame(raw, columns=NAMES, dtype="Float64"),
        pl.DataFrame(shuffled).fill_nan(None),
    )
    for data in (raw, raw.tolist(), pd.DataFrame(raw), pd.DataFrame(shuffled), nullable, with_nulls):
        np.testing.assert_array_equal(prepared.predict(data), expected)
        np.testing.assert_allclose(prepared.transform(data), distances, rtol=1e-9)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(prepared)).predict(raw), expected)


def test_a_prepared_models_centres_are_in_raw_units(prepared):
    assert (prepared.n_clusters, prepared.n_features_in_, list(prepared.feature_names_in_)) == (3, 3, NAMES)
    np.testing.assert_allclose(prepared.cluster_centers_[:, 0], [9.40e9, 9.41e9, 9.42e9], rtol=1e-4)
    centers = prepared.cluster_centers_
    assert prepared.predict(centers).tolist() == [0, 1, 2]
    prepared.cluster_centers_ = centers[::-1]
    assert prepared.predict(centers).tolist() == [2, 1, 0]


def test_a_row_with_no_values_gets_no_cluster(prepared):
    rows = np.array([[np.nan] * 3, prepared.cluster_centers_[1]])
    assert prepared.predict(rows).tolist() == [-1, 1]
    assert np.isnan(prepared.outlier_score(rows)).tolist() == [True, False]
    assert np.isnan(prepared.transform(rows)[0]).all()
    assert prepared.score(rows) == prepared.score(rows[1:])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame([[1, 1]], columns=NAMES[:2]), "named 'bearing', but X has none"),
        (pd.DataFrame([[1, 1, 1, 1]], columns=[*NAMES, "width"]), "named 'width', but X has 2"),
        (pd.DataFrame([[1, "wide", 1]], columns=NAMES), "Column 'width' is not all numbers"),
        ([[1, 1]], "Expected rows of 3 columns"),
        ([[1, -1, 1]], "Column 'width' holds -1 in row 1"),
    ],
)
def test_wrong_columns_are_named(prepared, data, message):
    with pytest.raises(ValueError, match=message):
        prepared.predict(data)


def test_fitting_again_drops_the_preparation(prepared):
    np.testing.assert_array_equal(prepared.fit(X).labels_, prepared.predict(X))


@needs("gcc")
@pytest.mark.parametrize(
    "estimator",
    [
        kentroid.KMeans(3, trim=0.05, random_state=0),
        kentroid.KMeans(3, metric="cosine", trim=0.05, random_state=0),
        kentroid.KMedoids(3, metric="cosine", random_state=0),
        kentroid.KMedoids(3, metric="manhattan", random_state=0),
    ],
)
def test_a_prepare_travels_with_the_model(tmp_path, estimator):
    raw = pulses(300)[0].astype(np.float32)
    prepare = kentroid.Prepare(log=[1], angle=[2])
    estimator.fit(prepare.fit_transform(raw)).save(tmp_path / "model.npz", prepare=prepare)
    loaded = kentroid.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict(raw), estimator.labels_)
    np.testing.assert_array_equal(Program(loaded.model_, tmp_path).predict(raw).labels, estimator.labels_)
    estimator.to_c(tmp_path / "direct.h", prepare=prepare, prefix="m")
    assert (tmp_path / "direct.h").read_text() == (tmp_path / "m.h").read_text()
    with pytest.raises(ValueError, match="has one already"):
        loaded.save(tmp_path / "twice.npz", prepare=prepare)
    with pytest.raises(ValueError, match="gives 2 features, but the model was fitted on 4"):
        estimator.save(tmp_path / "wrong.npz", prepare=kentroid.Prepare().fit(X))


@needs("gcc")
def test_to_c_writes_the_fitted_model(tmp_path):
    estimator = kentroid.KMeans(3, random_state=0).fit(pd.DataFrame(X, columns=["east", "north"]))
    assert estimator.to_c(tmp_path / "mine.h", prefix="m", precision="double") == "double"
    program = Program(estimator.model_, tmp_path, precision="double", feature_names=["east", "north"])
    assert (tmp_path / "mine.h").read_text() == (tmp_path / "m.h").read_text()
    np.testing.assert_array_equal(program.predict(X).labels, estimator.labels_)


def test_a_row_with_no_values_does_not_train_a_loaded_stream(tmp_path):
    rows = np.random.default_rng(0).normal(size=(50, 2))
    prepare = kentroid.Prepare().fit(rows)
    model = kentroid.MiniBatchKMeans(3, random_state=0).fit(prepare.transform(rows))
    model.save(tmp_path / "model.npz", prepare=prepare)
    loaded = kentroid.load(tmp_path / "model.npz").partial_fit([[np.nan, np.nan], rows[0]])
    assert loaded.labels_[0] == -1
    assert loaded.cluster_sizes_.sum() == 51
