"""Models built and applied with plain NumPy and SciPy, so that they do not depend on the engine."""

import numpy as np
from scipy.spatial.distance import cdist

from kentroid.model.learning import learn_preparation
from kentroid.model.record import Model


def distances_to(centers, features, metric):
    return cdist(features, centers, metric.replace("manhattan", "cityblock"))


def model_of(raw, groups, metric="euclidean", trim=0.0, preparation=None):
    """The model whose centres are the means of the given groups."""
    features = preparation.apply(raw) if preparation else raw.astype(np.float64)
    k = groups.max() + 1
    centers = np.array([features[groups == j].mean(axis=0) for j in range(k)])
    if metric == "cosine":
        centers /= np.linalg.norm(centers, axis=1, keepdims=True)
    distances = distances_to(centers, features, metric)[np.arange(len(raw)), groups]
    sizes = np.bincount(groups)
    return Model(
        centers=centers,
        sizes=sizes,
        weights=sizes.astype(float),
        inertias=np.bincount(groups, distances**2 if metric == "euclidean" else distances),
        metric=metric,
        n_iter=3,
        trim_threshold=np.quantile(distances, 1 - trim, method="lower") if trim else np.inf,
        kind="medoid" if metric == "manhattan" else "centroid",
        medoid_indices=np.arange(k) if metric == "manhattan" else None,
        preparation=preparation,
    )


def blobs(n, centers, sd, seed=0):
    rng, centers = np.random.default_rng(seed), np.asarray(centers, dtype=float)
    groups = np.arange(n) % len(centers)
    return centers[groups] + sd * rng.standard_normal((n, centers.shape[1])), groups


def pulses(n, seed=0):
    """Columns of every kind: a large offset, decades, an angle that wraps, and missing cells."""
    raw, groups = blobs(n, [[9.40e9, -14, 180], [9.41e9, -13.8, 170], [9.42e9, -9, -20]], [3e6, 0.1, 4], seed)
    raw[:, 1] = np.exp(raw[:, 1])
    raw[:, 2] = (raw[:, 2] + 180) % 360 - 180
    raw[np.arange(0, n, 50), np.arange(0, n, 50) % 3] = np.nan
    return raw, groups


def pulse_model(metric="euclidean", columns=("frequency", "width", "bearing")):
    raw, groups = pulses(600)
    unit = dict(zip(columns, (3e6, 0.1, 4), strict=True))
    preparation = learn_preparation(raw, columns, log=columns[1:2], angle=columns[2:], unit=unit)
    return model_of(raw, groups, metric, 0.05, preparation)
