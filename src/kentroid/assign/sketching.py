"""Whether sketches pay, and how long they should be. No label depends on the answer."""

import numpy as np

from kentroid.kernels.assign.integer_products import FAST_BYTES
from kentroid.kernels.assign.quantisation import Quantised, make_quantised
from kentroid.kernels.assign.sketch import LONGEST_SKETCH, quantised_basis
from kentroid.kernels.assign.sketch_axes import orthonormal, products
from kentroid.kernels.assign.sketch_scoring import FEW_LANES
from kentroid.kernels.data.dense import Dense, describe
from kentroid.kernels.data.scaling import Scaling, scale_rows
from kentroid.kernels.simd.vector import WIDTH

WORTH_A_TRIAL = 4e9
"""n k d, from which a trial costs little beside one pass over the rows."""
_LENGTHS = np.array([16, 32, 48, 64, 96, LONGEST_SKETCH])  # whole words, in bytes too
_PANELS = 4  # in the trial: more would estimate better, and take longer
_CENTERS_PER_AXIS = 8  # in the trial: with fewer, the axes fit only the centres that they were found from
_OVERHEAD = 22  # ranking a centre costs as much as this many features in int16
_SHORT, _WORTH_LONG = 48, 10  # longer sketches are tried only with this many times the work
_MAX_COST = 0.8  # of a pass without sketches; the rest allows for the error of a small trial
_SAFETY = 0.02  # of a row's squared norm: stands in for the margins of the real test
_FEATURE = 0.5 if FAST_BYTES else 1  # the cost of a feature in the fastest format
NO_BASIS = make_quantised(0, 0)._replace(words=np.empty((0, 0), np.int32))


def useful_basis(data: Dense, order: np.ndarray, centers: np.ndarray, scaling: Scaling) -> Quantised:
    """Principal axes of the centres, if sketches on them save work on a few panels of the rows in `order`."""
    k, d = centers.shape
    work = data.n * k * d
    longest = _SHORT if work < _WORTH_LONG * WORTH_A_TRIAL else LONGEST_SKETCH
    lengths = _LENGTHS[min(d // 3, k // 3, longest) >= _LENGTHS]
    if work < WORTH_A_TRIAL or not len(lengths):
        return NO_BASIS
    firsts = np.linspace(0, len(order) // WIDTH - 1, _PANELS + 2)[1:-1].astype(int) * WIDTH
    rows = np.empty((_PANELS * WIDTH, d), np.float32)
    scale_rows(data, order[firsts[:, None] + np.arange(WIDTH)].ravel().astype(np.int64), scaling, rows)
    chosen = np.arange(0, k, -(-k // (_CENTERS_PER_AXIS * longest)))
    with np.errstate(all="ignore"):
        points = np.empty((len(chosen), d), np.float32)
        scale_rows(describe(centers), chosen, scaling, points)
        axes = _principal_axes(points, lengths[-1])
        finalists = k * _finalists(rows, points, axes, lengths)
    costs = k * (_FEATURE * lengths + _OVERHEAD) + d * (lengths + finalists)
    pays = costs.min() < _MAX_COST * k * (_FEATURE * d + _OVERHEAD)
    return quantised_basis(axes[: lengths[costs.argmin()]]) if pays else NO_BASIS


def _principal_axes(points: np.ndarray, count: int) -> np.ndarray:
    """Orthonormal, and roughly the leading ones in order: a step of subspace iteration."""
    norms = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
    points = points / np.maximum(norms, 1)  # caps a far centre's weight
    points[~(norms[:, 0] < np.inf)] = 0
    start = points[np.arange(count) * len(points) // count]
    return orthonormal(products(products(start, points), points.T))


def _finalists(rows: np.ndarray, centers: np.ndarray, axes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """For each length of sketch, the work in full that is left, as a share of that without sketches."""
    row_norms, center_norms = (np.einsum("ij,ij->i", points, points) for points in (rows, centers))
    nearest = (center_norms - 2 * products(rows, centers)).min(axis=1, keepdims=True)
    limits = nearest + _SAFETY * row_norms[:, None] - center_norms
    along_rows, along_centers, shares = products(rows, axes), products(centers, axes), []
    for length in lengths:
        x, c = (
            np.c_[z, np.sqrt(abs(norms - np.einsum("ij,ij->i", z, z)))]
            for z, norms in ((along_rows[:, :length], row_norms), (along_centers[:, :length], center_norms))
        )
        lanes = WIDTH - (products(-2 * x, c) > limits).reshape(_PANELS, WIDTH, -1).sum(axis=1, dtype=np.uint8)
        shares.append(lanes.clip(max=FEW_LANES).mean() / FEW_LANES)
    return np.array(shares)
