import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import RobustScaler, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from kentroid import Prepare
from kentroid.model.learning import learn_preparation

X = np.random.default_rng(0).lognormal(size=(40_000, 3)) * [1, 1e-9, 1e9]


@pytest.mark.parametrize(("scale", "reference"), [("standard", StandardScaler), ("robust", RobustScaler)])
def test_scaling_agrees_with_scikit_learn(scale, reference):
    assert_allclose(Prepare(scale, tame=False).fit_transform(X), reference().fit_transform(X), atol=1e-10)


@pytest.mark.parametrize("size", [1e-300, 1e300])
def test_extreme_magnitudes_are_standardised_alike(size):
    assert_allclose(Prepare().fit_transform(X[:, :1] * size), Prepare().fit_transform(X[:, :1]), atol=1e-10)


def test_columns_without_spread_stay_finite():
    rows = np.column_stack([np.full(9, 0.1), [0] * 8 + [9]])
    assert_array_equal(Prepare().fit_transform(rows)[:, 0], 0)
    assert Prepare("robust").fit_transform(rows)[:, 1].std() == pytest.approx(1)


def test_a_missing_cell_takes_the_median_and_the_input_is_untouched():
    rows = np.array([[1.0], [np.nan], [2], [90]])
    assert Prepare("none").fit_transform(rows)[:, 0].tolist() == [1, 2, 2, 90]
    assert np.isnan(rows[1, 0])
    assert_array_equal(Prepare().fit(X).preparation_.fill, np.median(X, axis=0))


@pytest.mark.parametrize("scale", ["standard", "robust", "none"])
def test_inverse_transform_undoes_every_step(scale):
    rows = np.column_stack([X[:50], np.linspace(-170, 170, 50), np.linspace(5, 355, 50)])
    prepare = Prepare(scale, log=[1], angle=[3, -1], unit={2: 5e8}).fit(rows)
    assert_allclose(prepare.inverse_transform(prepare.transform(rows)), rows, rtol=1e-9)


def test_angles_wrap():
    prepare = Prepare(angle=0, unit={0: 2}).fit([[359], [1], [5], [np.nan]])
    a, b = prepare.transform([[359], [1]])
    assert np.linalg.norm(a - b) == pytest.approx(1, rel=1e-3)
    assert prepare.preparation_.fill[0] == pytest.approx(1)
    center = prepare.transform([[350], [4]]).mean(axis=0, keepdims=True)
    assert prepare.inverse_transform(center)[0, 0] == pytest.approx(357)


def test_a_standardised_angle_weighs_as_much_as_any_column():
    assert Prepare(angle=0).fit_transform(X[:, :1] * 40).var(axis=0).sum() == pytest.approx(1)


def test_the_unit_of_a_log_column_is_relative():
    low, high = Prepare(log=0, unit={0: 0.01}).fit_transform([[1000], [1010]])
    assert high - low == pytest.approx(1, rel=1e-2)


def test_data_frames_go_by_name():
    frame = pd.DataFrame({"aoa": [10.0, 20], "power": [1.0, 100]})
    prepared = Prepare(log="power", angle=["aoa"]).set_output(transform="pandas").fit_transform(frame)
    assert list(prepared) == ["aoa_cos", "aoa_sin", "power"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": "minmax"}, "scale must be one of"),
        ({"log": [1]}, "'x1' holds -1 in row 2"),
        ({"log": ["z"]}, "'z', which is not among"),
        ({"angle": [2]}, "position below 2"),
        ({"log": [0], "angle": [0]}, "both log and angle"),
        ({"unit": {0: 0}}, "must be a positive number"),
        ({"unit": {0: "5"}}, "must be a positive number"),
        ({"unit": [1, 2]}, "unit must map"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Prepare(**options).fit([[1, 5], [2, -1]])


def test_bad_cells_are_refused_with_their_place():
    with pytest.raises(ValueError, match="'b' has no values"):
        learn_preparation(np.array([[1, np.nan]]), "ab")
    with pytest.raises(ValueError, match=r"'a' holds 1.7e\+308 in row 1"):
        learn_preparation(np.full((2, 1), 1.7e308), "a")
    rows = X.copy()
    rows[30_000, 1] = np.inf
    with pytest.raises(ValueError, match="'b' holds inf in row 30001"):
        learn_preparation(X, "abc").apply(rows)


def test_scikit_learn_checks():
    results = check_estimator(Prepare(), on_skip=None, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_threads_do_not_change_the_preparation():
    raw = np.random.default_rng(0).lognormal(size=(60_000, 3))
    one, two = (learn_preparation(raw, "abc", log="b", angle="c", n_jobs=n).apply(raw, n) for n in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_the_moments_of_parts_give_the_scales_of_the_whole():
    raw = np.random.default_rng(0).lognormal(size=(300, 4)) + np.array([1e6, 0, 0, 0])
    raw[::7, 1] = np.nan
    options = {"log": ["b"], "unit": {"c": 2.0}, "angle": ["d"], "tame": False}
    whole, rough = (learn_preparation(rows, "abcd", **options) for rows in (raw, raw[:20]))
    pooled = rough.restandardised(sum(map(rough.moments, np.split(raw, 3))), keep=["c"])
    np.testing.assert_allclose(pooled.offset, whole.offset, rtol=1e-12)
    np.testing.assert_allclose(pooled.scale, [*whole.scale[:3], rough.scale[3]], rtol=1e-9)
