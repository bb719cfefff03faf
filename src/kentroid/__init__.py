"""Exact, fast k-means that escapes local optima and chooses k."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Names load on first use: scikit-learn takes over a second to import, and the command never needs it.
_HOMES = {
    "BisectingKMeans": "estimators.bisecting",
    "KMeans": "estimators.kmeans",
    "KMedoids": "estimators.kmedoids",
    "LinkedKMeans": "estimators.linked",
    "MiniBatchKMeans": "estimators.minibatch",
    "Prepare": "estimators.prepare",
    "choose_k": "estimators.choose",
    "compare": "estimators.compare",
    "k_means": "estimators.functions",
    "k_means_batch": "estimators.batch",
    "kmeans_plusplus": "estimators.functions",
    "load": "estimators.persistence",
}
_MODULES = ("metrics", "plots")
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name[0].isupper():  # an estimator
        # From deep in our own imports this takes 5% longer: CPython maps and unmaps its stack more often.
        import sklearn  # noqa: F401
    globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
