"""Agglomeration and local moves on the graph of subclusters. `solvers/linked/graph.py` defines its terms."""

import math
from typing import NamedTuple

import numpy as np

from kentroid.kernels.jit import Array1D, Array2D, Array3D, inline, kernel

AFFINITY, FLOW, SPAN, DEPTH = range(4)
"""What is summed over the ties between two groups. DEPTH over SPAN is their mean log sparseness."""
TOLL = 0.05
"""A cluster of n rows adds TOLL / n to the normalised cut, so that a few far rows are not a free cluster."""

# When two groups lie apart. Tuned on two thirds of Gagolewski's benchmark sets, and on data with no groups.
_LEAST_ROWS = 10  # of each group
_NO_FLOW = 0.01
_NECK = 0.35  # the flow between them is below this share of that within, less `Groups.flow_noise`
_VALLEY = 0.2  # or the log density falls by this, plus `Groups.depth_noise` over the root of the flow


class Groups(NamedTuple):
    """A group has the number of one of its m subclusters."""

    between: Array3D[np.float64]  # (m, m, 4) the sums for two groups
    totals: Array2D[np.float64]  # (m, 4) those of a group with all groups, itself included
    rows: Array1D[np.float64]  # (m,)
    widths: Array1D[np.float64]  # (m,) the typical flow across the inside of a group
    flow_noise: float
    depth_noise: float


@inline
def _are_apart(groups: Groups, a: int, b: int) -> bool:
    """Whether a gap, a neck (as in Chameleon, Karypis et al. 1999) or a valley of density lies between."""
    flow, totals = groups.between[a, b, FLOW], groups.totals
    if min(groups.rows[a], groups.rows[b]) < _LEAST_ROWS:
        return False
    if flow < max(_NO_FLOW, _NECK * min(groups.widths[a], groups.widths[b]) - groups.flow_noise):
        return True
    inside = max(totals[a, DEPTH] / totals[a, SPAN], totals[b, DEPTH] / totals[b, SPAN])
    border = groups.between[a, b, DEPTH] / groups.between[a, b, SPAN]
    return border - inside > _VALLEY + groups.depth_noise / math.sqrt(flow)


@inline
def _merge(groups: Groups, edges: np.ndarray, count: int, kept: int, gone: int) -> int:
    """Returns how many of the first `count` edges remain, one for each pair of groups that touch."""
    between, rows, widths = groups.between, groups.rows, groups.widths
    total = rows[kept] + rows[gone]
    share = min(rows[kept], rows[gone]) / total  # a merge of equal halves shows the most of the inside
    width = (widths[kept] * rows[kept] + widths[gone] * rows[gone]) / total
    widths[kept], rows[kept] = (1 - share) * width + share * between[kept, gone, FLOW], total
    for part in range(4):
        groups.totals[kept, part] += groups.totals[gone, part]
    for edge in range(count - 1, -1, -1):
        if edges[edge, 0] != gone and edges[edge, 1] != gone:
            continue
        other = edges[edge, 0] + edges[edge, 1] - gone
        if other == kept or between[kept, other, AFFINITY] > 0:
            count -= 1
            edges[edge, 0], edges[edge, 1] = edges[count, 0], edges[count, 1]
        else:
            edges[edge, 0], edges[edge, 1] = kept, other
        for part in range(4):
            between[kept, other, part] += between[gone, other, part]
            between[other, kept, part] = between[kept, other, part]
    return count


@kernel
def agglomerate(groups: Groups, edges: Array2D[np.int64], merges: Array2D[np.int64]) -> int:
    """Merge the groups of a connected graph, and fill `merges` with the one kept and the one gone.

    The pair whose cut costs the most goes first, but pairs that are apart wait for all others. Returns the
    number of groups when only such pairs were left.
    """
    count, apart, rows, totals = len(edges), 1, groups.rows, groups.totals
    for step in range(len(merges)):
        best, kept, gone = -np.inf, 0, 0
        for edge in range(count):
            a, b = edges[edge, 0], edges[edge, 1]
            cost = groups.between[a, b, AFFINITY] * (1 / totals[a, AFFINITY] + 1 / totals[b, AFFINITY])
            cost += TOLL / rows[a] + TOLL / rows[b]
            if cost > best:
                cost = -1 / cost if _are_apart(groups, a, b) else cost  # below zero, in the same order
                if cost > best:
                    best, kept, gone = cost, a, b
        if best < 0:
            apart = max(apart, len(merges) + 1 - step)
        merges[step, 0], merges[step, 1] = kept, gone
        count = _merge(groups, edges, count, kept, gone)
    return apart


@inline
def _worth(inside: float, volume: float, rows: float) -> float:
    """One minus a cluster's term of the normalised cut."""
    return inside / volume - TOLL / rows


@kernel
def move_nodes(
    affinities: Array2D[np.float64],
    volumes: Array1D[np.float64],
    rows: Array1D[np.float64],
    labels: Array1D[np.int64],
    to_clusters: Array2D[np.float64],
    sums: Array2D[np.float64],
) -> int:
    """Move each node to the cluster that lowers the normalised cut the most. Returns how many moved.

    `to_clusters` is (k, nodes) affinities. `sums` holds the clusters' inner affinity, volume, rows and nodes.
    """
    inside, volume, size, nodes, moved = sums[0], sums[1], sums[2], sums[3], 0
    for node in range(len(labels)):
        own, loop = labels[node], affinities[node, node]
        if nodes[own] == 1:
            continue
        left = inside[own] - 2 * to_clusters[own, node] + loop
        loss = _worth(inside[own], volume[own], size[own])
        loss -= _worth(left, volume[own] - volumes[node], size[own] - rows[node])
        best, target = loss + 1e-12, own
        for other in range(len(inside)):
            if other != own and to_clusters[other, node] > 0:
                joined = inside[other] + 2 * to_clusters[other, node] + loop
                gain = _worth(joined, volume[other] + volumes[node], size[other] + rows[node])
                gain -= _worth(inside[other], volume[other], size[other])
                if gain > best:
                    best, target = gain, other
        if target != own:
            inside[own] = left
            inside[target] += 2 * to_clusters[target, node] + loop
            for cluster, sign in ((own, -1), (target, 1)):
                volume[cluster] += sign * volumes[node]
                size[cluster] += sign * rows[node]
                nodes[cluster] += sign
                for other in range(len(labels)):
                    to_clusters[cluster, other] += sign * affinities[node, other]
            labels[node] = target
            moved += 1
    return moved
