"""From the `init` option to starting centres."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kentroid.data.base import Data
from kentroid.data.local import refuse_values
from kentroid.fitting.options import Options
from kentroid.init import STARTS
from kentroid.init.isolated import DRAWN_TO_OUTLIERS, without_strays


def is_given(init: Any) -> bool:
    return not (isinstance(init, str) or callable(init))


def starts(rows: Data, k: int, options: Options, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The starting centres of each restart. A callable `init` is a `Start`."""
    init = options.init
    if is_given(init):
        yield checked_centers(init, k, rows.d)
        return
    usual = 10 if callable(init) or init == "random" else 1
    for _ in range(usual if options.n_init == "auto" else int(options.n_init)):
        if callable(init):
            yield checked_centers(init(rows, k, rng), k, rows.d)
        elif options.trim and init in DRAWN_TO_OUTLIERS:
            yield STARTS[init](without_strays(rows, k, options.trim, rng), k, rng)
        else:
            yield STARTS[init](rows, k, rng)


def checked_centers(centers: Any, k: int, d: int) -> np.ndarray:
    try:
        centers = np.array(centers, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"The 'init' parameter must give an array of numbers: {error}") from None
    if centers.ndim != 2 or len(centers) != k:
        raise ValueError(
            f"The shape of the initial centers {centers.shape} does not match the number of clusters {k}."
        )
    if centers.shape[1] != d:
        raise ValueError(
            f"The shape of the initial centers {centers.shape} does not match "
            f"the number of features of the data {d}."
        )
    refuse_values(centers, name="init")
    return centers
