"""The means of clusters of sparse rows.

A cluster's rows are summed as offsets from its heaviest row, the *anchor*. So an offset in the data costs
no precision, equal rows have themselves as their mean, and a column that no row stores stays zero.
"""

import numpy as np

from kentroid.kernels.data.dense import row_factor
from kentroid.kernels.jit import Array1D, Array2D, kernel
from kentroid.kernels.simd.vector import prefetch
from kentroid.kernels.sparse.csr import Sparse, value_at

_ANCHOR, _OFFSETS, _STORED_WEIGHT = range(3)
_AHEAD = 8  # members to prefetch, since their rows lie too far apart for the CPU to guess


def make_scratch(d: int) -> np.ndarray:
    return np.zeros((d, 3))


@kernel
def summarise(
    data: Sparse,
    members: Array1D[np.int64],
    weights: Array1D[np.float64],
    scratch: Array2D[np.float64],
    mean: Array1D[np.float64],
) -> tuple[float, float]:
    """Set the `mean` of some rows, and return their weight and their weighted squared distances from it.

    `weights` has an entry for each member. `scratch` is zero before and after.
    """
    heaviest = 0
    for member in range(members.shape[0]):
        heaviest = member if weights[member] > weights[heaviest] else heaviest
    anchor = members[heaviest]
    for at in range(data.starts[anchor], data.starts[anchor + 1]):
        scratch[data.columns[at], _ANCHOR] = value_at(data, at) * row_factor(data.values, anchor)

    total = squares = 0.0
    for member in range(members.shape[0]):
        row, weight = members[member], weights[member]
        coming = data.starts[members[member + _AHEAD if member + _AHEAD < members.shape[0] else member]]
        prefetch(data.values.address + (coming << data.values.dtype))
        factor, squared = row_factor(data.values, row), 0.0
        for at in range(data.starts[row], data.starts[row + 1]):
            column = data.columns[at]
            offset = value_at(data, at) * factor - scratch[column, _ANCHOR]
            scratch[column, _OFFSETS] += weight * offset
            scratch[column, _STORED_WEIGHT] += weight
            squared += offset * offset
        total += weight
        squares += weight * squared

    centred = 0.0
    for f in range(mean.shape[0]):
        base, absent = scratch[f, _ANCHOR], total - scratch[f, _STORED_WEIGHT]
        offset = (scratch[f, _OFFSETS] - absent * base) / total
        mean[f] = base + offset
        squares += absent * base * base
        centred += offset * offset
        scratch[f, _ANCHOR] = scratch[f, _OFFSETS] = scratch[f, _STORED_WEIGHT] = 0.0
    scatter = squares - total * centred
    return total, scatter if scatter > 0 else 0.0
