"""The cheapest merge for each cluster. Merging adds |a - b|^2 / (1 / w_a + 1 / w_b) (Ward 1963)."""

import numpy as np

from kentroid.kernels.jit import Array1D, Array2D, Array3D, kernel
from kentroid.kernels.simd.tile import HEIGHT, squares_tile
from kentroid.kernels.simd.vector import WIDTH, load, minimum, store, where


@kernel
def cheapest_merges(
    means: Array2D[np.float32],
    panels: Array3D[np.float32],
    inverse_weights: Array1D[np.float32],
    arange: Array1D[np.uint32],
    partners: Array1D[np.uint32],
    costs: Array1D[np.float32],
    first: int,
    last: int,
) -> None:
    """Lower the `costs` of the clusters in panels first:last to that of their cheapest merge.

    `arange` lists the clusters, padded to whole panels with repeats.
    """
    for panel in range(first, last):
        at = panel * WIDTH
        numbers, own = load(arange, at), load(inverse_weights, at)
        least, partner = load(costs, at), numbers
        for top in range(0, means.shape[0], HEIGHT):
            squared = squares_tile(means, arange, top, panels, panel, 0, means.shape[1])
            for r in range(HEIGHT):
                j = arange[top + r]
                cost = where(numbers == j, least, squared[r] / (own + inverse_weights[j]))
                partner = where(cost < least, j, partner)
                least = minimum(cost, least)
        store(costs, at, least)
        store(partners, at, partner)
