"""A model's prices decide its borders, wherever it is applied."""

from dataclasses import replace

import numpy as np
import pytest
from export.c_program import Program, needs
from export.plain_models import blobs, model_of
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from kentroid import load
from kentroid.export.model_file import save_model

pytestmark = pytest.mark.parametrize("metric", ["euclidean", "cosine"])


def priced(metric):
    """A model, rows, and their labels and distances by the definition."""
    rng = np.random.default_rng(0)
    centers = rng.normal(0, 2, (9, 3))
    model, X = model_of(*blobs(900, centers, 1), metric), blobs(5000, centers, 1.5, seed=1)[0]
    model = replace(model, prices=rng.random(9) * (6 if metric == "euclidean" else 0.5))
    distances = cdist(X, model.centers, metric)
    labels = ((distances**2 if metric == "euclidean" else 2 * distances) + model.prices).argmin(axis=1)
    assert (labels != distances.argmin(axis=1)).mean() > 0.05
    return model, X, labels, distances[np.arange(len(X)), labels]


def test_a_saved_model_predicts_by_its_prices(tmp_path, metric):
    model, X, labels, distances = priced(metric)
    save_model(model, tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict(X), labels)
    np.testing.assert_array_equal(loaded.predict(csr_array(X)), labels)
    assert -loaded.score(X) == pytest.approx((distances**model.power).sum())
    with pytest.raises(ValueError, match="no size limits"):
        loaded.to_sklearn()
    loaded.cluster_centers_ = loaded.cluster_centers_[::-1]
    np.testing.assert_array_equal(loaded.predict(X), 8 - labels)


@needs("gcc")
def test_c_draws_the_same_borders(tmp_path, metric):
    model, X, labels, distances = priced(metric)
    found = Program(model, tmp_path).predict(X)
    np.testing.assert_array_equal(found.labels, labels)
    np.testing.assert_allclose(found.distances, distances, atol=1e-5)
