"""A model whose clusters are groups of centres, built by hand: its answers, its file and its header."""

from dataclasses import replace

import numpy as np
import pytest
from export.c_program import Program, needs
from export.plain_models import blobs, distances_to, model_of

from kentroid.data.sources import as_data
from kentroid.export.model_file import load_saved, save_model
from kentroid.model.labelling import distance_table, label_rows, outlier_scores

CLUSTERS = np.array([0, 0, 0, 1, 2, 2], np.int32)


def model_and_rows(metric="euclidean"):
    raw, cells = blobs(600, np.random.default_rng(0).normal(0, 6, (6, 3)), 1)
    fine = model_of(raw, cells, metric, trim=0.05)
    model = replace(
        model_of(raw, CLUSTERS[cells], metric),
        inertias=np.bincount(CLUSTERS, fine.inertias),
        trim_threshold=fine.trim_threshold * 1.001,
        subcluster_centers=fine.centers,
        subcluster_labels=CLUSTERS,
    )
    return model, raw


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_row_takes_the_cluster_of_its_nearest_centre(metric):
    model, raw = model_and_rows(metric)
    rows, to_all = as_data(raw, metric=metric), distances_to(model.subcluster_centers, raw, metric)
    nearest, distances = CLUSTERS[to_all.argmin(axis=1)], to_all.min(axis=1)
    assert (label_rows(replace(model, trim_threshold=np.inf), rows) == nearest).all()
    assert (label_rows(model, rows) == np.where(distances > model.trim_threshold, -1, nearest)).all()
    expected = np.minimum.reduceat(to_all, [0, 3, 4], axis=1)
    np.testing.assert_allclose(distance_table(model, rows), expected, atol=1e-12)
    np.testing.assert_allclose(outlier_scores(model, rows), model.outlier_scores(nearest, distances))


def test_the_file_keeps_the_subclusters(tmp_path):
    model, _ = model_and_rows()
    save_model(model, tmp_path / "m.npz")
    loaded = load_saved(tmp_path / "m.npz").model
    assert (loaded.subcluster_centers == model.subcluster_centers).all()
    assert (loaded.subcluster_labels == CLUSTERS).all()


@pytest.mark.parametrize("labels", [None, CLUSTERS[::-1], CLUSTERS + 1, CLUSTERS // 2 * 2, CLUSTERS[1:]])
def test_a_file_with_wrong_subcluster_labels_is_refused(tmp_path, labels):
    save_model(replace(model_and_rows()[0], subcluster_labels=labels), tmp_path / "m.npz")
    with pytest.raises(ValueError, match="subcluster_labels"):
        load_saved(tmp_path / "m.npz")


@needs("gcc")
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_header_gives_pythons_answers(tmp_path, metric):
    model, raw = model_and_rows(metric)
    found, rows = Program(model, tmp_path).predict(raw), as_data(raw, metric=metric)
    assert (found.labels == label_rows(model, rows)).all()
    np.testing.assert_allclose(found.scores, outlier_scores(model, rows), atol=1e-3)
