"""Where the command and the estimators meet."""

from kentroid.data.base import Data
from kentroid.data.local import LocalData
from kentroid.data.trimming import trimmed
from kentroid.fitting.means import fit_means
from kentroid.fitting.options import Options
from kentroid.fitting.result import Fit


def fit(rows: Data, options: Options) -> Fit:
    options.check()
    k = options.n_clusters
    least = 1 if isinstance(k, str) else k[0] if isinstance(k, range | tuple) else int(k)
    if not isinstance(rows, LocalData):  # what lazy rows cannot serve is refused before they are computed
        trimmed(rows, options.trim)
        if options.method != "lloyd":
            from kentroid.data.metrics import require_array

            require_array(rows)
    check_rows(rows, least)
    fit_one = fit_means
    if options.method != "lloyd":
        from kentroid.fitting import medoids  # with kernels that means never need

        rows, fit_one = medoids.checked_rows(rows), medoids.fit_medoids
    if isinstance(k, str | range | tuple):
        from kentroid.selection.search import search

        return search(rows, options, fit_one)
    return fit_one(rows, least, options)


def check_rows(rows: Data, k: int) -> None:
    if k > rows.n:
        raise ValueError(f"n_samples={rows.n} should be >= n_clusters={k}.")
    rows.check()
