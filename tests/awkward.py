"""Rows and centres that strain the filters: extreme scales, ties and near-ties."""

import numpy as np
import reference


def far_pair(X, rng):
    return X + 1e5 * rng.integers(2, size=(len(X), 1))


def outliers(X, rng):
    X[rng.choice(len(X), 3, replace=False)] *= [[1e6], [1e17], [1e36]]
    return X


KINDS = {
    "plain": lambda X, rng: X,
    "float32": lambda X, rng: X.astype(np.float32),
    "float16": lambda X, rng: (X * 10.0 ** rng.integers(-6, 3)).astype(np.float16),
    "bytes": lambda X, rng: (10 * X + 128).clip(0, 255).astype(np.uint8),
    "ties": lambda X, rng: np.round(X / 2),
    "duplicates": lambda X, rng: X[rng.integers(len(X) // 3, size=len(X))],
    "offset": lambda X, rng: 1e-2 * X + 1.7e9,
    "offset32": lambda X, rng: (10 * X + 5e6).astype(np.float32),
    "tiny": lambda X, rng: X * 1e-140,
    "tiny32": lambda X, rng: (X * 1e-40).astype(np.float32),
    "huge": lambda X, rng: X * 1e140,
    "huge32": lambda X, rng: (X * 1e37).astype(np.float32),
    "columns": lambda X, rng: X * 10.0 ** rng.integers(-8, 8, X.shape[1]),
    "far pair": far_pair,
    "wide column": lambda X, rng: np.c_[X[:, 1:], 3e6 * rng.random(len(X)).round(1)].astype(np.float32),
    "outliers": outliers,
    "outliers32": lambda X, rng: outliers(X, rng).astype(np.float32),
}
SHAPES = [(37, 1, 5), (1203, 2, 103), (515, 3, 2), (401, 17, 19), (333, 41, 33), (97, 131, 4), (590, 8, 270)]


def cases(kind):
    for seed, (n, d, k) in enumerate(SHAPES):
        rng = np.random.default_rng(seed)
        X = KINDS[kind](reference.blobs(n, d, max(2, k // 2), seed, spread=2.0), rng)
        yield X, X[rng.choice(n, k, replace=False)].astype(np.float64), rng


ROWS, PAIRS = 256, 10


def unit(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def near_ties(d, dtype, metric, signs):
    """Rows within 1e-9 to 0.01 of the plane between a pair of centres, and the centres of several passes.

    With `signs`, features take few values, so that their rounding errors add up instead of cancelling.
    """
    rng = np.random.default_rng(d)

    def directions(count):
        values = rng.normal(size=(count, d))
        return unit(np.sign(values) if signs else values)

    def along_planes(points, normals):
        return points - normals * (points * normals).sum(axis=1, keepdims=True)

    def mirrored():
        """Directions that sum to zero, so that centring leaves the few values as they are."""
        half = directions(PAIRS // 2)
        return np.r_[half, -half]

    normals, pair = mirrored(), rng.integers(PAIRS, size=ROWS)
    middles, widths = (
        along_planes(mirrored(), normals),
        np.tile(np.geomspace(0.02, 0.3, PAIRS // 2), 2)[:, None],
    )
    heights = rng.choice([-1, 1], (ROWS, 1)) * 10 ** rng.uniform(-9, -2, (ROWS, 1))
    noise = rng.choice([0, 0.5], (ROWS, 1)) * along_planes(directions(ROWS), normals[pair])
    X = middles[pair] + noise + heights * normals[pair]
    if metric == "cosine":
        X *= rng.uniform(0.1, 10, (ROWS, 1))

    passes = []
    for drift, shift in [
        (0, 0),
        (0, 1e-7),
        (0, -1e-5),
        (0, 1e-4),
        (0.05, 0),
        (1e-3, 1e-3),
        (0, -0.02),
        (0.3, 0),
    ]:
        middles = middles + drift * along_planes(mirrored(), normals)
        centers = np.r_[middles + (shift + widths) * normals, middles + (shift - widths) * normals]
        passes.append(unit(centers) if metric == "cosine" else centers)
    return X.astype(dtype), passes
