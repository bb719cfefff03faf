"""The parts of linking, against plain references."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import ward
from scipy.spatial.distance import cdist
from shapes.scenes import blobs

from kentroid.data.sources import as_data
from kentroid.init.neighbourhoods import Neighbourhoods, distinct_sample
from kentroid.kernels.solvers.linking import TOLL
from kentroid.kernels.solvers.ward import ward_costs
from kentroid.solvers.linked.solver import Linked


@pytest.fixture(scope="module")
def graph():
    rng = np.random.default_rng(0)
    return Linked(n_centers=60).graph(distinct_sample(as_data(blobs(600, 3)[0]), 1, rng), 1, rng)


def plain_cut(graph, labels):
    ties = np.zeros((len(labels),) * 2)
    np.put_along_axis(ties, graph.neighbours, graph.affinities, axis=1)
    ties = ties + ties.T
    members = [labels == j for j in np.unique(labels)]
    return sum(ties[own][:, ~own].sum() / ties[own].sum() + TOLL / own.sum() for own in members)


@pytest.mark.parametrize("d", [2, 9])
def test_neighbours_and_dimension(d):
    X = np.random.default_rng(0).random((700, d))
    near, distances = Neighbourhoods(as_data(X), 15), cdist(X, X)
    assert (near.indices == distances.argsort(axis=1)[:, 1:16]).all()
    assert 0.75 * d < near.dimension <= d


def test_both_ways_to_the_normalised_cut(graph):
    groups = graph.merged(7)
    assert graph.cut_between(groups) == pytest.approx(expected := plain_cut(graph, groups[graph.cells]))
    assert graph.normalised_cut(groups[graph.cells]) == pytest.approx(expected)


@pytest.mark.parametrize("k", [2, 5, 12])
def test_no_move_of_a_subcluster_to_a_neighbour_improves_a_cut(graph, k):
    groups = graph.cut(k)
    least = graph.cut_between(groups)
    assert least <= graph.cut_between(graph.merged(k))
    for own, other in [*graph.edges, *graph.edges[:, ::-1]]:
        moved = np.where(np.arange(len(groups)) == own, groups[other], groups)
        assert len(set(moved)) < k or graph.cut_between(moved) >= least - 1e-9


def test_ward_costs_equal_scipys_on_repeated_points():
    rng = np.random.default_rng(0)
    points, weights, costs = rng.random((50, 3)), rng.integers(1, 5, 50), np.empty(49)
    expected = ward(points.repeat(weights, axis=0))[-49:, 2] ** 2 / 2
    ward_costs(points, weights.astype(float), np.empty(50, np.int64), costs)
    np.testing.assert_allclose(np.sort(costs), expected)
