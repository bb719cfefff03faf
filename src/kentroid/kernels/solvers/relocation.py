"""A local search on scaled rows: relocate a centre, move single rows, and keep the result if it is better.

Rows move by Hartigan's rule: leaving a cluster of n rows saves n / (n - 1) |x - c|^2, and joining one costs n
/ (n + 1) |x - c|^2. Each row keeps that saving and a lower bound on that cost, so a pass needs only the
centres that changed. Cluster k is the *pool*: it has no centre, and a row in it costs `cap`. It holds the
trimmed rows, and those of a relocated centre until they join another cluster.

Nothing here is exact. The caller checks the result on the real rows.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32

from kentroid.kernels.data.dense import RUN, load_run, splat_run
from kentroid.kernels.data.scaling import INFINITY
from kentroid.kernels.jit import Array1D, Array2D, Array3D, inline, kernel, routine
from kentroid.kernels.simd.tile import HEIGHT, squares_tile
from kentroid.kernels.simd.vector import (
    WIDTH,
    Vec,
    bits,
    first_bit,
    fma,
    load,
    minimum,
    splat,
    store,
    total,
    where,
    widen,
)

LABEL, LEAVE, JOIN = range(3)
"""The lines of `Search.rows`."""
SIZE, WEIGHT, INERTIA, CHANGED, MEAN = range(5)
"""The columns of `Search.clusters`; the mean takes the rest, padded as in `values`."""
# The entries of `Search.status`.
# Cycles spent: so far, at the last exact pass, at the last big gain.
WORK, LAST_EXACT, LAST_BIG_GAIN = range(3)
SETTLED, BEST, COST = range(3, 6)  # costs: before any relocation, the least, and on trial (-1 between trials)
FAILURES, RANDOM = range(6, 8)  # trials failed in a row; the state of the generator

# These trade time against inertia. Gains are shares of an average cluster's cost.
BIG_GAIN = 0.15  # a gain this large suggests that one centre had covered two clusters
_SMALL_GAIN = 1e-3  # a relocation that gains less is kept, but counts as a failure
_MIN_PASS_GAIN = 3e-4  # a pass that gains less ends the trial
_HORIZON = 5  # so does one whose gain, repeated this often, would not reach the best cost
_MAX_UTILITY_RATIO = 4  # skip a trial if the removal costs this many times the error to be split
_SKIP_FAILURE = 0.25  # such a skipped trial is cheap, so it counts as only this much of a failure
_POOL_CHANCE = 0.25  # how often a centre goes to the trimmed rows, which may hold a whole cluster
_WIDTH_CHANCE, _WIDTH_FEATURES = 0.7, 16  # how often, at most, to split by width; and the d for half of that
MODULUS = 2**31 - 1


class Search(NamedTuple):
    """The arrays whose first extent is 2 hold the arrangement on trial, then the best one."""

    panels: Array3D[np.float32]  # the rows, scaled; neighbours in space should be neighbours here
    values: Array2D[np.float32]  # the same row by row, with zeros up to whole runs
    weights: Array1D[np.float32]  # (padded n,) float32
    rows: Array3D[np.float32]  # (2, 3, padded n) float32; padding has the label -1
    clusters: Array3D[np.float64]  # (2, k + 1, MEAN + padded d) float64
    points: Array2D[np.float32]  # (k, d + 2) float32: each centre as a pass sees it, then its two factors
    arange: Array1D[np.uint32]  # 0 to k - 1, padded by HEIGHT with repeats
    changed: Array1D[np.uint32]  # the centres that have changed, padded likewise
    targets: Array1D[np.float32]  # (WIDTH,) float32: where the rows of a panel would go
    utilities: Array1D[np.float64]  # (k + 1,) what removing each centre would cost
    status: Array1D[np.float64]
    cap: np.float32  # a float32


def seed(rng: np.random.Generator) -> int:
    return 1 + int(rng.random() * (MODULUS - 1))


def branch(search: Search, rng: np.random.Generator) -> Search:
    """A copy that goes its own way. It shares what a search only reads."""
    own = ("rows", "clusters", "points", "changed", "targets", "utilities", "status")
    search = search._replace(**{name: getattr(search, name).copy() for name in own})
    search.status[RANDOM] = seed(rng)
    return search


@inline
def _uniform(status: np.ndarray) -> float:
    status[RANDOM] = np.int64(status[RANDOM]) * 48271 % MODULUS  # Park and Miller 1988
    return status[RANDOM] / MODULUS


@routine
def _scan(search: Search, panel: int, centers: np.ndarray, count: int, join: Vec) -> int:
    """Bring a panel up to date with some centres. Returns the rows that may gain by moving, as bits."""
    rows, points, d = search.rows, search.points, search.panels.shape[1]
    n, at = rows.shape[2], panel * WIDTH
    labels, leave = load(rows, at), load(rows, LEAVE * n + at)
    targets = splat(float32(points.shape[0]))
    for first in range(0, count, HEIGHT):
        squared = squares_tile(points, centers, first, search.panels, panel, 0, d)
        for r in range(HEIGHT):
            j = centers[np.uint32(first + r)]
            own = labels == float32(j)
            leave = where(own, squared[r] * points[j, d], leave)
            cost = where(own, INFINITY, squared[r] * points[j, d + 1])
            targets = where(cost < join, float32(j), targets)
            join = minimum(cost, join)
    store(rows, LEAVE * n + at, leave)
    store(rows, JOIN * n + at, join)
    store(search.targets, 0, targets)
    return bits(join < leave)


@routine
def _move(search: Search, row: int, target: int, checked: bool) -> None:
    """Move a row to `target`; if `checked`, only where that pays with the means as they are now."""
    values, clusters, rows = search.values, search.clusters, search.rows
    pool, weight = clusters.shape[1] - 1, np.float64(search.weights[row])
    source, d = np.uint32(rows[0, LABEL, row]), values.shape[1]
    left, joined = clusters[0, source, WEIGHT] - weight, clusters[0, target, WEIGHT] + weight
    if source != pool and (clusters[0, source, SIZE] < 2 or left < 1e-9 * weight):
        return
    old, new = source * clusters.shape[2] + MEAN, target * clusters.shape[2] + MEAN
    to_old = to_new = splat_run(0.0)
    for f in range(0, d, RUN):
        value = widen(load_run(values, row * d + f))
        away, toward = value - load_run(clusters, old + f), value - load_run(clusters, new + f)
        to_old, to_new = fma(away, away, to_old), fma(toward, toward, to_new)
    push, pull = weight / left if source != pool else 0.0, weight / joined
    saved = total(to_old) * (1 + push) if source != pool else float(search.cap)
    paid = total(to_new) * (1 - pull) if target != pool else float(search.cap)
    if checked and paid >= saved * (1 - 1e-9):
        rows[0, JOIN, row] = rows[0, LEAVE, row]  # not again, until a centre changes
        return
    for f in range(0, d, RUN):
        value = widen(load_run(values, row * d + f))
        for at, step in ((old + f, -push), (new + f, pull)):
            store(clusters, at, fma(value - load_run(clusters, at), step, load_run(clusters, at)))
    clusters[0, source, SIZE] -= 1
    clusters[0, target, SIZE] += 1
    clusters[0, source, WEIGHT], clusters[0, target, WEIGHT] = left, joined
    clusters[0, source, INERTIA] -= weight * saved
    clusters[0, target, INERTIA] += weight * paid
    clusters[0, source, CHANGED] = clusters[0, target, CHANGED] = 1
    # Both clusters have changed, so the next pass corrects these two.
    rows[0, LABEL, row], rows[0, LEAVE, row] = target, search.cap


@routine
def _place_centers(search: Search) -> int:
    """Put the points on the means. Lists the centres that have changed and returns their number."""
    clusters, points, changed = search.clusters, search.points, search.changed
    k, d, count = points.shape[0], search.panels.shape[1], 0
    for j in range(k):
        for f in range(d):
            points[j, f] = clusters[0, j, MEAN + f]
        # Hartigan's factors for a row of average weight. `_move` uses the row's own.
        size = clusters[0, j, SIZE]
        points[j, d] = size / (size - 1) if size > 1 else 0.0
        points[j, d + 1] = size / (size + 1) if size > 0 else 1.0
        changed[count] = j
        count += clusters[0, j, CHANGED] > 0
        clusters[0, j, CHANGED] = 0
    for spare in range(HEIGHT):
        changed[count + spare] = changed[0] if count else 0
    return count


@inline
def _column_work(search: Search) -> float:
    """About the cycles that one panel and one centre take."""
    return (search.panels.shape[1] + 5) * WIDTH / 14


@inline
def _pass(search: Search, checked: bool) -> float:
    """Move every row that gains by it, and return the cost."""
    k, n, d = search.points.shape[0], search.rows.shape[2], search.panels.shape[1]
    count = _place_centers(search)
    met = moved = 0
    for panel in range(n // WIDTH):
        if 2 * count < k:
            met += count + HEIGHT
            lower_bound = load(search.rows, JOIN * n + panel * WIDTH)
            if not _scan(search, panel, search.changed, count, lower_bound):
                continue
        met += k + HEIGHT
        movers = _scan(search, panel, search.arange, k, splat(search.cap))
        while movers:
            lane = first_bit(movers)
            movers &= movers - 1
            moved += 1
            _move(search, panel * WIDTH + lane, np.int64(search.targets[lane]), checked)
    search.status[WORK] += met * _column_work(search) + moved * (50 + 5 * d) + k * (d + 20)
    cost = search.cap * search.clusters[0, k, WEIGHT] if search.clusters[0, k, SIZE] else 0.0
    search.clusters[0, k, INERTIA] = cost
    for j in range(k):
        cost += search.clusters[0, j, INERTIA]
    return cost if cost > 0 else 0.0


@inline
def _update_utilities(search: Search) -> None:
    """Sum what removing each centre would cost. The lower bounds only fall, so are at times made exact."""
    rows, utilities, status = search.rows, search.utilities, search.status
    k, n = search.points.shape[0], rows.shape[2]
    full_pass = n // WIDTH * (k + HEIGHT) * _column_work(search)
    if status[WORK] - status[LAST_EXACT] > 2 * full_pass:
        for panel in range(n // WIDTH):
            _scan(search, panel, search.arange, k, splat(search.cap))
        status[LAST_EXACT] = status[WORK] = status[WORK] + full_pass
    for j in range(k):
        utilities[j] = 0.0
    for row in range(n):
        if search.weights[row] > 0:
            extra = rows[0, JOIN, row] - rows[0, LEAVE, row]
            utilities[np.uint32(rows[0, LABEL, row])] += search.weights[row] * extra
    status[WORK] += 5 * n


@inline
def _choose(search: Search) -> tuple[int, int]:
    """A centre of low utility and a cluster of large error, each the best of a few drawn at random."""
    status, clusters, utilities = search.status, search.clusters, search.utilities
    k, d = search.points.shape[0], search.panels.shape[1]
    removed, split = int(_uniform(status) * k), int(_uniform(status) * k)
    rivals = int(math.exp(_uniform(status) * math.log(2 * k)))
    by_width = _uniform(status) < _WIDTH_CHANCE - _WIDTH_CHANCE / (1 + d / _WIDTH_FEATURES)
    for _ in range(rivals - 1):
        one, other = int(_uniform(status) * k), int(_uniform(status) * k)
        removed = one if utilities[one] < utilities[removed] else removed
        # With many features, two small clusters under one centre show only in the error per weight.
        share = clusters[0, other, WEIGHT] / clusters[0, split, WEIGHT] if by_width else 1.0
        split = other if clusters[0, other, INERTIA] > share * clusters[0, split, INERTIA] else split
    status[WORK] += 100 + 40 * rivals
    return removed, k if clusters[0, k, SIZE] and _uniform(status) < _POOL_CHANCE else split


@inline
def _relocate(search: Search, removed: int, split: int) -> None:
    """Empty the cluster `removed`, and put its centre on a row of `split` that is drawn by its cost."""
    rows, clusters, k = search.rows, search.clusters, search.points.shape[0]
    n, chosen = rows.shape[2], 0
    left = _uniform(search.status) * clusters[0, split, INERTIA]
    for at in range(0, n, WIDTH):
        labels = load(rows, at)
        members = bits(labels == float32(split)) if left >= 0 else 0
        while members and left >= 0:
            chosen = at + first_bit(members)
            members &= members - 1
            left -= search.weights[chosen] * rows[0, LEAVE, chosen]
        evicted = labels == float32(removed)
        store(rows, at, where(evicted, float32(k), labels))
        store(rows, LEAVE * n + at, where(evicted, search.cap, load(rows, LEAVE * n + at)))
    clusters[0, k, SIZE] += clusters[0, removed, SIZE]
    clusters[0, k, WEIGHT] += clusters[0, removed, WEIGHT]
    clusters[0, removed, SIZE] = clusters[0, removed, WEIGHT] = clusters[0, removed, INERTIA] = 0.0
    clusters[0, removed, CHANGED] = 1
    for f in range(search.panels.shape[1]):
        clusters[0, removed, MEAN + f] = search.values[chosen, f]


@inline
def _copy(search: Search, source: int) -> None:
    rows, clusters = search.rows, search.clusters
    size = 3 * rows.shape[2]
    for at in range(0, size, WIDTH):
        store(rows, (1 - source) * size + at, load(rows, source * size + at))
    for j in range(clusters.shape[1]):
        for c in range(clusters.shape[2]):
            clusters[1 - source, j, c] = clusters[source, j, c]
    search.status[WORK] += size / 2 + clusters.size


@kernel
def search_on(search: Search, until: float, patience: float) -> None:
    """Carry on until so much work is done, or so many trials in a row have failed."""
    status, k = search.status, search.points.shape[0]
    while status[WORK] < until and status[FAILURES] < patience:
        if status[COST] < 0:
            removed, split = _choose(search)
            if search.utilities[removed] > _MAX_UTILITY_RATIO * search.clusters[0, split, INERTIA]:
                status[FAILURES] += _SKIP_FAILURE
                continue
            _relocate(search, removed, split)
            status[COST] = np.inf
        # The first pass is Lloyd's: a new centre has no mean yet to check against.
        cost = _pass(search, status[COST] < np.inf)
        gain, status[COST] = status[COST] - cost, cost
        if gain > _MIN_PASS_GAIN * cost / k and gain * _HORIZON > cost - status[BEST]:
            continue
        better = cost < status[BEST]
        status[FAILURES] = 0 if cost < status[BEST] * (1 - _SMALL_GAIN / k) else status[FAILURES] + 1
        if cost < status[BEST] * (1 - BIG_GAIN / k):
            status[LAST_BIG_GAIN] = status[WORK]
        if better:
            status[SETTLED] = status[SETTLED] or cost
            status[BEST] = cost
            _update_utilities(search)
        _copy(search, 0 if better else 1)
        status[COST] = -1
