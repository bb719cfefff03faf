"""Every strategy against the reference, on data made to trip up bounds and rounding margins."""

import os
import subprocess
import sys

import numpy as np
import pytest
import reference
from awkward import KINDS, cases, far_pair

from kentroid import KMeans
from kentroid.assign import elkan, sketching
from kentroid.assign.base import Assigner
from kentroid.assign.brute_force import BruteForce
from kentroid.assign.elkan import BlockElkan
from kentroid.assign.hamerly import Hamerly
from kentroid.data.sources import as_data
from kentroid.kernels.assign import sketch
from kentroid.kernels.distances import exact
from kentroid.objectives import euclidean


class ByteElkan(BlockElkan):
    """Starts with bytes, whatever the shape and the CPU."""

    def __init__(self, *args):
        super().__init__(*args)
        self.bytes_pay = True


STRATEGIES = [Assigner, BruteForce, Hamerly, BlockElkan, ByteElkan]


@pytest.fixture(params=STRATEGIES, ids=lambda strategy: strategy.__name__)
def strategy(request, monkeypatch):
    monkeypatch.setattr(euclidean, "strategy_for", lambda *shape: request.param)
    return request.param


def check_wandering_centers(X, centers, rng):
    rows = as_data(X)
    assigner = rows.assigner(len(centers))
    for step in range(9):
        squared = reference.squared_distances(X, centers)
        flags = assigner.assign(centers)
        np.testing.assert_array_equal(assigner.labels, squared.argmin(axis=1))
        assert bool(flags & exact.TIED) == ((squared == squared.min(axis=1)[:, None]).sum(axis=1) > 1).any()
        targets = rows.take(rng.choice(len(X), len(centers)))
        pull = [0.3, 1e-3, 0, 0.02, rng.random((len(centers), 1)) < 0.2, 1e-7, 0.05, 1, 0][step]
        centers = (1 - pull) * centers + pull * targets


@pytest.mark.parametrize("kind", KINDS)
def test_every_assignment_equals_brute_force(strategy, kind):
    for X, centers, rng in cases(kind):
        check_wandering_centers(
            X[:, :128], centers[:, :128].copy(), rng
        )  # NumPy's order of summing is ours to here


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("budget", [30_000, 10**8])
def test_sketches_change_no_label(monkeypatch, kind, budget):
    def any_basis(data, order, centers, scaling):
        return sketch.quantised_basis(
            sketching._principal_axes(
                np.float32((centers - scaling.origin) * scaling.scale).clip(-1e9, 1e9), 7
            )
        )

    monkeypatch.setattr(euclidean, "strategy_for", lambda *shape: BlockElkan)
    monkeypatch.setattr(elkan, "useful_basis", any_basis)
    monkeypatch.setattr(elkan, "bounds_budget", lambda data: budget)
    for X, centers, rng in cases(kind):
        if X.shape[1] >= 8 and len(centers) > 16:
            check_wandering_centers(X, centers, rng)


@pytest.mark.parametrize(("rank", "used"), [(10, True), (120, False)])
def test_sketches_are_used_where_they_pay(monkeypatch, rank, used):
    monkeypatch.setattr(sketching, "WORTH_A_TRIAL", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3_000, rank)) @ rng.normal(size=(rank, 120)) + 0.1 * rng.normal(size=(3_000, 120))
    assigner = as_data(X).assigner(300)
    assigner.assign(X[:300] * 0.9)
    np.testing.assert_array_equal(assigner.labels, reference.nearest(X, X[:300] * 0.9))
    assert (assigner.scored < 0.5 * 3_000 * 300) == used


@pytest.mark.parametrize(("gap", "pays"), [(0, True), (1e3, False)])
def test_bytes_give_way_where_they_are_too_coarse(gap, pays):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4_000, 64)) + gap * rng.integers(2, size=(4_000, 1))
    rows = as_data(X)
    assigner = ByteElkan(rows.view, rows.threads, 300)
    assigner.assign(X[:300])
    np.testing.assert_array_equal(assigner.labels, reference.nearest(X, X[:300]))
    assert assigner.table.form.is_bytes == pays


@pytest.mark.parametrize("kind", [BlockElkan, ByteElkan])
@pytest.mark.parametrize("budget", [2_000, 30_000])
def test_bounds_hold_on_a_small_budget(monkeypatch, kind, budget):
    monkeypatch.setattr(euclidean, "strategy_for", lambda *shape: kind)
    monkeypatch.setattr(elkan, "bounds_budget", lambda data: budget)
    for case in cases("float32"):
        check_wandering_centers(*case)


@pytest.mark.parametrize("kind", ["plain", "float32", "tiny", "huge", "huge32", "far pair"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_run_equals_textbook_lloyd(strategy, kind, weighted):
    for X, start, rng in list(cases(kind))[:6]:
        weights = rng.uniform(0.1, 5, len(X)) if weighted else None
        model = KMeans(len(start), init=start, tol=0, max_iter=8).fit(X, sample_weight=weights)
        centers, labels, inertia = reference.lloyd(X, start, weights, max_iter=8)
        np.testing.assert_array_equal(model.labels_, labels)
        np.testing.assert_allclose(model.cluster_centers_, centers, atol=1e-12 * float(abs(X).max()))
        assert model.inertia_ == pytest.approx(inertia, rel=1e-9, abs=0)


@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_is_consistent_with_its_own_centres(strategy, kind):
    for X, start, _ in list(cases(kind))[:5]:
        model = KMeans(len(start), random_state=0, refine=False, max_iter=6)
        if len(np.unique(X, axis=0)) < len(start):
            continue
        squared = reference.squared_distances(X, model.fit(X).cluster_centers_)
        for labels in (model.labels_, model.predict(X)):
            np.testing.assert_array_equal(labels, squared.argmin(axis=1))
        np.testing.assert_array_equal(model.cluster_sizes_, np.bincount(labels))
        assert model.cluster_sizes_.all()
        np.testing.assert_allclose(
            model.cluster_inertia_, np.bincount(labels, squared.min(axis=1)), rtol=1e-9
        )


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("huge32", "tiny32")])
def test_transform_is_accurate_and_least_at_the_label(kind):
    for X, start, _ in list(cases(kind))[:5]:
        if len(np.unique(X, axis=0)) < len(start):
            continue
        model = KMeans(len(start), init=start, max_iter=1).fit(X)
        table = model.transform(X)
        expected = np.sqrt(reference.squared_distances(X, model.cluster_centers_))
        np.testing.assert_allclose(table, expected, rtol=1e-6 if table.dtype == np.float32 else 1e-10)
        np.testing.assert_array_equal(table.argmin(axis=1), model.labels_)


def test_a_start_far_from_the_data_recovers(strategy):
    X = reference.blobs(800, 9, 5)
    start = 1e7 + np.random.default_rng(0).normal(size=(5, 9))
    model = KMeans(5, init=start, tol=0).fit(X)
    np.testing.assert_array_equal(model.labels_, reference.lloyd(X, start)[1])


def test_int16_gives_way_where_it_is_too_coarse():
    X = far_pair(reference.blobs(4_000, 60, 20), np.random.default_rng(0))
    assigner = as_data(X).assigner(60)
    for pull in (1, 0.9999999, 0.9999998):
        assigner.assign(X[:60] * pull)
        np.testing.assert_array_equal(assigner.labels, reference.nearest(X, X[:60] * pull))
    assert assigner.successor


@pytest.mark.parametrize(("n", "d", "k"), [(30_000, 2, 200), (30_000, 6, 20), (8_000, 64, 60)])
def test_bounds_skip_most_distances(n, d, k):
    X = reference.blobs(n, d, k // 2, spread=2.0)
    partition = as_data(X).partition(k)
    centers = X[:k].copy()
    for _ in range(25):
        centers = partition.assign(centers).centroids
    assert partition.assigner.scored < 0.45 * 25 * n * k


@pytest.mark.parametrize("lanes", [4, 8, 16])
def test_other_vector_widths(lanes):
    from kentroid.kernels.jit import LANES

    if lanes == LANES:
        pytest.skip("the other tests run at this width")
    chosen = "(brute_force or sketches) and (float32 or ties or outliers or bytes) or consistent and plain"
    chosen = f"({chosen}) and not (768 or 1536)"
    files = [__file__, *(__file__.replace("strategies", name) for name in ("wide_rows", "nearest_centers"))]
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *files, "-k", chosen]
    result = subprocess.run(
        command, env=os.environ | {"KENTROID_LANES": str(lanes)}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout
