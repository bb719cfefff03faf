"""Generated data whose number of clusters is known: mixtures, and noise with no clusters at all.

The generators named in `HELD_OUT` played no part in setting the rule, except that the simplex showed the
need for its test of flat shapes.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

HELD_OUT = {"heavy-tailed", "boxes", "ball", "simplex", "mixed gamma", "counts", "Zipf words"}

# For each kind: the least distance between centres in standard deviations, then the largest ratio of two
# clusters' sizes, of their spreads, and of two axes of one cluster.
MIXTURES = {
    "separated": (8, 10, 1, 1),
    "overlapping": (4, 2, 1, 1),
    "unequal sizes": (5, 20, 1, 1),
    "unequal spreads": (5, 3, 4, 1),
    "stretched": (5, 3, 1, 4),
    "heavy-tailed": (6, 3, 2, 1),
    "boxes": (5, 3, 2, 2),
    "all unequal": (4.5, 8, 4, 3),
}


def mixture(kind: str, seed: int) -> tuple[np.ndarray, int]:
    """2 to 12 clusters (40 if they are separated) in 2 to 50 dimensions, and their number."""
    gap, *ratios = MIXTURES[kind]
    rng = np.random.default_rng([list(MIXTURES).index(kind), seed])
    k, d = int(rng.integers(2, 41 if kind == "separated" else 13)), int(2 * 25 ** rng.random() ** 2)
    sizes, spreads = (ratio ** rng.random(k) for ratio in ratios[:2])
    centers = rng.normal(size=(k, d)) if seed % 2 else rng.random((k, d))
    gaps = np.linalg.norm(centers[:, None] - centers, axis=2) / np.add.outer(spreads, spreads) * 2
    centers *= gap / gaps[np.triu_indices(k, 1)].min()
    clusters = []
    for center, size, spread in zip(centers, sizes * rng.integers(30, 100), spreads, strict=True):
        shape = int(size), d
        if kind == "boxes":
            rows = rng.uniform(-(3**0.5), 3**0.5, shape)
        else:
            rows = rng.standard_t(5, shape) * 0.6**0.5 if kind == "heavy-tailed" else rng.normal(size=shape)
        axes = ratios[2] ** rng.random(d)
        clusters.append(center + spread * (rows * axes / np.sqrt(np.mean(axes**2))) @ _rotation(rng, d))
    return np.vstack(clusters), k


def _rotation(rng: np.random.Generator, d: int) -> np.ndarray:
    return np.linalg.qr(rng.normal(size=(d, d)))[0]


def _ball(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    rows = rng.normal(size=(n, d + 2))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True))[:, :d]


def _texts(rng: np.random.Generator, n: int, exponent: float) -> Any:
    """TF-IDF of texts of independent words, whose frequencies fall as this power of their rank."""
    vocabulary, length = rng.choice([200, 3000, 20_000]), rng.choice([5, 20, 60])
    odds = np.arange(1.0, vocabulary + 1) ** -exponent
    words = rng.choice(vocabulary, n * length, p=odds / odds.sum())
    counts = sparse.csr_array((np.ones(len(words)), (np.arange(len(words)) // length, words)))
    return TfidfTransformer().fit_transform(counts)


NOISE = {
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "turned box": lambda rng, n, d: (rng.random((n, d)) * 3 ** rng.random(d)) @ _rotation(rng, d),
    "Gaussian": lambda rng, n, d: rng.normal(size=(n, d)),
    "correlated": lambda rng, n, d: rng.normal(size=(n, d)) @ rng.normal(size=(d, d)),
    "exponential": lambda rng, n, d: rng.exponential(size=(n, d)),
    "lognormal": lambda rng, n, d: rng.lognormal(size=(n, d)),
    "ratings": lambda rng, n, d: rng.integers(5, size=(n, d + 1)).astype(float),
    "rounded": lambda rng, n, d: np.round(1.5 * rng.normal(size=(n, d + 1))),
    "random words": lambda rng, n, d: _texts(rng, n, 0),
    "ball": _ball,
    "simplex": lambda rng, n, d: rng.dirichlet(np.ones(d + 1), n),
    "mixed gamma": lambda rng, n, d: rng.gamma(2, size=(n, d)) @ rng.normal(size=(d, d)),
    "counts": lambda rng, n, d: rng.poisson(10 ** rng.uniform(-0.5, 1, d + 1), (n, d + 1)).astype(float),
    "Zipf words": lambda rng, n, d: _texts(rng, n, 1),
    "one factor": lambda rng, n, d: rng.normal(size=(n, 1)) + rng.normal(size=(n, d + 3)),
    "skewed factor": lambda rng, n, d: np.exp((rng.normal(size=(n, 1)) + rng.normal(size=(n, d + 3))) / 2),
    "Student": lambda rng, n, d: rng.normal(size=(n, d)) / np.sqrt(rng.chisquare(4, (n, 1))),
}
_NOISE_ROWS = (25, 50, 100, 200, 500, 1000, 3000, 25, 50, 100, 200, 500, 1000, 10_000, 300, 2000, 100_000)
_NOISE_COLUMNS = (1, 2, 2, 3, 5, 10, 30)


def noise(kind: str, seed: int) -> Any:
    """One cloud of 25 to 100,000 rows."""
    rng = np.random.default_rng([100 + list(NOISE).index(kind), seed])
    return NOISE[kind](rng, _NOISE_ROWS[seed % len(_NOISE_ROWS)], rng.choice(_NOISE_COLUMNS))
