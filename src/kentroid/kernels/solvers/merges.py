"""Which cluster each one would best be merged with."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from kentroid.kernels.jit import kernel
from kentroid.kernels.simd.tile import make_tile, squared_difference
from kentroid.kernels.simd.vector import WIDTH, load, minimum, store, where

HEIGHT = 4
_tile = make_tile(squared_difference, HEIGHT)


@intrinsic
def _quotient(_: Any, a: Any, b: Any) -> Any:
    return a(a, b), lambda _, builder, sig, args: builder.fdiv(*args)


@kernel
def cheapest_merges(
    means: np.ndarray,
    panels: np.ndarray,
    inverse_weights: np.ndarray,
    arange: np.ndarray,
    partners: np.ndarray,
    costs: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Lower the `costs` of the clusters in panels first:last to the least that a merge adds (Ward 1963).

    `inverse_weights` is 1 / weight. `arange` lists the clusters, filled up to whole panels with repeats.
    """
    for panel in range(first, last):
        at = panel * WIDTH
        numbers, own = load(arange, at), load(inverse_weights, at)
        least, partner = load(costs, at), numbers
        for top in range(0, means.shape[0], HEIGHT):
            squared = _tile(means, arange, top, panels, panel, 0, means.shape[1])
            for r in range(HEIGHT):
                j = arange[top + r]
                cost = where(numbers == j, least, _quotient(squared[r], own + inverse_weights[j]))
                partner = where(cost < least, j, partner)
                least = minimum(cost, least)
        store(costs, at, least)
        store(partners, at, partner)
