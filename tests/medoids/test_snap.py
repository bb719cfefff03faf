import numpy as np
import pytest
from scipy.spatial.distance import cdist

from kentroid.data.sources import as_data
from kentroid.solvers.medoids.assignment import snap


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "precomputed"])
def test_each_point_takes_the_nearest_row_that_is_left(metric):
    rng = np.random.default_rng(0)
    X, points = rng.normal(size=(1_500, 5)), rng.normal(size=(20, 5))[rng.integers(20, size=40)]
    among = np.flatnonzero(rng.random(len(X)) < 0.9)
    distances = cdist(points, X, {"manhattan": "cityblock", "precomputed": "euclidean"}.get(metric, metric))
    expected = []
    for line in distances:
        expected.append(next(row for row in among[line[among].argsort()] if row not in expected))
    if metric == "precomputed":
        X, points = cdist(X, X), distances
    assert snap(as_data(X, metric=metric), points, among).tolist() == expected
