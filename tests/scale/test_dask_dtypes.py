"""Dask only declares a dtype. What counts is what the blocks hold, as it would in memory."""

import numpy as np
import pandas as pd
import pytest
import reference

from kentroid import KMeans

da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")


def left_join():
    left = dd.from_pandas(pd.DataFrame({"key": range(40), "a": np.arange(40) // 20 * 50}), npartitions=2)
    right = dd.from_pandas(pd.DataFrame({"key": range(0, 40, 4), "b": 0}), npartitions=1)
    return left.merge(right, on="key", how="left")[["a", "b"]]


def test_floats_that_a_join_leaves_in_integer_columns_count():
    frame, start = left_join().fillna(0.9), [[0, 0], [50, 0]]
    lazy, plain = (KMeans(2, init=start).fit(rows) for rows in (frame, frame.compute()))
    np.testing.assert_allclose(lazy.cluster_centers_, plain.cluster_centers_)
    np.testing.assert_allclose(lazy.transform(frame).compute(), plain.transform(frame.compute()))
    assert np.array_equal(lazy.labels_.compute(), plain.labels_)


def test_gaps_that_a_join_leaves_are_refused():
    with pytest.raises(ValueError, match="NaN at row 1, column 1"):
        KMeans(2).fit(left_join())


def test_a_mask_is_a_gap():
    masked = da.ma.masked_equal(da.arange(40, chunks=10).reshape(20, 2), 13)
    with pytest.raises(ValueError, match="NaN at row 6, column 1"):
        KMeans(2).fit(masked)


def test_extreme_scales_are_treated_as_in_memory():
    X = reference.blobs(400, 2, 4, spread=20)
    lazy = KMeans(4, random_state=0).fit(da.from_array(X * 1e-20, 100), sample_weight=np.full(400, 1e-300))
    assert sorted(lazy.cluster_sizes_) == sorted(KMeans(4, random_state=0).fit(X).cluster_sizes_)
    assert lazy.model_.weights.sum() == pytest.approx(4e-298)
    with pytest.raises(ValueError, match="too small"):
        KMeans(4).fit(da.from_array(X * 1e-170, 100))
