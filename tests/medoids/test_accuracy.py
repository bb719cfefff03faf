import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from kentroid.metrics.accuracy import matched_accuracy


@pytest.mark.parametrize("seed", range(40))
def test_agrees_with_a_dense_assignment(seed):
    rng = np.random.default_rng(seed)
    truth, labels = (rng.integers(rng.integers(1, 7), size=30) for _ in range(2))
    table = np.zeros((7, 7))
    np.add.at(table, (truth, labels), 1)
    assert matched_accuracy(truth, labels) == table[linear_sum_assignment(table, maximize=True)].sum() / 30


def test_classes_may_be_of_any_type():
    assert matched_accuracy(["b", "b", "a", "a"], [5, 5, 0, 5]) == 0.75
    mixed = np.array(["a", 1, float("nan"), float("nan")], object)
    assert matched_accuracy(mixed, [0, 1, 2, 2]) == 1


def test_trimmed_rows_count_as_wrong():
    assert matched_accuracy([0, 0, 1, 1], [0, 0, -1, -1]) == 0.5
    assert matched_accuracy([0, 1], [-1, -1]) == 0


def test_many_classes_need_no_square_table():
    rows = np.arange(100_000)
    assert matched_accuracy(rows // 2, rows) == 0.5
    assert matched_accuracy(rows, rows % 3) == matched_accuracy(rows % 3, rows) == 3 / len(rows)


@pytest.mark.parametrize(
    ("truth", "labels", "message"),
    [([0, 1], [0], "2 rows but labels has 1"), ([], [], "one value"), ([[0, 1]], [0], r"shape \(1, 2\)")],
)
def test_wrong_shapes_are_refused(truth, labels, message):
    with pytest.raises(ValueError, match=message):
        matched_accuracy(truth, labels)


@pytest.mark.parametrize("truth", [[0, 1, -1], [0.0, 1.0, -1.0], ["a", "b", "-1"], ["a", "b", "noise"]])
def test_clutter_in_no_cluster_is_right(truth):
    assert matched_accuracy(truth, [1, 0, -1]) == 1


def test_the_class_minus_one_is_matched_only_once():
    assert matched_accuracy([-1, -1, 1], [0, 0, 1]) == 1
    assert matched_accuracy([-1, -1, -1, 1], [0, 0, -1, 1]) == 0.75
