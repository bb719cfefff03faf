"""scikit-learn's conventions for parameters and warnings, which the estimators and the functions share."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import fields
from typing import Any

import numpy as np

from kentroid.fitting.options import Options
from kentroid.fitting.parameters import seed_from
from kentroid.model.record import Model
from kentroid.solvers.base import Progress, Solver, silent

_NAMES = [field.name for field in fields(Options)]


def options_from(parameters: Mapping[str, Any], X: Any, solver: Solver) -> Options:
    """A callable `init` takes X, k and a RandomState."""
    options = {name: parameters[name] for name in _NAMES if name in parameters}
    init, n_init = options.get("init", Options.init), options.get("n_init", 1)
    if callable(init):
        options["init"] = lambda k, rng: init(X, k, random_state=np.random.RandomState(rng.integers(1 << 32)))
    elif not isinstance(init, str) and n_init not in (1, "auto"):
        said = "Explicit initial center position passed: performing only one init"
        warnings.warn(f"{said} instead of n_init={n_init}.", RuntimeWarning, stacklevel=4)
    return Options(**options, solver=solver, seed=seed_from(parameters["random_state"]))


def warn_of_empty_clusters(model: Model) -> None:
    if (found := np.count_nonzero(model.sizes)) < model.k:
        from sklearn.exceptions import ConvergenceWarning

        said = f"Number of distinct clusters ({found}) found smaller than n_clusters ({model.k})."
        warnings.warn(
            f"{said} X has too few distinct rows of positive weight.", ConvergenceWarning, stacklevel=4
        )


def progress_for(verbose: Any) -> AbstractContextManager[Progress]:
    return _progress_bar() if verbose else nullcontext(silent)


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True)) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda stage, done, most: bar.update(task, description=stage, completed=done, total=most)
        bar.update(task, description="done", completed=1, total=1)
