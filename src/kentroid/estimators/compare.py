"""The comparison of variants, from Python."""

from typing import Any

from sklearn.utils import check_array

from kentroid.data.sources import as_data
from kentroid.estimators.base import seed_from
from kentroid.fitting.comparison import RUNS, Comparison, compare_variants


def compare(
    X: Any,
    n_clusters: int,
    *,
    truth: Any = None,
    runs: int = RUNS,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> Comparison:
    """Run every start with both centre rules, unrefined, and the default `KMeans`, on `runs` seeds each.

    The table holds inertia, iterations and time, and with the true classes in `truth` the matched accuracy.
    X is clustered as it is: standardise it first if its columns have different units.
    """
    rows = as_data(check_array(X, dtype="numeric", ensure_all_finite=False), n_jobs=n_jobs)
    return compare_variants(rows, n_clusters, truth, runs, seed_from(random_state))
