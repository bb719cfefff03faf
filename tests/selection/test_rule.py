"""What `auto` answers on data of each kind."""

import numpy as np
import pytest
from selection.groups import around, centers, grid, standardised
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfVectorizer

from kentroid import choose_k
from kentroid.metrics import matched_accuracy
from kentroid.selection import bends

pytestmark = pytest.mark.filterwarnings("error")


def choose(X, *k, **options):
    return choose_k(X, *k, random_state=0, **options)


def test_sharpness_compares_a_drop_with_the_best_later_one():
    costs = np.exp(-np.cumsum([0, 1.0, 2.0, 0.25, 0.5, 0.125]))
    values = bends.sharpness(np.arange(1, 7), costs)
    assert values == pytest.approx([np.nan, 0.5, 4, 0.5, 4, np.nan], nan_ok=True)


@pytest.mark.parametrize("seed", range(12))
def test_separated_mixtures(seed):
    rng = np.random.default_rng(seed)
    k, d = int(rng.integers(2, 41)), int(rng.choice([2, 3, 10, 50]))
    choice = choose(around(centers(k, d, 8, seed), (20 * 10 ** rng.random(k)).astype(int), seed))
    assert (choice.k, choice.weak, choice.at_edge) == (k, False, False)
    assert (np.diff(choice.scores["inertia"]) < 0).all()


@pytest.mark.parametrize("seed", [0, 2, 7, 10, 12])
def test_touching_clusters_that_fill_a_square_are_not_noise(seed):
    spots = np.repeat([[0, 0], [-1, -1], [-1, 1], [1, -1], [1, 1]], [80, 25, 25, 35, 35], axis=0)
    X = spots + 0.38 * np.random.default_rng(seed).normal(size=spots.shape)
    assert choose_k(X, random_state=1).k == 5


@pytest.mark.parametrize("d", [1, 2, 10, 50])
@pytest.mark.parametrize("n", [40, 1500])
@pytest.mark.parametrize("shape", ["random", "standard_normal"])
def test_no_structure(shape, n, d):
    choice = choose(getattr(np.random.default_rng(d), shape)((n, d)))
    assert choice.k == choice.model.n_clusters_ == 1
    assert choice.structure == "none"
    assert "no clear cluster structure" in choice.reason


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.integers(1, 6, (1000, 2)),
        lambda rng: rng.integers(4, size=(1000, 3)),
        lambda rng: rng.integers(2, size=(1000, 10)),
        lambda rng: rng.poisson(4, (1000, 1)),
        lambda rng: np.repeat(rng.random((100, 2)), 5, axis=0),
        lambda rng: rng.normal(size=(1000, 6)) @ rng.normal(size=(6, 6)),
        lambda rng: rng.lognormal(size=(1000, 1)),
        lambda rng: rng.exponential(size=(3000, 3)),
        lambda rng: np.exp(rng.normal(size=(2000, 1)) / 2 + rng.normal(size=(2000, 12)) / 2),
        lambda rng: rng.normal(size=(1000, 1)) + rng.normal(size=(1000, 12)),
        lambda rng: rng.integers(1, 6, (1000, 1)),
        lambda rng: rng.dirichlet([1, 1, 1], 1000),
    ],
)
def test_rounding_copies_and_skew_are_not_clusters(make):
    assert choose(make(np.random.default_rng(0))).k == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("words", "seed"), [(3000, 0), (3000, 1), (3000, 2), (200, 0)])
def test_random_words_are_not_topics(words, seed, metric):
    texts = [
        " ".join(f"w{word}" for word in text)
        for text in np.random.default_rng(seed).integers(words, size=(500, 5))
    ]
    choice = choose(TfidfVectorizer().fit_transform(texts), metric=metric)
    assert (choice.k, choice.structure) == (1, "none")


@pytest.mark.parametrize("seed", range(3))
def test_clusters_that_differ_in_shape_or_size_are_counted_by_their_likelihood(seed):
    crossed = around([[0, 0], [0, 0]], 1000, seed) * np.repeat([[1.5, 1], [1, 0.4]], 1000, axis=0)
    stretched = around([[0, 0], [0, 6]], 500, seed) * [4, 1]
    unequal = around(grid(2, 2, 5.5), [1500, 100, 100, 100], seed)
    for X, k in (
        (crossed + np.repeat([[0, 0], [0, 3.5]], 1000, axis=0), 2),
        (standardised(stretched), 2),
        (unequal, 4),
    ):
        assert choose(X).k == k


def test_two_curves_are_two_groups_however_many_gaussians_they_take():
    rng = np.random.default_rng(0)
    along = rng.uniform(-1, 1, 1000)
    X = np.c_[along, along**2 / 2 + 2 * (np.arange(1000) % 2)] + rng.normal(size=(1000, 2)) / 100
    assert choose(standardised(X)).k == 2


def test_two_clusters_are_clear_only_if_their_valley_is_deep():
    shallow = choose(around(centers(2, 6, 3), 5000))
    assert (shallow.k, shallow.structure) == (2, "weak")
    assert choose(around([[0, 0], [100, 0]], [3000, 30])).structure == "clear"


def test_standardised_wine():
    wine = datasets.load_wine()
    choice = choose(standardised(wine.data))
    assert (choice.k, choice.runner_up, choice.weak) == (3, 2, False)
    assert matched_accuracy(wine.target, choice.model.labels_) == pytest.approx(172 / 178)


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_breast_cancer])
def test_overlapping_classes_are_flagged_weak(load):
    choice = choose(standardised(load().data))
    assert choice.k in (2, 3)
    assert choice.weak
    assert "weak" in choice.reason


@pytest.mark.parametrize(("d", "gap"), [(1, 5), (2, 4.5), (5, 4.5), (20, 6)])
def test_two_clusters(d, gap):
    assert choose(around(centers(2, d, gap), [300, 200])).k == 2


@pytest.mark.parametrize(("groups", "each", "d"), [(2, 2, 3), (3, 4, 2), (2, 10, 50), (3, 20, 5)])
def test_a_hierarchy_gives_its_leaves_and_then_its_groups(groups, each, d):
    tops = centers(groups, d, 3000)
    X = around(np.vstack([top + centers(each, d, seed=seed) for seed, top in enumerate(tops)]))
    choice = choose(X)
    assert (choice.k, choice.runner_up) == (groups * each, groups)
    assert choose(X, range(2, groups * each - 1 + (each == 2))).k == groups


def test_a_hundred_clusters_are_reached_but_three_end_the_search_early():
    assert choose(around(grid(10, 10), 30)).k == 100
    assert choose(around(grid(3, 1), 1000)).scores["k"][-1] < 30


@pytest.mark.parametrize(("size", "k", "d"), [(4, 3, 2), (6, 2, 5), (8, 3, 50)])
def test_few_rows(size, k, d):
    assert choose(around(centers(k, d, 14), size)).k == k


@pytest.mark.parametrize("n", [1, 2, 3, 5])
def test_too_few_rows(n):
    assert choose(np.random.default_rng(0).random((n, 2))).k == 1


@pytest.mark.parametrize("distinct", [1, 2, 5, 20])
def test_copies_of_a_few_points(distinct):
    choice = choose(np.repeat(np.random.default_rng(0).normal(size=(distinct, 3)), 100, axis=0))
    assert (choice.k, choice.model.inertia_) == (distinct, 0)


def test_clusters_in_rounded_copied_and_skewed_columns():
    X = around(centers(4, 3))
    for changed in (np.round(X / 2), np.repeat(X[::4], 5, axis=0), standardised(np.exp(X / 12))):
        assert choose(changed).k == 4


def test_a_column_of_levels_that_outweighs_the_rest():
    rng = np.random.default_rng(0)
    assert choose(np.c_[100 * rng.integers(3, size=500), rng.normal(size=(500, 2))]).k == 3


def test_a_small_cluster_beside_a_large_one():
    choice = choose(around([[0, 0], [14, 0]], [3000, 30]))
    assert choice.model.cluster_sizes_.tolist() == [3000, 30]
    assert not choice.weak


@pytest.mark.parametrize("far", [200, 1e5])
def test_far_outliers_do_not_hide_the_clusters(far):
    X = np.vstack([around(centers(4, 3), 150), far * np.eye(3)])
    choice = choose(X)
    assert choice.model.cluster_sizes_.tolist() == [150] * 4 + [1] * 3
    assert "outliers" in choice.reason
    assert choose(X, trim=0.01).k == 4


@pytest.mark.parametrize("d", [3, 300])
@pytest.mark.parametrize("cell", [1e20, 9.97e36])
def test_one_huge_cell_leaves_the_other_rows_their_clusters(cell, d):
    X = around(centers(8, d, 40))
    X[7, 1] = cell
    choice = choose(X)
    assert (choice.k, choice.structure) == (9, "clear")
    assert choice.model.cluster_sizes_.tolist() == [60] * 7 + [59, 1]
    assert "One far row" in choice.reason
    assert choice.scores["k"][np.nanargmax(choice.scores["sharpness"])] == 9


@pytest.mark.parametrize(("k", "sizes"), [((2, 12), [150] * 4 + [1] * 3), ((1, 2), [602, 1])])
def test_clusters_of_far_rows_count_towards_a_range(k, sizes):
    choice = choose(np.vstack([around(centers(4, 3), 150), np.diag([1e5, 1e4, 1e3])]), k)
    assert choice.model.cluster_sizes_.tolist() == sizes
    assert choice.k in choice.scores["k"]


@pytest.mark.parametrize("far", [60, 1e5])
def test_outliers_are_not_structure_and_do_not_hide_a_weak_one(far):
    assert choose(np.vstack([around([[0, 0, 0]], 500), far * np.eye(3)])).k == 1
    choice = choose(np.vstack([standardised(datasets.load_iris().data), [[far, 0, 0, 0]]]))
    assert choice.k in (3, 4)
    assert choice.model.cluster_sizes_[-1] == 1


@pytest.mark.parametrize("spare", [0, 2], ids=["covered", "more than the trimmed share"])
def test_unequal_clusters_in_clutter(spare):
    rng = np.random.default_rng(0)
    sizes = [1500, 900, 600, 400, 200, 80, 60, 30, 30]
    X = np.vstack([around(rng.uniform(0, 400, (9, 4)), sizes), rng.uniform(0, 400, (200 + spare, 4))])
    choice = choose(X, trim=0.05)
    assert choice.model.cluster_sizes_ == pytest.approx(sizes, abs=spare)


@pytest.mark.parametrize(("scale", "offset"), [(1e-120, 0), (1e120, 0), (1, 1e10)])
def test_the_choice_does_not_depend_on_unit_or_origin(scale, offset):
    assert choose(around(grid(3, 2, 5)) * scale + offset).k == 6
