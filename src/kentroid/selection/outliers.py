"""Keeping a few far rows from deciding k: where they take a cluster, the search starts again without them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kentroid.data.dense import DenseData
from kentroid.fitting.options import Options
from kentroid.kernels.distances.between import squared_between
from kentroid.metrics.scatter import scatter_of
from kentroid.model.labelling import label_rows
from kentroid.model.record import Model, are_strays
from kentroid.selection import rule
from kentroid.selection.evidence import Evidence
from kentroid.selection.path import Solution
from kentroid.selection.sample import Sample

_ROUNDS = 5
"""Each sets aside as many groups as the path has clusters, so dozens in all. More are clutter."""


def judge_without_far_rows(
    sample: Sample, options: Options, wanted: Sequence[int], rng: np.random.Generator
) -> tuple[Evidence, rule.Verdict, np.ndarray]:
    """The evidence and verdict on the other rows, and a row of each far group that would take a centre."""
    kept, groups = np.arange(sample.n), list[np.ndarray]()
    for left in reversed(range(_ROUNDS)):
        evidence = Evidence(sample.only(kept) if groups else sample, options, rng)
        evidence.explore([k for k in wanted if k <= evidence.sample.distinct])
        path = evidence.path
        # Beside a row that is far enough to take the second cluster, the others may have no digits left.
        if not left or not _far(path[min(2, path.last.k)], options).any():
            verdict = rule.judge(evidence)
            k = min(max(verdict.k, 2, *wanted[:1]), path.last.k)
            if not left or not _far(path[k], options).any():
                break
        # The solution with the most far clusters finds, in one round, the rows that these were hiding.
        solution = max((path[at] for at in path.ks), key=lambda solution: _far(solution, options).sum())
        clusters = np.flatnonzero(_far(solution, options))
        groups += [kept[solution.labels == cluster] for cluster in clusters]
        kept = kept[~np.isin(solution.labels, clusters)]
    firsts = np.array([group[0] for group in groups], np.int64)
    if not groups or verdict.ground is rule.Ground.REPEATS or k == 1:
        return evidence, verdict, firsts

    # A group would take a centre if it costs more than the last cluster saved.
    labels = np.full((2, sample.n), -1, np.int32)
    labels[:, kept] = path[path.ks[path.ks.index(k) - 1]].labels, path[k].labels
    before, after = (scatter_of(sample.flat, line, line.max() + 1) for line in labels)
    costs = squared_between(sample.points[firsts], after.means).min(axis=1)
    costs *= [sample.weights[group].sum() for group in groups]
    return evidence, verdict, firsts[costs > before.inertias.sum() - after.inertias.sum()]


def _far(solution: Solution, options: Options) -> np.ndarray:
    """The clusters of a few strays. For segments, also the tiny ones if all other rows are one cluster."""
    tiny = (solution.shares < rule.LEAST_SHARE) & (solution.sizes > 0)
    is_one_cloud = options.segments and tiny.sum() == solution.k - 1
    return tiny if is_one_cloud else are_strays(solution.sizes, solution.weights)


def without_far_clusters(model: Model, k: int) -> Model:
    """The k heaviest clusters. The others' rows count in the size of the nearest, but not in its spread."""
    medoids = model.medoid_indices
    kept = {name: getattr(model, name)[:k] for name in ("centers", "sizes", "weights", "inertias")}
    segments = replace(model, **kept, medoid_indices=None if medoids is None else medoids[:k])
    nearest = label_rows(segments, DenseData(model.centers[k:], objective=model.objective))
    return replace(segments, sizes=segments.sizes + np.bincount(nearest, model.sizes[k:], k).astype(np.int64))
