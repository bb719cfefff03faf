"""Ward's method on weighted points."""

import numpy as np

from kentroid.kernels.jit import Array1D, Array2D, kernel


@kernel
def ward_costs(
    means: Array2D[np.float64],
    weights: Array1D[np.float64],
    chain: Array1D[np.int64],
    costs: Array1D[np.float64],
) -> None:
    """What each merge of Ward's method (1963) adds to the inertia, in no order. The inputs are used up.

    A `chain` of nearest neighbours ends in a pair that are each other's nearest (Murtagh 1983).
    """
    done, length = 0, 0
    while done < len(costs):
        if not length:
            chain[0], length = 0, 1  # a merge keeps the lower number, so cluster 0 remains
        last, before, least, nearest = chain[length - 1], chain[max(length - 2, 0)], np.inf, 0
        for other in range(len(means)):
            if other != last and weights[other] > 0:
                cost = 0.0
                for f in range(means.shape[1]):
                    cost += (means[last, f] - means[other, f]) ** 2
                cost /= 1 / weights[last] + 1 / weights[other]
                if cost < least or (cost == least and other == before):
                    least, nearest = cost, other
        if nearest != before:
            chain[length] = nearest
            length += 1
            continue
        kept, gone = min(last, nearest), max(last, nearest)
        weights[kept] += weights[gone]
        for f in range(means.shape[1]):
            means[kept, f] += (means[gone, f] - means[kept, f]) * (weights[gone] / weights[kept])
        weights[gone], costs[done] = 0, least
        done, length = done + 1, length - 2
