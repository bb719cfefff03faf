"""How well clusters agree with known classes."""

from typing import Any

import numpy as np

CLUTTER = -1
"""The label of rows in no cluster, and the class of rows that belong in none."""
_CLUTTER_NAMES = ("-1", "-1.0", "clutter", "noise", "outlier")


def matched_accuracy(truth: Any, labels: Any, *, counts: Any = None) -> float:
    """The share of rows that are right under the best one-to-one matching of clusters to classes.

    Classes may be numbers or text. Rows labelled -1 are in no cluster, and can only be matched to the class
    -1, "clutter", "noise" or "outlier". Rows of clusters or classes that are left over count as wrong.
    With `counts`, each entry stands for that many rows.
    """
    truth, labels = _column(truth, "truth"), _column(labels, "labels")
    if len(truth) != len(labels):
        raise ValueError(f"truth has {len(truth)} rows but labels has {len(labels)}.")
    counts = np.ones(len(truth), np.int64) if counts is None else _column(counts, "counts")

    def matched(rows: np.ndarray) -> int:
        return _best_matching(_codes(truth[rows]), _codes(labels[rows]), counts[rows]) if rows.any() else 0

    clustered = labels != CLUTTER
    right = matched(clustered)
    if not clustered.all():  # the clutter's class is matched to a cluster or to the label -1, not to both
        clutter = is_clutter(truth)
        right = max(right, matched(clustered & ~clutter) + int(counts[clutter & ~clustered].sum()))
    return right / int(counts.sum())


def is_clutter(classes: Any) -> np.ndarray:
    classes = np.asarray(classes)
    if classes.dtype.kind in "biuf":
        return classes == CLUTTER
    return np.array([str(name).strip().lower() in _CLUTTER_NAMES for name in classes.tolist()])


def _column(values: Any, name: str) -> np.ndarray:
    values = np.asarray(values)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1 or not len(values):
        raise ValueError(f"{name} must hold one value for each row, but has shape {values.shape}.")
    return values


def _codes(values: np.ndarray) -> np.ndarray:
    """Number the different values from 0. All NaNs are one value."""
    if values.dtype != object:
        return np.unique(values, return_inverse=True)[1]
    seen: dict[Any, int] = {}  # mixed types cannot be sorted
    keys = (None if isinstance(value, float) and value != value else value for value in values)
    return np.array([seen.setdefault(key, len(seen)) for key in keys])


def _best_matching(classes: np.ndarray, clusters: np.ndarray, counts: np.ndarray) -> int:
    """The most rows that a matching gets right. Only the pairs that occur are stored."""
    if classes.max() < clusters.max():  # the matching is symmetric, and its time grows with the clusters
        classes, clusters = clusters, classes
    n_classes, n_clusters = int(classes.max()) + 1, int(clusters.max()) + 1
    pairs, places = np.unique(clusters * n_classes + classes, return_inverse=True)
    counts = np.bincount(places, counts)
    clusters, classes = np.divmod(pairs, n_classes)

    # Where the clusters' largest classes all differ, nothing does better, and SciPy need not be loaded.
    order = np.lexsort((-counts, clusters))
    largest = order[np.searchsorted(clusters, np.arange(n_clusters))]
    if len(np.unique(classes[largest])) == n_clusters:
        return int(counts[largest].sum())

    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # Every cluster also gets a class of its own, with no rows, so that a full matching exists.
    spare = np.arange(n_clusters)
    edges = np.concatenate([clusters, spare]), np.concatenate([classes, n_classes + spare])
    graph = csr_matrix((np.concatenate([counts + 1.0, np.ones(n_clusters)]), edges))
    return int(graph[min_weight_full_bipartite_matching(graph, maximize=True)].sum()) - n_clusters
