from dataclasses import replace

import numpy as np
import pytest
from export.c_program import Program, needs
from export.plain_models import blobs, distances_to, model_of, pulse_model, pulses

from kentroid.model.learning import learn_preparation
from kentroid.model.record import OUTLIER_SCORE_LIMIT

pytestmark = needs("gcc")
SQUARE = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def assert_agrees(program, model, rows, tie=1e-4):
    """C's answers are Python's, unless a row is within `tie` spreads of a boundary."""
    found = program.predict(rows)
    features = model.preparation.apply(rows) if model.preparation else rows
    to_all = distances_to(model.centers, features, model.metric)
    nearest, distances = to_all.argmin(axis=1), to_all.min(axis=1)
    labels, scores = model.trim_labels(nearest, distances), model.outlier_scores(nearest, distances)
    slack = tie * (model.spreads.max() + distances / 10)

    clear = np.sort(to_all, axis=1)[:, 1] - distances > slack
    clear &= np.abs(distances - model.trim_threshold) > slack
    assert clear.mean() > 0.99
    assert (np.abs(found.distances - distances) <= slack).all()
    np.testing.assert_array_equal(found.labels[clear], labels[clear])
    np.testing.assert_array_equal(found.nearest[clear], nearest[clear])
    np.testing.assert_allclose(found.scores[clear], scores[clear], atol=10 * tie, rtol=tie)
    clear &= np.abs(scores - OUTLIER_SCORE_LIMIT) > 10 * tie
    outliers = (labels < 0) | (scores > OUTLIER_SCORE_LIMIT) | model.strays[nearest]
    np.testing.assert_array_equal(found.outliers[clear], outliers[clear])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_labels_equal_pythons(tmp_path, metric):
    centers = np.random.default_rng(0).normal(0, 2, (9, 5))
    model = model_of(*blobs(900, centers, 1), metric, trim=0.02)
    program = Program(model, tmp_path)
    assert program.c_type == "float"
    assert_agrees(program, model, blobs(100_000, centers, 1.5, seed=1)[0])


@pytest.mark.parametrize(
    ("offset", "spacing", "dtype", "c_type"),
    [
        pytest.param((5e5, 5e6), 200, np.float32, "float", id="map grid"),
        pytest.param((48.85, -122.35), 4e-3, np.float32, "float", id="latitude and longitude"),
        pytest.param((1.7e9, 0), 200, np.float64, "double", id="epoch seconds"),
        pytest.param((0, 0), 1e25, np.float64, "double", id="squares overflow float"),
        pytest.param((0, 0), 1e-25, np.float64, "double", id="squares underflow float"),
    ],
)
@pytest.mark.parametrize("scale", [None, "standard"])
def test_large_offsets_and_scales(tmp_path, offset, spacing, dtype, c_type, scale):
    raw, groups = blobs(2000, SQUARE * spacing + offset, spacing / 20)
    preparation = scale and learn_preparation(raw.astype(dtype), ["x", "y"], scale=scale)
    model = model_of(raw.astype(dtype), groups, preparation=preparation)
    program = Program(model, tmp_path)
    standardised_into_range = scale and not any(offset)
    assert program.c_type == ("float" if standardised_into_range else c_type)
    everywhere = np.random.default_rng(1).uniform(-0.3, 1.3, (100_000, 2)) * spacing + offset
    assert_agrees(program, model, everywhere.astype(dtype))


def test_a_far_cluster_does_not_blur_those_near_zero(tmp_path):
    near, groups = blobs(400, SQUARE * 0.2, 0.01)
    far, _ = blobs(100, [[5e6, 5e6]], 10)
    model = model_of(np.vstack([near, far]), np.append(groups, np.full(100, 4)))
    found = Program(model, tmp_path).predict(near)
    np.testing.assert_array_equal(found.labels, groups)
    np.testing.assert_allclose(
        found.distances, np.linalg.norm(near - model.centers[groups], axis=1), atol=1e-7
    )


@pytest.mark.parametrize(
    ("metric", "precision", "tie"),
    [
        ("euclidean", "auto", 1e-3),
        ("euclidean", "double", 1e-11),
        ("manhattan", "auto", 1e-3),
        ("cosine", "auto", 1e-3),
    ],
)
def test_preparation(tmp_path, metric, precision, tie):
    model = pulse_model(metric)
    program = Program(model, tmp_path, precision=precision)
    assert program.c_type == ("double" if precision == "double" else "float")
    rows = pulses(100_000, seed=1)[0]
    rows[::7, 2] += 720
    assert_agrees(program, model, rows.astype(program.dtype), tie)


def test_invalid_rows_get_no_cluster(tmp_path):
    rows = [[np.nan] * 3, [np.inf, 1, 0], [9e9, -1e-9, 0], [9e9, -1, 0], [9e9, 1, -np.inf], [3e38, 1, 0]]
    found = Program(pulse_model(), tmp_path).predict(rows)
    assert found.labels.tolist() == [-2] * 6
    assert found.outliers.all()


def test_without_a_preparation_nan_is_invalid_and_ties_go_to_the_lowest_index(tmp_path):
    model = replace(model_of(*blobs(40, SQUARE, 0.1)), centers=SQUARE.astype(float))
    assert Program(model, tmp_path).predict([[np.nan, 0], [0.5, 0.5], [1, 0.5]]).labels.tolist() == [-2, 0, 2]


def test_cosine_takes_rows_of_any_length(tmp_path):
    model = model_of(*blobs(200, [[5, 0], [0, 5]], 0.5), "cosine")
    found = Program(model, tmp_path).predict([[0, 3e38], [0, 1e-40], [0, 0], [np.inf, 0], [np.nan, 0]] * 9)
    assert found.labels.tolist() == [1, 1, 0, -2, -2] * 9
    assert (found.distances[2::5] == 1).all()


def test_clusters_without_spread_do_not_flag_their_own_rows(tmp_path):
    rows = np.array([[0.1], [0.7]])
    found = Program(model_of(rows, np.arange(2)), tmp_path).predict([[0.1], [0.7], [0.2]])
    assert found.labels.tolist() == [0, 1, 0]
    assert found.outliers.tolist() == [False, False, True]


def test_a_wide_model(tmp_path):
    centers = np.random.default_rng(0).normal(0, 1, (3, 1536))
    rows, groups = blobs(60, centers, 1)
    model = model_of(rows, groups)
    assert_agrees(Program(model, tmp_path), model, rows)


def test_a_cluster_of_strays_is_flagged(tmp_path):
    rows, groups = blobs(200, SQUARE, 0.1)
    rows = np.r_[rows, [[50.0, 50.0]]]
    found = Program(model_of(rows, np.r_[groups, 4]), tmp_path).predict(rows[-2:])
    assert found.outliers.tolist() == [0, 1]
