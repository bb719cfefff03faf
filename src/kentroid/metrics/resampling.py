"""How well clusters survive a fit on resampled rows (Hennig 2007)."""

from dataclasses import replace

import numpy as np

from kentroid.data.base import Data
from kentroid.data.local import LocalData
from kentroid.fitting.options import Options
from kentroid.fitting.restarts import fit_given_k
from kentroid.init import STARTS
from kentroid.init.base import start_at
from kentroid.init.plus_plus import representative_sample
from kentroid.metrics.scatter import cluster_means
from kentroid.metrics.strata import stratified_sample
from kentroid.model.labelling import label_rows
from kentroid.model.record import Model
from kentroid.solvers.base import silent
from kentroid.support import Need

_ROWS, _ROWS_PER_CLUSTER = 2000, 20
"""The size of a resample. With more rows than this, k-means returns to nearly any split."""
_FEWEST, _MOST, _ERROR = 10, 40, 0.02
"""Resamples, and the standard error of each cluster's value at which they stop."""


def model_stability(model: Model, rows: Data, options: Options) -> np.ndarray:
    """The `cluster_stability` of the clusters that the model gives these rows."""
    if options.limits_sizes:
        raise ValueError("stability does not work with size limits, which draw borders whatever the rows.")
    rows.check_fittable(model.k)
    if rows.supports(Need.COORDINATES):
        size = 2 * max(_ROWS, _ROWS_PER_CLUSTER * model.k)
        rows = representative_sample(rows, model.k, np.random.default_rng(0), size)
    local = rows.in_memory()
    if local.supports(Need.COORDINATES):
        order = sort_keys(local).argsort(kind="stable")
        local = local.among(order, local.every_weight()[order])
    return cluster_stability(local.narrowed()[0], label_rows(model, local), model.k, options)


def sort_keys(rows: LocalData) -> np.ndarray:
    """Places along a fixed direction. Draws from rows in this order are the same after any shuffle."""
    X = rows.matrix()
    return X @ np.random.default_rng(0).normal(size=X.shape[1])


def cluster_stability(
    rows: LocalData, labels: np.ndarray, k: int, options: Options, bar: float = 0
) -> np.ndarray:
    """Each cluster's mean Jaccard similarity to its best match in fresh fits; 0 for an empty cluster.

    The rows get random weights (the Bayesian bootstrap), so no small cluster is lost by chance. Trimmed
    rows take no part. The draws are always the same, and stop once a cluster is sure to stay below `bar`.
    """
    rng, counted = np.random.default_rng(0), np.flatnonzero(rows.weighted(labels >= 0))
    if not len(counted):
        return np.zeros(k)
    clusters, firsts, codes = np.unique(labels[counted], return_index=True, return_inverse=True)
    strata = firsts.argsort().argsort()[codes]  # so that the draws do not depend on the clusters' numbers
    solver = replace(options.solver, progress=silent, effort=1 / 2)
    quick = replace(options, solver=solver, n_init=1, refine=True, trim=0.0, max_samples=None)
    size, found = max(_ROWS, _ROWS_PER_CLUSTER * k), []
    for done in range(1, _MOST + 1):
        drawn, weights = stratified_sample(strata, size, rng, rows.every_weight()[counted])
        indices = counted[drawn]
        resample = rows.among(indices, weights * rng.exponential(size=len(indices))).constrained(
            quick.constraint
        )
        fresh = fit_given_k(resample, len(clusters), STARTS["k-means++"], replace(quick, seed=done))
        # The clusters' own start competes, or an optimum that a quick fit misses would seem unstable.
        start = start_at(_centers(resample, strata[drawn], len(clusters), solver.kind))
        kept = fit_given_k(resample, len(clusters), start, replace(quick, seed=done, refine=False))
        fitted = min(fresh, kept, key=lambda fitted: fitted.model.inertia)
        found.append(best_jaccard(labels[indices], fitted.labels, weights, k)[clusters])
        means, errors = np.mean(found, axis=0), np.std(found, axis=0) / np.sqrt(done)
        if done >= _FEWEST and (errors.max() < _ERROR or (means + 2 * errors < bar).any()):
            break
    return np.bincount(clusters, means, k)


def _centers(rows: LocalData, labels: np.ndarray, k: int, kind: str) -> np.ndarray:
    return np.unique(labels, return_index=True)[1] if kind == "medoid" else cluster_means(rows, labels, k)


def best_jaccard(labels: np.ndarray, others: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """For each label below k, the most that it shares with one of the `others`, over their union."""
    pairs, at = np.unique(labels.astype(np.int64) * k + others, return_inverse=True)
    shared, (own, other) = np.bincount(at, weights), np.divmod(pairs, k)
    unions = np.bincount(own, shared)[own] + np.bincount(other, shared)[other] - shared
    best = np.zeros(k)
    np.maximum.at(best, own, (shared / unions).clip(max=1))
    return best
