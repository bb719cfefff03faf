"""Whether sketches pay, and how long they should be. No label depends on the answer."""

import numpy as np

from kentroid.kernels.assign.quantisation import Quantised, make_quantised
from kentroid.kernels.assign.sketch import LONGEST_SKETCH, quantised_basis
from kentroid.kernels.assign.sketch_axes import orthonormal, products
from kentroid.kernels.data.dense import Dense, describe
from kentroid.kernels.data.scaling import Scaling, scale_rows
from kentroid.kernels.simd.vector import WIDTH
from kentroid.linalg import leading_subspace

WORTH_A_TRIAL = 4e9
"""n k d, from which a trial costs little beside one pass over the rows."""
_LENGTHS = np.array([24, 32, 48, 64, 96, LONGEST_SKETCH])  # tried in turn, each up to 1.5 times the last
_PANELS, _CENTERS = 4, 384  # in the trial: more would estimate better, and take longer
_OVERHEAD = 16  # ranking a centre costs as much as this many features
_SHORT, _WORTH_LONG = 48, 12  # longer sketches are tried only with this many times the work
_MAX_COST = 0.7  # of a pass without sketches; the rest allows for the error of a small trial
_SAFETY = 0.02  # of a row's squared norm: stands in for the margins of the real test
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
    with np.errstate(all="ignore"):
        points = np.empty((k, d), np.float32)
        scale_rows(describe(centers), np.arange(k), scaling, points)
        axes = _principal_axes(points[:: 1 + k // _CENTERS], lengths[-1] - 1)
        costs = k * (lengths + _OVERHEAD) + d * (lengths + _finalists(rows, points, axes, lengths))
    pays = costs.min() < _MAX_COST * k * (d + _OVERHEAD)
    return quantised_basis(axes[: lengths[costs.argmin()] - 1]) if pays else NO_BASIS


def _principal_axes(points: np.ndarray, count: int) -> np.ndarray:
    """Orthonormal, and roughly the leading ones in order: a step of subspace iteration."""
    norms = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
    points = np.where(norms < np.inf, points / np.maximum(norms, 1), 0)  # caps a far centre's weight
    columns = np.ascontiguousarray(points.T)
    mixes = np.random.default_rng(0).standard_normal((count, len(points)), np.float32)
    start = orthonormal(products(mixes, columns))
    return leading_subspace(lambda axes: products(products(axes, points), columns), start, 1, orthonormal)


def _finalists(rows: np.ndarray, centers: np.ndarray, axes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """For each length of sketch, the centres that a panel of these rows must still score in full."""
    row_norms, center_norms = (np.einsum("ij,ij->i", points, points) for points in (rows, centers))
    nearest = (center_norms - 2 * products(rows, centers)).min(axis=1, keepdims=True)
    along_rows, along_centers, counts = products(rows, axes), products(centers, axes), []
    for length in lengths:
        x, c = along_rows[:, : length - 1], along_centers[:, : length - 1]
        x, c = (
            np.c_[z, np.sqrt(abs(norms - (z * z).sum(axis=1)))]
            for z, norms in ((x, row_norms), (c, center_norms))
        )
        ruled_out = center_norms - 2 * products(x, c) > nearest + _SAFETY * row_norms[:, None]
        counts.append((~ruled_out.reshape(-1, WIDTH, len(c)).all(axis=1)).sum(axis=1).mean())
    return np.array(counts)
