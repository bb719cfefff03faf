"""Fit the report's sample at the values of k around the chosen one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kentroid.data.sources import as_data
from kentroid.fit import fit
from kentroid.fitting.options import Options
from kentroid.metrics.resampling import cluster_stability
from kentroid.report.alternatives import Alternative
from kentroid.report.findings import Findings
from kentroid.report.profiles import profile_clusters
from kentroid.report.traits import find_traits
from kentroid.report.variables import Variable
from kentroid.selection import STABLE

_MAX_CLUSTERS = 16  # whose blocks can be read in the diagram
_REACH = 2  # values of k on each side


def alternatives(
    findings: Findings, variables: Sequence[Variable], options: Options, n_jobs: int | None
) -> Iterator[Alternative]:
    """By rising k, with the fit itself among them. `variables` hold the sample's rows."""
    model, sample = findings.model, findings.sample
    if model.k > _MAX_CLUSTERS or findings.stability is None:
        return
    scores = findings.choice.scores if findings.choice else {}
    pairs = zip(scores.get("k", ()), scores.get("stability", ()), strict=False)
    known = {int(k): float(stability) for k, stability in pairs if np.isfinite(stability)}
    rows = as_data(sample.points, sample.weights, metric=model.metric, n_jobs=n_jobs)
    init = options.init if isinstance(options.init, str) else "k-means++"
    for k in _neighbours(model.k, [k for k, stability in known.items() if stability >= STABLE]):
        if k == model.k:
            yield Alternative(k, sample.labels, float(findings.stability.min()), ())
            continue
        at_k = replace(options, n_clusters=k, candidates=(), init=init, max_samples=None)
        try:
            labels = fit(rows, at_k).labels
        except ValueError:  # too few rows for this k, or limits on size that it cannot meet
            continue
        if len(np.unique(labels[labels >= 0])) == k:
            stability = known.get(k) or float(cluster_stability(rows, labels, k, at_k, STABLE).min())
            profiles = profile_clusters(variables, labels, k, sample.weights)
            yield Alternative(k, labels, stability, find_traits(variables, profiles, labels, sample.weights))


def _neighbours(k: int, good: Sequence[int]) -> list[int]:
    """Those within reach, and on each side the nearest that is known to be good."""
    below = max((each for each in good if each < k), default=k)
    above = min((each for each in good if k < each <= _MAX_CLUSTERS), default=k)
    return sorted(
        {each for each in (below, *range(k - _REACH, k + _REACH + 1), above) if each > 1 or each == k}
    )
