"""A saved model reads new cells as its training data was written, in the command and in Python."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from kentroid import KMeans, Prepare, load


@pytest.fixture
def model(kentroid):
    rows = [f"{w} kg;{w}%;{w}.{w}0,50" for w in (10, 11, 12, 13, 50, 51, 52)]
    Path("old.csv").write_text("\n".join(["mass;share;sales", *rows]))
    kentroid.fit("old.csv -k 2")
    return load("out/model.npz")


def test_predict_converts_or_names_a_cell(kentroid, model):
    Path("new.csv").write_text("mass;share;sales\n11000 g;11;11.110\n51000 g;51;51.510\n")
    assert "'11' in row 1 has no % sign" in kentroid.refusal("predict out new.csv")
    kentroid("predict out new.csv --read-as share=percent -o labels.csv")
    rows = pd.read_csv("labels.csv", sep=None, engine="python", dtype=str)
    assert rows["cluster"].tolist() == ["0", "1"]
    assert all(float(distance.replace(",", ".")) < 0.1 for distance in rows["distance"])


def test_text_in_a_data_frame_is_read_as_the_command_reads_it(model):
    expected = model.transform([[0.5, 0.2, 20100], [np.nan, 0.5, 50.125]])
    text = {"mass": ["500 g", None], "share": ["20%", "0.5"], "sales": ["20.100", "50,1250"]}
    mixed = [["500 g", "20%", "20.100"], [None, 0.5, 50.125]]
    for data in (pd.DataFrame(text), pl.DataFrame(text), pd.DataFrame(mixed, columns=list(text)), mixed):
        np.testing.assert_allclose(model.transform(data), expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["5 m", 0.2, 1e4], "'5 m' in row 1.*cannot be converted"), ([12, 20, 1e4], "'share'.*no % sign")],
)
def test_a_doubtful_cell_in_a_data_frame_is_named(model, cells, message):
    with pytest.raises(ValueError, match=message):
        model.predict(pd.DataFrame([cells], columns=model.feature_names_in_))


def test_a_model_from_python_takes_no_unit_on_trust(kentroid):
    frame, prepare = pd.DataFrame({"mass": [10.0, 11, 50, 51]}), Prepare()
    KMeans(2, random_state=0).fit(prepare.fit_transform(frame)).save("model.npz", prepare=prepare)
    Path("new.csv").write_text("mass\n500 g\n700 g\n")
    assert "'500 g' in row 1 has a unit" in kentroid.refusal("predict model.npz new.csv")


def test_a_row_below_a_blank_line_is_no_cluster(kentroid):
    before = kentroid.fit("shops.csv -k 3")
    centers = Path("out/centers.csv").read_bytes()
    Path("shops.csv").write_text(Path("shops.csv").read_text() + "\n,Plan,9000,400\n")
    assert kentroid.fit("shops.csv -k 3")["inertia"] == before["inertia"]
    assert Path("out/centers.csv").read_bytes() == centers
