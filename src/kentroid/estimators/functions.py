"""scikit-learn's two k-means functions. They do not import it, so a short script starts fast."""

from typing import Any

import numpy as np

from kentroid.data.matrix import as_matrix, computed, distance_dtype
from kentroid.data.sources import as_data
from kentroid.estimators.conventions import options_from, progress_for, warn_of_empty_clusters
from kentroid.fit import fit
from kentroid.fitting.parameters import RULES, check_parameters, seed_from, whole
from kentroid.init.plus_plus import plus_plus_indices
from kentroid.solvers import ALGORITHMS, SOLVERS


def k_means(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    verbose: int = 0,
    tol: float = 1e-4,
    random_state: Any = None,
    copy_x: bool = True,
    algorithm: str = "auto",
    return_n_iter: bool = False,
    metric: str = "euclidean",
    n_jobs: int | None = None,
) -> tuple[Any, ...]:
    """The centres, labels and inertia that `KMeans` finds, and with `return_n_iter` its iterations."""
    check_parameters(parameters := dict(locals()))
    rows = as_data(X := as_matrix(X), sample_weight, metric=metric, n_jobs=n_jobs)
    with progress_for(verbose) as progress:
        solver = SOLVERS[ALGORITHMS[algorithm]](max_iter, tol, progress)
        model, labels, *_ = fit(rows, options_from(parameters, X, solver))
    warn_of_empty_clusters(model)
    return (model.centers, labels, model.inertia, model.n_iter)[: 4 if return_n_iter else 3]


def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    x_squared_norms: Any = None,
    random_state: Any = None,
    n_local_trials: int | None = None,
    n_jobs: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Starting centres by greedy k-means++, and their row numbers. `x_squared_norms` is not needed."""
    check_parameters(locals(), RULES | {"n_clusters": whole(1)})
    rows = as_data(computed(X), sample_weight, n_jobs=n_jobs)
    rng = np.random.default_rng(seed_from(random_state))
    rows.check_fittable(n_clusters)
    indices = plus_plus_indices(rows, n_clusters, rng, n_local_trials)
    return rows.take(indices).astype(distance_dtype(rows.X.dtype)), indices
