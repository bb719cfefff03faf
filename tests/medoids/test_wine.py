"""The Wine study of docs/variants.md, against values from plain NumPy and SciPy, and its table."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from kentroid import KMeans, KMedoids, compare
from kentroid.data.sources import as_data
from kentroid.init import STARTS
from kentroid.metrics.accuracy import matched_accuracy

RAW, CLASSES = load_wine(return_X_y=True)
STANDARD = (RAW - RAW.mean(axis=0)) / RAW.std(axis=0)
COLUMNS = ((RAW, "mean"), (RAW, "medoid"), (STANDARD, "mean"), (STANDARD, "medoid"))
FIXED = {"first": (102, 98, 170, 85), "mst": (102, 98, 111, 110), "merge": (102, 109, 172, 161)}


def fitted(X, rule, init, seed=0):
    if rule == "mean":
        return KMeans(3, init=init, n_init=1, random_state=seed).fit(X)
    return KMedoids(3, init=init, method="alternate", random_state=seed).fit(X)


def correct(model):
    return round(178 * matched_accuracy(CLASSES, model.labels_))


@pytest.mark.parametrize("init", FIXED)
def test_fixed_starts(init):
    assert tuple(correct(fitted(X, rule, init)) for X, rule in COLUMNS) == FIXED[init]


@pytest.mark.parametrize("init", ["random", "gaussian"])
def test_the_most_common_result_of_random_starts(init):
    for (X, rule), expected in zip(COLUMNS, ([125], [128], [172], [161, 162]), strict=True):
        results = Counter(correct(fitted(X, rule, init, seed)) for seed in range(200))
        assert results.most_common(1)[0][0] in expected, results


def test_inertias_of_the_first_start():
    assert fitted(RAW, "mean", "first").inertia_ == pytest.approx(2633555.33, abs=0.005)
    assert fitted(STANDARD, "mean", "first").inertia_ == pytest.approx(1279.73, abs=0.005)


def test_the_spanning_tree_cuts_off_outliers():
    centers = STARTS["mst"](as_data(RAW), 3, np.random.default_rng(0))
    sizes = np.linalg.lstsq(centers.T, RAW.sum(axis=0))[0]  # the means, weighted by size, add up to the total
    np.testing.assert_allclose(sorted(sizes), [1, 5, 172], atol=1e-6)


def test_swaps_reach_the_best_known_cost():
    costs = [KMedoids(3, random_state=seed).fit(RAW).inertia_ for seed in range(20)]
    assert costs == pytest.approx([16375.89] * 20, abs=0.005)


def test_restarts_reach_the_best_optimum_of_the_reference_case():
    X = pd.read_csv(Path(__file__).parents[1] / "data" / "reference_2d.csv").to_numpy()
    assert KMeans(3, init=X[[41, 71, 0]]).fit(X).inertia_ == pytest.approx(84.182260, abs=1e-6)
    assert KMeans(3, init="random", n_init=500, random_state=0).fit(X).inertia_ == pytest.approx(82.289323)


def test_compare_holds_the_study():
    for X, columns in ((RAW, slice(0, 2)), (STANDARD, slice(2, 4))):
        table = compare(X, 3, truth=CLASSES, runs=3, random_state=0)
        assert len(table) == 2 * len(STARTS) + 1
        for init, cells in FIXED.items():
            for rule, cell in zip(("mean", "medoid"), cells[columns], strict=True):
                assert table[init, rule].accuracy == (cell / 178,) * 3
        for variant in table:
            assert variant.inertia.best <= variant.inertia.mean <= variant.inertia.worst
            assert variant.accuracy.worst <= variant.accuracy.mean <= variant.accuracy.best
            assert table["default", "mean"].inertia.worst <= variant.inertia.best * (1 + 1e-12)
    assert table["first", "mean"].inertia.mean == pytest.approx(1279.73, abs=0.005)
    assert (
        table["random", "medoid"].inertia == compare(X, 3, runs=3, random_state=0)["random", "medoid"].inertia
    )


def test_the_table_prints_renders_and_exports():
    table = compare(pd.DataFrame(STANDARD), 3, truth=pd.Series(CLASSES).astype(str), runs=1, random_state=0)
    *lines, _ = str(table).splitlines()
    assert len({len(line) for line in lines}) == 1
    assert lines[-1].startswith("default") and "1277.93" in lines[-1] and "96.63%" in lines[-1]
    assert table._repr_html_().count("<tr>") == len(lines)
    assert json.loads(json.dumps(table.records()))[-1]["accuracy_worst"] == 172 / 178
    assert "accuracy" not in str(compare(STANDARD, 3, runs=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": "auto"}, "'n_clusters' parameter"),
        ({"n_clusters": 179}, "should be >= n_clusters"),
        ({"n_clusters": 3, "runs": 0}, "'runs' parameter"),
        ({"n_clusters": 3, "truth": [0, 1]}, "truth has 2 rows"),
    ],
)
def test_compare_refuses_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        compare(RAW, **options)
