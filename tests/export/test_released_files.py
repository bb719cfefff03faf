"""Model files and pickles that release 0.1.0 wrote give the answers that it gave. See released/make.py."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import kentroid
from kentroid.cli.entry import run

FOLDER = Path(__file__).with_name("released")
ANSWERS = dict(np.load(FOLDER / "answers.npz"))
MODELS = {
    **dict.fromkeys(["means", "auto", "cosine", "trim", "command"], "KMeans"),
    **dict.fromkeys(["medoids", "manhattan", "cosine_medoids", "precomputed"], "KMedoids"),
    "minibatch": "MiniBatchKMeans",
}


def opened(name, form="pickle"):
    path = FOLDER / f"{name}.{form}"
    return kentroid.load(path) if form == "npz" else pickle.loads(path.read_bytes())


def assert_answers_as_released(model, name):
    rows = ANSWERS[f"{name}.rows"]
    assert type(model) is getattr(kentroid, MODELS[name])
    assert_array_equal(model.cluster_centers_.round(9), ANSWERS[f"{name}.centers"].round(9))
    assert_array_equal(model.predict(rows), ANSWERS[f"{name}.predict"])
    for method in ("transform", "score", "outlier_score"):
        assert_allclose(getattr(model, method)(rows), ANSWERS[f"{name}.{method}"], rtol=1e-9)


@pytest.mark.parametrize("form", ["npz", "pickle"])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_answers_as_it_did_and_can_be_saved_again(tmp_path, name, form):
    model = opened(name, form)
    assert_answers_as_released(model, name)
    assert clone(model).get_params() == model.get_params()
    assert repr(model).startswith(MODELS[name])
    assert_answers_as_released(pickle.loads(pickle.dumps(model)), name)
    model.save(tmp_path / "again.npz")
    assert_answers_as_released(kentroid.load(tmp_path / "again.npz"), name)


@pytest.mark.parametrize("name", ["means", "minibatch", "medoids"])
def test_a_pickled_estimator_fits_again(name):
    model = opened(name)
    assert len(model.labels_) == 60
    assert model.fit(ANSWERS[f"{name}.rows"]).cluster_sizes_.tolist() == [8, 8, 8]


@pytest.mark.parametrize("form", ["npz", "pickle"])
def test_a_stream_goes_on(form):
    model = opened("minibatch", form).partial_fit(ANSWERS["minibatch.rows"])
    assert model.n_steps_ == 2
    assert_allclose(model.cluster_centers_, ANSWERS["minibatch.next_centers"], rtol=1e-9)


def test_a_pickled_choice_keeps_its_evidence():
    chosen = opened("chosen")
    for choice in (chosen, opened("auto").choice_):
        assert (choice.k, choice.weak, choice.at_edge) == (3, False, False)
        assert (choice.structure, choice.stability) == ("clear", None)
        assert len(choice.scores["k"]) == len(choice.scores["inertia"]) > 3
        assert all(hasattr(choice, field) for field in type(choice).__dataclass_fields__)
    assert chosen.reason in repr(chosen)
    assert chosen.plot().lines
    assert_array_equal(chosen.model.predict(ANSWERS["means.rows"]), ANSWERS["chosen.predict"])


def test_a_pickled_prepare_transforms_as_it_did():
    prepare, raw = opened("prepare"), pd.read_csv(FOLDER / "pulses.csv")
    assert_allclose(prepare.transform(raw), ANSWERS["prepare.transform"], rtol=1e-12)
    assert_allclose(prepare.inverse_transform(prepare.transform(raw.dropna())), raw.dropna())
    assert list(prepare.get_feature_names_out()) == ["frequency", "width", "bearing_cos", "bearing_sin"]
    assert clone(prepare).fit_transform(raw).shape == (24, 4)


def test_the_command_labels_a_file_as_it_did(tmp_path):
    output = tmp_path / "labels.csv"
    assert run(["predict", str(FOLDER / "command.npz"), str(FOLDER / "pulses.csv"), "-o", str(output)]) == 0
    pd.testing.assert_frame_equal(pd.read_csv(output), pd.read_csv(FOLDER / "labels.csv"))
