"""The comparison of variants, from Python."""

from typing import Any

from kentroid.comparison import RUNS, Comparison, compare_variants
from kentroid.data.matrix import computed
from kentroid.data.sources import as_data
from kentroid.fitting.parameters import seed_from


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
    rows = as_data(computed(X), n_jobs=n_jobs)
    return compare_variants(rows, n_clusters, truth, runs, seed_from(random_state))
