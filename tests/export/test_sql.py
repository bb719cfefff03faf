"""The SQL gives `predict`'s label on every row, in DuckDB, SQLite and PostgreSQL."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import reference
from export import databases

from kentroid import KMeans, KMedoids, Prepare, load

ODD = "a \"b\" 'c'; --/* \\ {0} %s ?"


@pytest.fixture(scope="module", params=["duckdb", "sqlite", "postgresql"])
def run(request):
    if request.param == "postgresql":
        with databases.postgresql() as query:
            yield query
    else:
        yield getattr(databases, f"in_{request.param}")


def labelled(run, model, frame, table="customers", **options):
    result = run(frame.assign(row=range(len(frame))), table, model.to_sql(table, **options)).sort_values(
        "row"
    )
    assert list(result.columns[: frame.shape[1] + 2]) == [*frame.columns, "row", "cluster"]
    return result


def customers(n, seed):
    rng = np.random.default_rng(seed)
    group = rng.integers(4, size=n)
    frame = pd.DataFrame(
        {
            ODD: rng.normal(group, 0.7),
            "visits": rng.poisson(np.exp(rng.normal(group / 2, 1.5))),
            "width": np.exp(rng.normal(group)),
            "bearing": (90 * group + rng.normal(0, 40, n)) % 360,
            "lat": rng.normal(50 + group),
            "lon": (rng.normal(178 + group, 2) + 180) % 360 - 180,
            "member": rng.random(n) < group / 3,
            "answer": rng.choice(["Yes", "no"], n),
            "plan": rng.choice([ODD, "Économie", "ÉCONOMIE", "basic  plan", " Basic Plan", "3"], n),
        }
    )
    for name in (ODD, "width", "bearing", "lat", "plan"):
        frame.loc[rng.random(n) < 0.1, name] = None
    return frame


@pytest.mark.parametrize(
    "options", [{}, {"trim": 0.1}, {"metric": "cosine", "trim": 0.1}, {"metric": "manhattan"}]
)
def test_every_kind_of_column(run, options, tmp_path):
    trained = customers(400, 0)
    prepare = Prepare(
        log=["width"], angle=["bearing"], category=["plan", "answer"], coordinates=("lat", "lon")
    )
    KMeans(6, random_state=0, **options).fit(prepare.fit_transform(trained)).save(
        tmp_path / "m", prepare=prepare
    )
    model, frame = load(tmp_path / "m"), pd.concat([trained, customers(200, 1)], ignore_index=True)
    frame.loc[500:520, "plan"] = "never seen"
    assert {"log", "asinh"} <= {each.curve for each in prepare.preparation_.transforms}
    assert labelled(run, model, frame).cluster.tolist() == model.predict(frame).tolist()


def test_a_row_that_says_nothing_or_has_no_logarithm_is_in_no_cluster(run):
    frame = pd.DataFrame(np.exp(reference.blobs(50, 2, 3)), columns=["a", "b"])
    prepare = Prepare(log=["a"])
    model = KMeans(3, random_state=0).fit(prepare.fit_transform(frame))
    rows = pd.DataFrame({"a": [np.nan, -1.0, np.nan, 0.0], "b": [np.nan, 1.0, 1.0, 1.0]})
    labels = labelled(run, model, rows, prepare=prepare).cluster.tolist()
    assert labels == [-1, -1, *model.predict(prepare.transform(rows[2:]))]


@pytest.mark.parametrize("kind", [KMeans, KMedoids])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_ties_zero_rows_and_columns_without_names(run, kind, metric):
    X = np.random.default_rng(0).integers(3, size=(200, 2))
    model = kind(3, metric=metric, random_state=0).fit(X)
    labels = labelled(run, model, pd.DataFrame(X, columns=["x0", "x1"])).cluster.to_numpy()
    assert not labels[~X.any(axis=1)].any() or metric == "euclidean"
    if metric == "euclidean":
        assert np.array_equal(labels, model.labels_)
    np.testing.assert_allclose(
        model.transform(X)[np.arange(200), labels], model.transform(X).min(axis=1), atol=1e-12
    )


def test_prices_groups_of_centres_and_many_features(run):
    frame = pd.DataFrame(reference.blobs(60, 50, 4, spread=0.05)).add_prefix("c")
    model = KMeans(4, init=frame[:4].to_numpy()).fit(frame)
    plain = model.model_
    for changes in (
        {"prices": np.array([0, 9000, 20, 40.0])},
        {
            "subcluster_centers": frame[:8].to_numpy().copy(),
            "subcluster_labels": np.arange(8, dtype=np.int32) // 2,
        },
    ):
        model.model_ = replace(plain, **changes)
        assert labelled(run, model, frame).cluster.tolist() == model.predict(frame).tolist()


def test_names_and_lasting_numbers_stay_text_and_a_column_cluster_does_no_harm(run):
    frame = pd.DataFrame({"cost": [0.0, 1, 10, 11, 20, 21], "v0": 0.0})
    model = KMeans(3, init=frame[::2].to_numpy()).fit(frame)
    model.model_ = replace(model.model_, cluster_ids=np.array([2, 5, 9]), next_id=10)
    model.cluster_names_ = {2: ODD + "'); DROP TABLE t; --", 9: "名前"}
    result = labelled(run, model, frame, table='my "table"')
    assert result.cluster.tolist() == [2, 2, 5, 5, 9, 9]
    assert result.cluster_name.fillna("").tolist() == np.repeat(model.cluster_names_, 2).tolist()
    again = run(frame.assign(cluster=77), "t", model.to_sql("t"))
    assert sorted(again.cluster_name.fillna("")) == sorted(result.cluster_name.fillna(""))


def test_what_sql_cannot_express_is_refused_by_name():
    with pytest.raises(ValueError, match="precomputed"):
        KMedoids(2, metric="precomputed").fit(1 - np.eye(3)).to_sql("t")
    with pytest.raises(ValueError, match="2,000 features"):
        KMeans(2).fit(np.eye(3, 2000)).to_sql("t")
    with pytest.raises(ValueError, match="needs a name"):
        KMeans(2).fit(np.eye(3)).to_sql("")


def test_equal_rows_that_size_limits_part_get_the_label_of_predict(run):
    for seed in range(5):
        X = np.random.default_rng(seed).normal(size=(23, 3)).repeat(10, axis=0)
        model = KMeans(4, balanced=True, random_state=0).fit(frame := pd.DataFrame(X, columns=list("abc")))
        assert labelled(run, model, frame).cluster.tolist() == model.predict(frame).tolist()
