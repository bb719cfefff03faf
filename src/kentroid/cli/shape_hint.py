"""Whether a weak fit of round clusters has missed clear groups of another shape."""

import numpy as np

from kentroid.data.sources import as_data
from kentroid.report.findings import Findings

_WEAK_SILHOUETTE = 0.5  # up to which the summary calls clusters touching
_ROWS, _MOST_COLUMNS = 2000, 16  # so that linking takes some milliseconds
_FEW_VALUES = 12  # a column of so few has gaps between its steps, which are no news
_LEAST_SHARE = 0.02  # of a group that is worth a hint
_CLEAR_CUT = 0.02  # the share of a clear group's ties that lead out; a mere valley has more
_SAME_CLUSTERS = 0.95  # of the rows


def shape_hint(findings: Findings) -> str | None:
    model, (points, labels, weights, _) = findings.model, findings.sample
    silhouette = 1 if findings.silhouette is None else findings.silhouette
    is_weak = findings.choice.weak if findings.choice else silhouette <= _WEAK_SILHOUETTE
    if not is_weak or model.subcluster_centers is not None or not 1 < points.shape[1] <= _MOST_COLUMNS:
        return None
    rng = np.random.default_rng(0)
    some = rng.permutation(np.flatnonzero(labels >= 0))[:_ROWS]
    if min(len(np.unique(column)) for column in points[some].T) <= _FEW_VALUES:
        return None
    from kentroid.init.neighbourhoods import distinct_sample  # which other fits should not wait for
    from kentroid.solvers.linked.solver import Linked, agreement

    metric = "cosine" if model.objective.unit_rows else "euclidean"
    rows = as_data(points[some], weights[some], metric=metric, n_jobs=1)  # threads take longer to set up
    graph = Linked().graph(distinct_sample(rows, 1, rng), 1, rng)
    groups = graph.merged(graph.apart)
    if graph.cut_between(groups) > _CLEAR_CUT * graph.apart:
        return None
    count = int((np.bincount(groups, graph.sizes) >= _LEAST_SHARE * graph.sizes.sum()).sum())
    if (
        count < 2
        or agreement(groups[rows.nearest(graph.centers)], labels[some], rows.weights) >= _SAME_CLUSTERS
    ):
        return None
    return f"If clusters need not be round, the rows form {count} clear groups. To get them, add --shape any."
