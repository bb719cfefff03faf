"""Mini-batch fits: the start, the batches, and the model that they leave."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kentroid.data.local import LocalData
from kentroid.data.running import RunningCounts
from kentroid.data.tallies import placed
from kentroid.fitting.fit import check_rows
from kentroid.fitting.means import converge, finish, improve
from kentroid.fitting.options import Options
from kentroid.fitting.result import Fit
from kentroid.fitting.starts import is_given, starts
from kentroid.model.record import Model
from kentroid.solvers.lloyd import lloyd
from kentroid.solvers.minibatch import Schedule, Stream, mini_batches, one_batch

_WIDE = 128
"""Rows of more values get half the work around the batches, which would otherwise outweigh them."""


class Batching(NamedTuple):
    """What a mini-batch fit takes besides `Options`."""

    batch_size: int = 1024
    init_size: int | None = None
    max_no_improvement: int | None = 10
    reassignment_ratio: float = 0.01

    def schedule(self, options: Options) -> Schedule:
        return Schedule(
            self.batch_size, options.max_iter, options.tol, self.max_no_improvement, self.reassignment_ratio
        )

    def start_size(self, k: int) -> int:
        return (
            max(3 * self.batch_size, 16 * k)
            if self.init_size is None or self.init_size < k
            else self.init_size
        )


def fit_batches(rows: Any, options: Options, batching: Batching, label: bool = True) -> tuple[Fit, int]:
    """A fit and the number of its batches. Without `label`, a sample gives the model's statistics."""
    k, rng = _checked_k(rows, options), np.random.default_rng(options.seed)
    report = partial(options.progress, "batches") if options.progress else None
    stream = _start(rows, k, options, batching, rng)
    stream, steps, converged = mini_batches(rows, stream, batching.schedule(options), rng, report)

    judged = rows if label else rows.sample(batching.start_size(k), rng)
    passes = -(-steps * min(batching.batch_size, rows.n) // rows.n)
    # Labelling all rows gives their means for nothing, and a step to those takes out the batches' noise.
    run = lloyd(judged, stream.centers(rows), label * _care(rows), 0)._replace(
        n_iter=passes, converged=converged
    )
    model, labels, _ = finish(judged, run, renumber=not is_given(options.init))
    if judged is not rows:
        model = replace(model, sizes=model.sizes * rows.n // judged.n)
    return Fit(model, labels if label else None), steps


def fit_one_batch(rows: Any, model: Model | None, options: Options, batching: Batching) -> Model:
    """The model once it has taken in these rows. Its statistics are those of all rows so far."""
    rng = np.random.default_rng(options.seed)
    if model is None:
        stream = _start(rows, _checked_k(rows, options), options, batching, rng)
        stream = stream._replace(intake=_nothing(len(stream.means)))  # the start saw these same rows
    else:
        options.check()
        _require_local(rows)
        rows.check_values()
        stream = _resumed(model)
    stream = one_batch(rows, stream, batching.schedule(options), rng)
    sizes, weights, inertias = stream.intake
    inertias = inertias / 2 if rows.metric == "cosine" else inertias
    centers = stream.centers(rows)
    return Model(centers, sizes.astype(np.int64), weights, inertias, rows.metric, converged=False)


def _require_local(rows: Any) -> None:
    if not isinstance(rows, LocalData):
        raise ValueError(
            "MiniBatchKMeans does not fit Dask collections, where each batch would have to travel. "
            "Use KMeans, with max_samples for speed, or call partial_fit on each computed partition."
        )


def _checked_k(rows: Any, options: Options) -> int:
    k = options.n_clusters
    if isinstance(k, range | tuple | str):
        raise ValueError(
            f"The 'n_clusters' parameter must be a whole number of at least 1. Got {k!r} instead."
        )
    options.check()
    _require_local(rows)
    check_rows(rows, k)
    return int(k)


def _start(rows: LocalData, k: int, options: Options, batching: Batching, rng: np.random.Generator) -> Stream:
    """The given centres, or the best of some short fits on a sample."""
    if is_given(options.init):
        centers = next(starts(rows, k, options, rng))
        return Stream(placed(rows, centers, centers), _nothing(k))
    sample = rows.sample(batching.start_size(k), rng)
    brief = replace(options, max_iter=5 * _care(rows), tol=1e-3, progress=None)
    runs = (converge(sample, centers, brief) for centers in starts(sample, k, options, rng))
    run = min(runs, key=lambda run: run.inertia)
    tally = improve(sample, run, brief, rng, _care(rows) / 4).tally
    share = sample.n / rows.n  # the sample weighs as much as all rows
    return Stream(tally.means, RunningCounts(tally.sizes, tally.weights * share, tally.inertias * share))


def _care(rows: LocalData) -> int:
    return 1 if rows.width > _WIDE else 2


def _nothing(k: int) -> RunningCounts:
    return RunningCounts(*np.zeros((3, k)))


def _resumed(model: Model) -> Stream:
    if model.metric != "cosine":
        return Stream(model.centers, RunningCounts(model.sizes, model.weights, model.inertias))
    # The mean of unit rows is as long as their mean cosine to it.
    lengths = 1 - np.divide(model.inertias, model.weights, out=np.zeros(model.k), where=model.weights > 0)
    means = model.centers * lengths.clip(1e-3)[:, None]
    return Stream(means, RunningCounts(model.sizes, model.weights, 2 * model.inertias))
