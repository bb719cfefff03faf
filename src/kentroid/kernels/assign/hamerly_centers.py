"""The centres in the float32 layouts that `hamerly` reads, and the search for those near a point."""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint32

from kentroid.kernels.data.dense import Dense
from kentroid.kernels.data.scaling import (
    OUT_OF_RANGE,
    ROUND_UP,
    ZERO,
    Scaling,
    drift_of,
    less_margin,
    scale_value,
)
from kentroid.kernels.jit import Array1D, Array2D, Array3D, kernel, routine
from kentroid.kernels.simd.ranking import ALL_LANES, list_lanes
from kentroid.kernels.simd.tile import aligned_zeros, padded
from kentroid.kernels.simd.vector import WIDTH, bits, fma, load, splat, store


class PackedCenters(NamedTuple):
    """Scaled centres. Places past the last centre are infinitely far."""

    flat: Array2D[np.float32]  # (places, d): -2 c
    panels: Array3D[np.float32]  # the same, as panels
    norms: Array1D[np.float32]  # (places,): |c|^2, less the margin
    scaled: Array2D[np.float32]  # (places, d): c
    penalties: Array1D[np.float32]  # (places,): 0, or the norm of a place that is out of range
    gap_losses: Array1D[
        np.float32
    ]  # (k,): a centre's drift plus the largest of the others, which its rows' gaps lose
    margin: float32


def make_centers(k: int, d: int, margin: float32) -> PackedCenters:
    places = padded(k + 1)  # one more, to fill up lists of candidates with
    panels = aligned_zeros((places // WIDTH, d, WIDTH))
    norms = np.full(places, np.inf, float32)
    flat, scaled = np.zeros((2, places, d), float32)
    return PackedCenters(flat, panels, norms, scaled, norms.copy(), np.empty(k, float32), margin)


@kernel
def scale_centers(
    centers: Dense, previous: Array2D[np.float64], scaling: Scaling, packed: PackedCenters
) -> float:
    """Scale the centres and note how far they have moved. Returns their least squared norm."""
    flat, panels, norms, scaled, penalties, gap_losses, margin = packed
    first = second = ZERO
    least = np.inf
    for j in range(centers.n):
        norm = 0.0
        for f in range(centers.d):
            scaled[j, f] = value = scale_value(centers, j, f, scaling)
            norm += value * value
        least = norm if norm < least else least
        in_range = norm < 10 * OUT_OF_RANGE
        norms[j] = less_margin(float32(norm), margin) if in_range else OUT_OF_RANGE
        penalties[j] = ZERO if in_range else OUT_OF_RANGE
        for f in range(centers.d):
            scaled[j, f] = scaled[j, f] if in_range else ZERO
            flat[j, f] = panels[j // WIDTH, f, j % WIDTH] = -2 * scaled[j, f]
        gap_losses[j] = drift = drift_of(centers, previous, j, scaling.scale)
        if drift > first:
            first, second = drift, first
        elif drift > second:
            second = drift
    for j in range(centers.n):
        gap_losses[j] = (gap_losses[j] + (second if gap_losses[j] == first else first)) * ROUND_UP
    return least


@routine
def centers_within(
    point: np.ndarray, norm: float, limit: float, packed: PackedCenters, masks: np.ndarray, out: np.ndarray
) -> int:
    """List the centres with a lower bound of at most `limit` from a point. `norm` is less the margin."""
    k, d = packed.gap_losses.shape[0], point.shape[0]
    for first in range(0, k, WIDTH):
        lower_bounds = load(packed.norms, first) + norm
        for f in range(d):
            lower_bounds = fma(load(packed.panels, first * d + f * WIDTH), point[f], lower_bounds)
        masks[uint32(first) // WIDTH] = bits(lower_bounds > limit) ^ ALL_LANES
    count = list_lanes(masks, k, out)
    store(out, count, splat(uint32(k)))
    return count
