"""A Dask array or data frame as a list of lazy blocks of whole rows."""

import copy
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count, repeat
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np

from kentroid.data.checks import checked_weights
from kentroid.data.matrix import is_dask, is_sparse


class Parts(NamedTuple):
    blocks: list[Any]  # delayed arrays, sparse matrices or pandas frames
    lengths: tuple[float, ...]  # NaN where unknown

    def map(self, function: Callable[[Any], np.ndarray], columns: tuple[int, ...], dtype: Any) -> Any:
        """A lazy array of the function's results, which have a row for each row."""
        # A copy, so that later edits of a model do not reach it.
        shared = dask.delayed(_Applied(copy.deepcopy(function), columns, dtype), traverse=False)
        results = tasks("apply", _Applied.on, repeat(shared), self.blocks, count())
        return joined(results, self.lengths, columns, dtype)

    def sum(self, function: Callable[[Any, Any], float], weights: Any) -> float:
        shared = repeat(dask.delayed(_Applied(function, (), float), traverse=False))
        return float(
            sum(dask.compute(*tasks("sum", _Applied.total, shared, self.blocks, self.weights(weights))))
        )

    def weights(self, weights: Any) -> list[Any]:
        """`sample_weight`, cut like the rows. Each block checks its own when it is computed."""
        if weights is None or (not is_dask(weights) and np.ndim(weights) == 0):
            return [weights] * len(self.blocks)
        if is_dask(weights):
            if weights.ndim != 1:
                raise ValueError(f"sample_weight must have one dimension, but it has {weights.ndim}.")
            weights = weights if isinstance(weights, da.Array) else weights.to_dask_array()
            unknown = np.isnan(weights.shape[0]) or np.isnan(self.lengths).any()
            if unknown and weights.npartitions == len(self.blocks):
                return list(weights.to_delayed())
            weights = weights.copy().compute_chunk_sizes() if np.isnan(weights.shape[0]) else weights
        lengths = self.lengths
        if np.isnan(lengths).any():
            lengths = dask.compute(*(block.shape[0] for block in self.blocks))
        if not is_dask(weights) or weights.shape[0] != sum(lengths):
            weights = da.from_array(checked_weights(weights, int(sum(lengths))), chunks=(lengths,))
        return list(weights.rechunk((lengths,)).to_delayed())


@dataclass
class _Applied:
    function: Callable[..., Any]
    columns: tuple[int, ...]
    dtype: Any

    def on(self, block: Any, number: int) -> np.ndarray:
        if not block.shape[0]:
            return np.empty((0, *self.columns), self.dtype)
        try:
            return np.asarray(self.function(block), self.dtype)
        except ValueError as error:
            raise ValueError(f"In partition {number}: {error}") from None

    def total(self, block: Any, weights: Any) -> float:
        weights = checked_weights(weights, block.shape[0])
        return self.function(block, weights) if block.shape[0] and (weights is None or weights.any()) else 0.0


def tasks(name: str, function: Any, *columns: Iterable[Any]) -> list[Any]:
    """A lazy `map`, whose tasks make a group of their own.

    Pooled with earlier ones, they would look to Dask like readers, which it runs away from their data.
    """
    group, call = f"{name}-{uuid.uuid4().hex}", dask.delayed(function)
    return [call(*each, dask_key_name=(group, at)) for at, each in enumerate(zip(*columns, strict=False))]


def parts_of(X: Any) -> Parts:
    if X.ndim != 2 or not X.shape[1] > 0:
        raise ValueError(f"Expected a 2D Dask array or data frame with a known number of columns, got {X}.")
    if not isinstance(X, da.Array):
        return Parts(X.to_delayed(), (np.nan,) * X.npartitions)
    X = X.rechunk({1: -1})
    # Fusing would give tasks that the scheduler may already know another meaning under the same name.
    return Parts(list(X.to_delayed(optimize_graph=False)[:, 0]), X.chunks[0])


def numeric_parts(X: Any) -> Parts:
    for name, dtype in _declared_dtypes(X).items():
        if dtype.kind not in "biuf":
            raise ValueError(f"Only numbers can be clustered, but {name!r} has the dtype {dtype}.")
    return parts_of(X)


def common_dtype(X: Any) -> np.dtype:
    """The dtype that would hold every column. It is only declared: a join can leave floats in integers."""
    dtypes = _declared_dtypes(X).values()
    return np.result_type(*(t if isinstance(t, np.dtype) and t.kind in "biuf" else float for t in dtypes))


def _declared_dtypes(X: Any) -> dict[str, Any]:
    return {"X": X.dtype} if isinstance(X, da.Array) else dict(X.dtypes)


def joined(blocks: Iterable[Any], lengths: Iterable[float], columns: tuple[int, ...], dtype: Any) -> Any:
    """Delayed arrays as one Dask array."""
    pairs = zip(blocks, lengths, strict=True)
    return da.concatenate([da.from_delayed(block, (length, *columns), dtype) for block, length in pairs])


def stacked(matrices: Sequence[Any]) -> Any:
    if not is_sparse(matrices[0]):
        return np.concatenate(matrices)
    from scipy.sparse import vstack

    return vstack(matrices, format="csr")
