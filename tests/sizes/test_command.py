"""`--size` and `--balanced`."""

import json

import numpy as np
import pandas as pd
import pytest

from kentroid import load
from kentroid.cli.entry import run


@pytest.fixture
def fit(tmp_path, capsys):
    rng = np.random.default_rng(0)
    places = rng.normal(size=(40, 2))[rng.integers(40, size=300)] * 3 + [45, 8]  # so copies lie on borders
    shops = pd.DataFrame(places, columns=["latitude", "longitude"])
    shops.assign(visits=rng.integers(1, 9, 300), kind=rng.choice(list("abc"), 300)).to_csv(
        tmp_path / "shops.csv", index=False
    )

    def fit(*options, folder="out"):
        code = run(
            ["fit", str(tmp_path / "shops.csv"), "-o", str(tmp_path / folder), "--json", *map(str, options)]
        )
        out, errors = capsys.readouterr()
        return errors if code else (pd.read_csv(tmp_path / folder / "labels.csv"), json.loads(out))

    return fit


@pytest.mark.parametrize(
    "options", [["--columns", "latitude,longitude"], ["--categories", "all", "--no-report"]]
)
def test_the_labels_written_keep_the_limits(fit, options):
    labels, record = fit("-k", 6, "--balanced", *options)
    assert labels["cluster"].value_counts().tolist() == record["sizes"] == [50] * 6


def test_a_cap_alone_gives_the_fewest_clusters(fit, tmp_path):
    labels, record = fit("--size", ":74.5", "--no-report")
    assert record["k"] == load(tmp_path / "out/model.npz").n_clusters == 5
    assert labels["cluster"].value_counts().max() <= 74


def test_a_cap_on_weight(fit):
    labels, record = fit("--size", "100:200", "--weight", "visits", "--no-report")
    assert record["k"] == np.ceil(labels["visits"].sum() / 200)
    assert labels.groupby("cluster")["visits"].sum().between(100, 200).all()


def test_limits_for_each_cluster_are_followed_later(fit, tmp_path):
    for options in (["--size", "20:20,200:,80:80"], ["--from", tmp_path / "out"]):
        labels, _ = fit(*options, "--no-report")
        assert np.bincount(labels["cluster"]).tolist() == [20, 200, 80]


@pytest.mark.parametrize("limits", [["--size", ":400"], ["--balanced", "-k", 4]])
def test_followed_limits_keep_their_unit(fit, tmp_path, limits):
    weight, follow = ["--weight", "visits", "--no-report"], ["--from", tmp_path / "out", "--no-report"]
    fit(*limits, *weight)
    assert "give its --weight" in " ".join(fit(*follow).split())
    assert fit(*follow, *weight)[0].groupby("cluster")["visits"].sum().max() <= 400
    fit(*follow, *limits)
    assert "leave out --weight" in " ".join(fit(*follow, *weight).split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--balanced"], "--balanced needs a given number of clusters"),
        (["--size", "10:"], "needs a given number of clusters"),
        (["--size", ":10", "-k", 3], "3 x 10 = 30, but there are 300 rows"),
        (["--size", ":5", "--weight", "visits"], "one row weighs 8, but a cluster holds at most 5"),
        (["--size", ":200", "--medoids"], "medoids"),
        (["--size", ":200", "--trim", 0.1], "--trim"),
        (["--balanced", "-k", 3, "--shape", "any"], "--balanced needs"),
    ],
)
def test_refusals(fit, options, message):
    assert message in " ".join(fit(*options).split())
