from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from export import databases

from kentroid import KMeans


@pytest.fixture
def fitted(kentroid):
    kentroid.fit("shops.csv -k 3")
    return kentroid


def test_predict_repeats_the_labels_of_the_fit(fitted):
    fitted("predict out/model.npz shops.csv -o again.csv")
    assert Path("again.csv").read_bytes() == Path("out/labels.csv").read_bytes()


def test_predict_matches_columns_by_name_and_prints_csv(fitted):
    Path("new.csv").write_text("staff,note,sales\n10,x,890\n30,y,510\n")
    lines = [line.split(",") for line in fitted("predict out new.csv").out.splitlines()]
    assert [line[:4] for line in lines[1:]] == [["10", "x", "890", "2"], ["30", "y", "510", "1"]]


def test_predict_takes_a_model_from_python_by_position(kentroid):
    X = np.random.default_rng(0).normal(size=(50, 3))
    model = KMeans(4, random_state=0).fit(X)
    model.save("model.npz")
    np.save("points.npy", X)
    kentroid("predict model.npz points.npy -o labels.npy")
    np.testing.assert_array_equal(np.load("labels.npy"), model.labels_)
    assert "3 columns by position" in kentroid.refusal("predict model.npz wine.csv")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("predict out wine.csv", "sales"),
        ("predict shops.csv shops.csv", "as a kentroid model"),
        ("predict out shops.csv -o new.xlsx", ".parquet"),
        ("predict out shops.csv -o shops.csv", "an input"),
        ("predict out shops.csv -o wine.csv", "did not write it"),
        ("export out -o out/model.npz", "an input"),
        ("export out -o m.h --prefix 1st", "prefix"),
        ("export out -o m.sql --prefix m", "for a C header"),
        ("export out -o m.h --table t", "for SQL"),
        ("export out -o m.JSON", "ends in .h"),
        ("export absent.npz -o m.h", "absent.npz: No such file"),
    ],
)
def test_refusals(fitted, line, cause):
    assert cause in fitted.refusal(line)


def test_export_names_the_header_after_its_file_and_can_run_again(fitted):
    fitted("export out -o shops.h")
    assert "in double" in fitted("export out/model.npz -o shops.h --precision double").out
    assert "shops_predict(" in Path("shops.h").read_text()


def test_sql_gives_the_labels_and_an_edited_query_is_kept(fitted):
    fitted("export out -o shops.sql")
    fitted("export out -o shops.sql")
    shops, query = pd.read_csv("shops.csv"), Path("shops.sql").read_text()
    labelled = databases.in_duckdb(shops.assign(row=shops.index), "shops", query).sort_values("row")
    assert labelled.cluster.tolist() == pd.read_csv("out/labels.csv").cluster.tolist()
    Path("shops.sql").write_text(f"CREATE VIEW segments AS {query}")
    assert "has been changed" in fitted.refusal("export out -o shops.sql")
