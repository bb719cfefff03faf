"""What the command gives with no k: natural groups, or else segments, and far rows as outliers."""

from collections import Counter

import numpy as np
import pytest
from selection.groups import around, centers


def write(X):
    np.savetxt("t.csv", X, "%.6g", ",", header=",".join(f"x{j}" for j in range(X.shape[1])), comments="")
    return "t.csv"


def customers(n, d, seed=0):
    """One skewed cloud, with two factors behind its columns."""
    rng = np.random.default_rng(seed)
    return np.exp(rng.normal(size=(n, 2)) @ rng.random((2, d)) / 2 + rng.normal(size=(n, d)) / 3)


@pytest.mark.parametrize(("n", "d"), [(31, 4), (50, 4), (800, 2), (1000, 4), (3000, 9)])
def test_one_cloud_gets_segments_that_are_not_called_groups(kentroid, n, d):
    record = kentroid.fit(write(customers(n, d)))
    assert 2 <= record["k"] == len(record["stability"]) <= 10
    assert min(record["sizes"]) >= max(4, n / 100)
    assert record["structure"] == "none"
    assert (min(record["stability"]) >= 0.8) == ("stay the same" in record["choice"]["reason"])
    assert "useful divisions, not natural groups" in record["choice"]["reason"]


def test_five_groups_that_touch_are_five_on_every_seed(kentroid):
    spots = 3.7 * np.array([[0, 0], [-0.8, -0.8], [-0.8, 0.8], [0.8, -0.8], [0.8, 0.8]])
    file = write(around(spots, [80, 22, 23, 36, 39]))
    assert {kentroid.fit(f"{file} --seed {seed}")["k"] for seed in range(10)} == {5}


def test_a_range_gets_one_answer_that_its_plot_shows(kentroid):
    record = kentroid.json(f"fit {write(customers(1000, 8))} -k 4:6 -o out")
    scores = record["choice"]["scores"]
    measured = {k: value for k, value in zip(scores["k"], scores["stability"], strict=True) if value}
    stable = [k for k, value in measured.items() if value >= 0.8]
    assert record["k"] == max(stable, default=max(measured, key=measured.get))
    assert measured[record["k"]] == min(record["stability"])
    assert not record["choice"]["at_edge"]
    with open("out/report.html", encoding="utf-8") as file:
        page = file.read()
    assert "stability against k" in page
    assert "sharpness against k" not in page
    assert "another range" not in page


@pytest.mark.parametrize("options", ["", "--medoids", "-k 2:12"])
@pytest.mark.parametrize("cell", [999_999, 1e20, 9.97e36])
def test_a_huge_cell_is_an_outlier_and_not_a_cluster(kentroid, read_rows, cell, options):
    X = around(12 * np.indices((2, 2, 2)).reshape(3, -1).T)
    X[7, 1] = cell
    record = kentroid.json(f"fit {write(X)} -o out {options}")
    assert (record["k"], record["structure"]) == (8, "clear")
    assert record["silhouette"] > 0.7
    rows = read_rows("out/labels.csv")
    assert [i for i, row in enumerate(rows) if row["outlier"].lower() in ("1", "true")] == [7]
    assert Counter(int(row["cluster"]) for row in rows) == dict(enumerate(record["sizes"]))


@pytest.mark.parametrize("scatter", [1, 500], ids=["together", "scattered"])
def test_a_dozen_far_rows_leave_the_segments_as_they_were(kentroid, scatter):
    X = np.random.default_rng(0).random((2000, 2))
    clean = kentroid.fit(write(X))
    record = kentroid.fit(write(np.vstack([X, 2000 + scatter * around([[0, 0]], 12)])))
    assert record["k"] == clean["k"]
    assert record["outliers"] == clean["outliers"] + 12


def test_a_small_cluster_that_stands_apart_is_kept(kentroid):
    assert kentroid.fit(write(around(centers(3, 2, 20), [2000, 1500, 20])))["sizes"] == [2000, 1500, 20]


def test_a_given_k_has_its_stability_and_no_structure(kentroid):
    record = kentroid.fit("shops.csv -k 3")
    assert (record["stability"], record["structure"]) == ([1, 1, 1], None)
    assert "stability" in kentroid("fit shops.csv -k 3 -o out --no-report").out


@pytest.mark.parametrize("n", [3, 5, 9])
def test_a_few_rows_are_split_too(kentroid, n):
    assert kentroid.fit(write(np.random.default_rng(0).random((n, 2))))["k"] == 2


def test_the_verdict_says_how_many_segments_were_tried(kentroid):
    X = np.random.default_rng(0).random((1000, 2))
    assert "Of up to 10 segments" in kentroid.fit(write(X))["choice"]["reason"]
    assert "Of up to 4 segments" in kentroid.fit(f"{write(X)} -k 2:4")["choice"]["reason"]
