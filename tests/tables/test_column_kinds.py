"""Categories, long tails, places and vectors in `Prepare` and in a loaded model."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from export.c_program import Program, needs
from numpy.testing import assert_allclose, assert_array_equal

from kentroid import KMeans, Prepare, load
from kentroid.model import preparation as preparation_module
from kentroid.model.learning import learn_preparation
from kentroid.model.transforms import Tamed
from kentroid.model.transforms.place import ground_distances

N = 600


def customers():
    rng = np.random.default_rng(0)
    groups = np.arange(N) % 3
    table = pd.DataFrame(
        {
            "lon": (np.array([178, 182, 190])[groups] + rng.normal(size=N) + 180) % 360 - 180,
            "plan": np.array(["basic", "plus", "gold */"])[np.where(rng.random(N) < 0.9, groups, 0)],
            "spend": np.floor(rng.lognormal(groups, 1.5)),
            "member": rng.random(N) < 0.3,
            "lat": -17 + 3 * groups + rng.normal(size=N),
        }
    )
    for j, name in enumerate(("lon", "plan", "spend")):
        table.loc[j::50, name] = None
    return table


@pytest.fixture
def fitted(tmp_path):
    prepare = Prepare(column_weight={"plan": 2})
    model = KMeans(3, random_state=0).fit(prepare.fit_transform(customers()))
    model.save(tmp_path / "model.npz", prepare=prepare)
    return load(tmp_path / "model.npz"), model.labels_


def test_a_category_weighs_as_much_as_a_number_and_a_rare_level_lies_no_farther_out():
    rows = pd.DataFrame({"colour": ["red", "green", "blue"] * 100 + ["pink"] * 5})
    features = Prepare().fit_transform(rows)
    assert features.var(axis=0).sum() == pytest.approx(1)
    assert_allclose(*(np.linalg.norm(features[0] - features[other]) for other in (1, -1)))


@pytest.mark.parametrize("spell", [int, bool, lambda x: "yes" if x else "no"])
def test_a_rare_flag_is_as_far_as_a_common_one_however_it_is_written(spell):
    features = Prepare().fit_transform(pd.DataFrame({"flag": [spell(i < 6) for i in range(N)]}))
    assert np.linalg.norm(features[0] - features[-1]) == pytest.approx(2)


def test_spellings_of_a_level_are_one_and_an_unknown_level_is_equally_far_from_all():
    rows = pd.DataFrame({"town": ["new york", "new york", " NEW  york", "Rome", "\uff52ome.", "Rome"] * 5})
    prepare = Prepare().fit(rows)
    assert list(prepare.get_feature_names_out()) == ["town_new york", "town_Rome"]
    found = prepare.transform(pd.DataFrame({"town": ["NewYork", "Oslo", None, "N/A"]}))
    assert_array_equal(found > 0, [[1, 0], [0, 0], [0, 0], [0, 0]])
    assert prepare.inverse_transform([[0.2, 0.9], [0, 0]]).tolist() == [["Rome"], [None]]


def test_numbers_are_categories_if_named_and_match_in_any_type():
    prepare = Prepare(category=[0]).fit([[1, 0.5], [2, 0.7], [2, 0.1], [30, 0.2]])
    assert list(prepare.get_feature_names_out()) == ["x0_2.0", "x0_1.0", "x0_30.0", "x1"]
    assert_array_equal(prepare.transform([["30", 0.2]]), prepare.transform([[30, 0.2]]))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("note", [f"word{i}" for i in range(N)]),
        ("who", ["Ada Lovelace", "Alan Turing", "Grace Hopper"] * 200),
        ("contact_on", ["555-0101-22", "555-0102-33"] * 300),
        ("store_id", ["s1", "s2"] * 300),
        ("when", pd.to_datetime(["2024-01-05", "2024-02-05"] * 300)),
    ],
)
def test_text_that_is_no_category_is_left_out_by_name(name, cells):
    with pytest.warns(UserWarning, match=name):
        prepare = Prepare().fit(pd.DataFrame({name: cells, "x": np.arange(N)}))
    assert prepare.preparation_.sources == ("x",)
    assert list(prepare.left_out_) == [name]


def test_a_named_column_with_too_many_levels_is_refused():
    with pytest.raises(ValueError, match=r"'code'.*2,000 different values"):
        Prepare(category="code").fit(pd.DataFrame({"code": np.arange(2000)}))


def test_a_large_table_of_categories_is_sparse_and_the_same(monkeypatch):
    rows = customers().assign(kind=[f"k{i % 40}" for i in range(N)])
    dense = Prepare().fit_transform(rows)
    monkeypatch.setattr(preparation_module, "_LARGEST_DENSE_CELLS", 100)
    assert_array_equal(Prepare().fit_transform(rows).toarray(), dense)


def is_tamed(values, **options):
    return isinstance(Prepare(**options).fit(values[:, None]).preparation_.transforms[0], Tamed)


@pytest.mark.parametrize("bend", [np.floor, lambda x: x - 2, lambda x: 100 - x, lambda x: x + 1e6])
def test_a_long_tail_is_tamed_and_comes_back(bend):
    values = bend(np.random.default_rng(0).lognormal(0, 1.5, 3000))
    prepare = Prepare()
    features = prepare.fit_transform(values[:, None])
    assert KMeans(4, random_state=0).fit(features).cluster_sizes_.min() > 100
    assert_allclose(prepare.inverse_transform(features)[:, 0], values, rtol=1e-9, atol=1e-9)
    assert not any(is_tamed(values, **off) for off in ({"tame": False}, {"scale": "none"}, {"unit": {0: 1}}))


@pytest.mark.parametrize("n", [200, 20_000])
@pytest.mark.parametrize("far", [[30], [100, 200, 400], [300, 320, 5000]])
def test_far_clusters_are_not_tamed(n, far):
    values = np.random.default_rng(0).normal(size=n)
    values[: 3 * n // 25] += np.resize(far, 3 * n // 25)
    assert not is_tamed(values)


@pytest.mark.parametrize("n", [30, 50, 100])
@pytest.mark.parametrize("far", [[12], [20, 60]])
def test_a_far_group_of_four_rows_is_not_tamed(n, far):
    columns = np.random.default_rng(0).normal(size=(20, n))
    columns[:, :4] += np.resize(far, 4)
    assert not any(map(is_tamed, columns))


@pytest.mark.parametrize("scale", ["standard", "robust"])
def test_a_row_of_weight_three_is_three_rows(scale):
    rng = np.random.default_rng(0)
    raw = np.c_[rng.lognormal(0, 1.5, (N, 3)), rng.normal(size=N), rng.normal(0, 40, N) % 360]
    raw[rng.random(raw.shape) < 0.05] = np.nan
    weights, options = rng.integers(5, size=N) * (1 + (raw[:, 3] > 0)), {"log": "a", "angle": "e"}
    weighted = learn_preparation(raw, "abcde", scale=scale, weights=weights * 1.0, **options)
    repeated = learn_preparation(raw.repeat(weights, axis=0), "abcde", scale=scale, **options)
    assert weighted.is_of(Tamed).any()
    assert_allclose(weighted.apply(raw), repeated.apply(raw), atol=1e-9)


@pytest.mark.parametrize("size", [1e-6, 1, 1e300])
def test_survey_weights_make_no_groups_of_single_rows(size):
    rng = np.random.default_rng(0)
    raw, weights = rng.lognormal(0, 1.5, (N, 1)), size * rng.integers(500, 900, N).astype(float)
    assert learn_preparation(raw, "a", weights=weights).is_of(Tamed).all()


@pytest.mark.parametrize("cells", [[[1, 5], [2, 6], [99, 9]], [["a", 5], ["b", 6], ["a", 9]] * 5])
def test_masked_cells_are_gaps(cells):
    cells = np.array(cells, type(cells[0][0]) if cells[0][0] == 1 else object)
    masked, gapped = np.ma.array(cells), cells.astype(object)
    masked[2, 0], gapped[2, 0] = np.ma.masked, np.nan
    assert_array_equal(Prepare().fit_transform(masked), Prepare().fit_transform(gapped))


def test_a_rare_count_lies_no_farther_out_than_a_flag():
    features = Prepare().fit_transform(np.repeat([0, 1, 2], [570, 25, 5])[:, None])
    assert np.ptp(features) < 2


def test_a_few_outliers_are_no_long_tail():
    assert not is_tamed(np.r_[np.random.default_rng(0).normal(size=500), 1e3, 1e6])


def test_log_accepts_zeros():
    prepare = Prepare("none", log=0)
    features = prepare.fit_transform([[0], [1], [100], [1000]])[:, 0]
    assert features[3] - features[2] == pytest.approx(np.log(10), rel=1e-3)
    assert prepare.inverse_transform(features[:1, None]).tolist() == [[0]]


@needs("gcc")
def test_a_new_zero_under_log_is_half_the_smallest_value(tmp_path):
    prepare = Prepare(log=0)
    model = KMeans(2, random_state=0).fit(prepare.fit_transform([[4], [5], [900], [1000]]))
    model.save(tmp_path / "model.npz", prepare=prepare)
    loaded, distances = load(tmp_path / "model.npz"), model.transform(prepare.transform([[2]]))
    assert_array_equal(loaded.transform([[0]]), distances)
    assert_allclose(Program(loaded.model_, tmp_path).predict([[0]]).distances, distances.min(), rtol=1e-4)
    with pytest.raises(ValueError, match="'x0' holds -1 in row 2"):
        loaded.predict([[0], [-1]])


@pytest.mark.parametrize(
    "pair", [[(10, 179.9), (10.2, -179.8)], [(89.9, 0), (89.9, 180)], [(-60, 350), (-61, 5)]]
)
def test_places_are_kilometres_apart_and_come_back(pair):
    places = np.array(pair, float)
    prepare = Prepare(coordinates=(0, 1))
    a, b = features = prepare.fit_transform(places)
    assert np.linalg.norm(a - b) == pytest.approx(ground_distances(places[:1], places[1:])[0], rel=1e-3)
    assert ground_distances(prepare.inverse_transform(features), places).max() < 1e-6


def test_ground_distance_of_a_quarter_meridian():
    assert ground_distances(np.array([[0, 7.0]]), np.array([[90, 0.0]])) == pytest.approx(10_007.6, abs=0.1)


@pytest.mark.parametrize(
    ("names", "options", "width"),
    [
        (["Latitude", "Longitude"], {}, 3),
        (["pickupLng", "pickupLat"], {}, 3),
        (["Lat", "Long_"], {}, 3),
        (["Latitude (°N)", "Longitude (°E)"], {}, 3),
        (["pickup_lat", "dropoff_lon"], {}, 2),
        (["latency", "long"], {}, 2),
        (["lat", "lon"], {"coordinates": False}, 2),
        (["lat", "lon"], {"scale": "none"}, 2),
    ],
)
def test_coordinates_are_found_by_name(names, options, width):
    assert Prepare(**options).fit_transform(pd.DataFrame([[1, 2], [3, 5]], columns=names)).shape[1] == width


def test_a_code_for_a_gap_does_not_turn_a_place_into_plain_numbers():
    rows = customers()
    rows.loc[4, "lat"] = -999
    with pytest.raises(ValueError, match="'lat' holds -999 in row 5"):
        Prepare().fit(rows)


def test_swapped_coordinates_are_refused():
    with pytest.raises(ValueError, match=r"'x0' holds -120 in row 2.*latitude"):
        Prepare(coordinates=(0, 1)).fit([[-74, 40], [-120, 35]])


VECTORS = np.random.default_rng(0).normal(size=(30, 4))


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"v": list(VECTORS), "n": range(30)}),
        pd.DataFrame({"v": map(str, VECTORS.tolist()), "n": range(30)}),
        pl.DataFrame({"v": VECTORS, "n": range(30)}),
        pl.DataFrame({"v": VECTORS.tolist(), "n": range(30)}),
    ],
)
def test_a_column_of_vectors_is_all_that_counts(frame):
    assert_array_equal(Prepare().fit_transform(frame), VECTORS)


def test_a_vector_of_another_length_is_refused():
    with pytest.raises(ValueError, match=r"'v'.*row 31 is not a list of 4"):
        Prepare().fit(pd.DataFrame({"v": [*VECTORS, [1, 2]]}))


def test_a_column_weight_of_two_is_the_column_twice():
    rows = customers()[["plan", "spend"]]
    twice, weighted = (
        Prepare().fit_transform(rows.assign(again=rows.plan)),
        Prepare(column_weight={"plan": 2}),
    )
    assert_allclose(*(np.square(X - X[5]).sum(axis=1) for X in (twice, weighted.fit_transform(rows))))


def test_a_loaded_model_takes_every_kind_of_frame(fitted):
    model, labels = fitted
    rows = customers()
    assert list(model.feature_names_in_) == list(rows)
    assert sorted(model.cluster_centers_[:, 1]) == ["basic", "gold */", "plus"]
    retyped = rows.assign(
        plan=rows.plan.str.upper().astype("category"), member=np.where(rows.member, "Yes", "no")
    )
    for X in (retyped[rows.columns[::-1]], pl.from_pandas(rows), rows.to_numpy()):
        assert_array_equal(model.predict(X), labels)
    dd = pytest.importorskip("dask.dataframe")
    assert_array_equal(model.predict(dd.from_pandas(rows, npartitions=3)).compute(), labels)


@needs("gcc")
@pytest.mark.parametrize("precision", ["auto", "double"])
def test_c_takes_levels_by_number(tmp_path, fitted, precision):
    model, labels = fitted
    rows = customers()
    levels = model.model_.preparation.levels["plan"]
    raw = rows.assign(plan=rows.plan.map({level: j for j, level in enumerate(levels)})).to_numpy(float)
    program = Program(model.model_, tmp_path, precision=precision)
    found = program.predict(raw)
    assert program.c_type == precision.replace("auto", "float")
    assert_array_equal(found.labels, labels)
    assert_allclose(found.distances, model.transform(rows).min(axis=1), atol=1e-3)
    nothing_known, off_the_globe = [np.nan, 7, np.nan, np.nan, 3], [0, 0, 1, 0, 91]
    assert program.predict([nothing_known, off_the_globe]).labels.tolist() == [-2, -2]


@needs("gcc")
def test_c_takes_vectors(tmp_path):
    prepare = Prepare()
    model = KMeans(3, random_state=0).fit(prepare.fit_transform(pd.DataFrame({"v": list(VECTORS)})))
    assert_array_equal(
        Program(model._portable_model(prepare), tmp_path).predict(VECTORS).labels, model.labels_
    )
