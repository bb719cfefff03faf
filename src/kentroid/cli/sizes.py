"""`--size` and `--balanced`."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kentroid.data.base import Data
from kentroid.fitting.options import Options
from kentroid.fitting.restarts import Fit

_TRIES, _GROWTH = 8, 1.02
"""Of more and more clusters, where whole rows of unequal weights do not fit the fewest."""


def fit_fewest(fit: Callable[[Data, Options], Fit], rows: Data, options: Options) -> Fit:
    """With the fewest clusters that hold all rows under the cap."""
    from kentroid.assign.size_limits import LimitsMissed, fewest_clusters  # other fits need not wait for it

    k = fewest_clusters(rows.in_memory(), options.size_max)
    for _ in range(_TRIES):
        try:
            return fit(rows, replace(options, n_clusters=k))
        except LimitsMissed:
            more = min(math.ceil(k * _GROWTH), rows.n)
            if more * (options.size_min or 0) > rows.weights.sum() * rows.weight_unit:
                raise
            k = more
    return fit(rows, replace(options, n_clusters=k))


def limits_step(options: Options, weight_column: str | None) -> str:
    """A sentence for the summary."""
    what = f"total {weight_column}" if weight_column else "number of rows"
    if options.balanced:
        return f"Every cluster has the same {what}, as nearly as whole rows allow (--balanced)."
    if np.ndim(options.size_min) or np.ndim(options.size_max):
        return f"Each cluster has its own limits on its {what} (--size)."
    sides = (("at least", options.size_min), ("at most", options.size_max))
    said = " and ".join(f"{side} {size:,.12g}" for side, size in sides if size is not None)
    return f"A cluster's {what} is {said} (--size)."
