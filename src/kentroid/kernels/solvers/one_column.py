"""Optimal k-means of sorted values, by a search for the penalty at which the best cuts make k clusters.

The least inertia is convex in k, so such a penalty exists (Aggarwal, Schieber and Tokuyama 1994; Grønlund et
al. 2017, section 2.4). Neither memory nor the time of a trial grows with k.
"""

import math

import numpy as np
from numpy import uint64

from kentroid.kernels.jit import Array1D, Array2D, inline, kernel, routine
from kentroid.kernels.solvers.penalised_cuts import Line, joined, penalised_cuts

_RANGE = 1e100  # the values' range is scaled to this, so that weighted squares stay well inside float64
_PIECES = 4  # for each cluster, in the first guess at the penalty: fewer misjudge the tails
_GROUPS = 32  # for each cluster, in the coarse copy: its cuts then cost about 0.1% more than the best
_LEAST_PENALTY = 1e-300  # so that it has a logarithm
_ROUNDING = 1e-12  # a relative change in inertia that is no progress


@inline
def _merge_ties(values: np.ndarray, weights: np.ndarray, line: Line) -> int:
    """Put the distinct values of positive weight on the line, and return their count."""
    n = 0
    for row in range(values.shape[0]):
        weight = weights[row] if weights.shape[0] else 1.0
        if n and values[row] == line.values[uint64(n - 1)]:
            line.weights[uint64(n - 1)] += weight
        elif weight > 0:
            line.values[uint64(n)], line.weights[uint64(n)] = values[row], weight
            n += 1
    return n


@routine
def _part(line: Line, start: int, end: int, scale: float) -> tuple[float, float, float]:
    part, previous = (0.0, 0.0, 0.0), line.values[start]
    for at in range(start, end):
        value = line.values[uint64(at)]
        part, previous = joined(part, (value - previous) * scale, line.weights[uint64(at)]), value
    return part


@inline
def _first_penalty(line: Line, n: int, k: int, scale: float) -> float:
    """For a smooth density, the least inertia is A^3 / k^2, where A sums the cube roots of its pieces'."""
    pieces, roots = min(_PIECES * k, n // 2), 0.0
    for piece in range(pieces):
        start, end = n * piece // pieces, n * (piece + 1) // pieces
        roots += math.exp(math.log(_part(line, start, end, scale)[0]) / 3)
    return 2 * (roots / k) ** 3


@inline
def _coarsen(line: Line, n: int, k: int, scale: float, penalty: float, coarse: Line) -> int:
    """Put the means of short, tight groups of values on the `coarse` line, and return their count."""
    longest, most = n // (_GROUPS * k), penalty / _GROUPS**3
    count, start, part = 0, 0, (0.0, line.weights[0], 0.0)
    for at in range(1, n + 1):
        previous = line.values[uint64(at - 1)]
        grown = joined(part, (line.values[uint64(at)] - previous) * scale, line.weights[uint64(at)])
        if at == n or at - start == longest or grown[0] > most:
            coarse.values[count], coarse.weights[count] = previous - part[2] / scale, part[1]
            count, start, grown = count + 1, at, (0.0, line.weights[uint64(at)], 0.0)
        part = grown
    return count


@inline
def _log_odds(count: int, n: int) -> float:
    """About linear in the logarithm of the penalty, with a slope of -1/3, from few clusters to almost n."""
    return math.log(count / (n + 1 - count))


@inline
def _splice(few: np.ndarray, n_few: int, many: np.ndarray, k: int) -> None:
    """Make `many` k clusters, by changing over to `few` where a cluster of that holds one of its own.

    If both are best at one penalty, then by the quadrangle inequality the result is too.
    """
    extra, cluster = k - n_few, 1
    while many[cluster + extra] > few[cluster]:
        cluster += 1
    for later in range(cluster, n_few + 1):
        many[later + extra] = few[later]


@routine
def _search(line: Line, n: int, k: int, scale: float, penalty: float, cuts: np.ndarray) -> tuple[int, float]:
    """From a guess at `penalty`: the line of `cuts` with the best k < n clusters, and their penalty."""
    few, many, tried = 0, 1, 2  # the nearest results on either side of k, and the latest
    cuts[few, 0], cuts[few, 1] = 0, n
    if k == 1:
        return few, penalty
    n_few, n_many, few_inertia, many_inertia, high, low = 1, n, np.nan, 0.0, np.inf, 0.0
    on_chord, trials = False, 0
    while True:
        count = penalised_cuts(line, n, scale, penalty, cuts[tried])
        if count == k or line.stop[0]:
            return tried, penalty
        if not trials:  # only now, since the first guess is often right
            few_inertia = _part(line, 0, n, scale)[0]
            for cut in range(n + 1):
                cuts[many, cut] = cut
        inertia, trials = 0.0, trials + 1
        for cluster in range(count):
            inertia += _part(line, cuts[tried, cluster], cuts[tried, cluster + 1], scale)[0]
        gained = n_few < count < n_many or (count == n_few and inertia < few_inertia * (1 - _ROUNDING))
        if n_few <= count < k:
            few, tried, n_few, few_inertia, high = tried, few, count, inertia, penalty
        elif k < count <= n_many:
            many, tried, n_many, many_inertia, low = tried, many, count, inertia, penalty
        if on_chord and not gained:  # nothing lies below the chord, so both of its ends are best
            _splice(cuts[few], n_few, cuts[many], k)
            return many, penalty

        # Interpolation is fast where the inertia falls smoothly with k. The chord always gains, or ends.
        bracketed = low > 0 and high < np.inf
        on_chord = not gained or (bracketed and trials % 4 == 0) or penalty == 0
        if on_chord:
            penalty = max(few_inertia - many_inertia, 0.0) / (n_many - n_few)
        elif bracketed:
            share = (_log_odds(k, n) - _log_odds(n_few, n)) / (_log_odds(n_many, n) - _log_odds(n_few, n))
            penalty = math.exp((1 - share) * math.log(high) + share * math.log(low))
        else:  # ever longer steps, until k is passed
            step = 3 * trials**2 * (_log_odds(count, n) - _log_odds(k, n))
            penalty = min(max(penalty * math.exp(step), _LEAST_PENALTY), few_inertia)


@inline
def _mean(line: Line, start: int, end: int) -> float:
    """From the heaviest value, so that the offsets which count most are the smallest."""
    heaviest, weight, moment = start, 0.0, 0.0
    for at in range(start, end):
        heaviest = at if line.weights[uint64(at)] > line.weights[uint64(heaviest)] else heaviest
    origin, unit = line.values[heaviest], 1 / line.weights[heaviest]
    for at in range(start, end):
        weight += line.weights[uint64(at)] * unit
        moment += line.weights[uint64(at)] * unit * (line.values[uint64(at)] - origin)
    return origin + moment / weight


@kernel
def optimal_centers(
    values: Array2D[np.float64],
    weights: Array2D[np.float64],
    line: Line,
    coarse: Line,
    cuts: Array2D[np.int64],
    centers: Array2D[np.float64],
) -> None:
    """The rising centres for each line of sorted `values`. With too few values, the last centre repeats.

    `weights` with no columns mean ones. `cuts` is space for three lines of n + 1.
    """
    k = centers.shape[1]
    for problem in range(values.shape[0]):
        n = _merge_ties(values[problem], weights[problem], line)
        if n <= k:
            for cluster in range(k):
                centers[problem, cluster] = line.values[min(cluster, n - 1)]
            continue
        scale = _RANGE / max(line.values[n - 1] - line.values[0], 1 / _RANGE)
        penalty = _first_penalty(line, n, k, scale)
        if n >= 2 * _GROUPS * k:  # trials on a coarse copy are cheap, and mostly leave just one to make here
            groups = _coarsen(line, n, k, scale, penalty, coarse)
            penalty = _search(coarse, groups, k, scale, penalty, cuts)[1]
        best = cuts[_search(line, n, k, scale, penalty, cuts)[0]]
        if line.stop[0]:
            return
        for cluster in range(k):
            centers[problem, cluster] = _mean(line, best[cluster], best[cluster + 1])


@inline
def _first_tied(value: float, centers: np.ndarray, nearest: int, squared: float) -> int:
    """Distances fall up to the `nearest` centre, and any number may tie with it by repeats or rounding."""
    first = 0
    while first < nearest:
        middle = (first + nearest) // 2
        first, nearest = (
            (first, middle) if (value - centers[middle]) ** 2 == squared else (middle + 1, nearest)
        )
    return first


@kernel
def label_values(
    values: Array2D[np.float64],
    weights: Array2D[np.float64],
    centers: Array2D[np.float64],
    labels: Array2D[np.int32],
    inertias: Array1D[np.float64],
) -> None:
    """Each value's nearest of its line's rising centres, the lowest on a tie, by bisection."""
    for problem in range(values.shape[0]):
        own, inertia = centers[problem], 0.0
        for row in range(values.shape[1]):
            value, label, span = values[problem, row], 0, own.shape[0]
            while span > 1:
                middle = label + span // 2
                nearer = abs(value - own[uint64(middle)]) < abs(value - own[uint64(middle - 1)])
                label += span // 2 * (nearer | (own[uint64(middle)] <= value))
                span -= span // 2
            squared = (value - own[uint64(label)]) ** 2
            if label and (value - own[uint64(label - 1)]) ** 2 == squared:
                label = _first_tied(value, own, label, squared)
            labels[problem, row] = label
            inertia += squared * weights[problem, row] if weights.shape[1] else squared
        inertias[problem] = inertia
