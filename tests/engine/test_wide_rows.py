"""Every assigner against brute force at the widths of embeddings, where the rounding margins are widest."""

import numpy as np
import pytest
import reference
from awkward import PAIRS, ROWS, near_ties, unit

from kentroid.assign import elkan, sketching
from kentroid.assign.base import Assigner
from kentroid.assign.brute_force import BruteForce
from kentroid.assign.elkan import BlockElkan
from kentroid.assign.hamerly import Hamerly
from kentroid.data.sources import as_data
from kentroid.kernels.assign.sketch import quantised_basis
from kentroid.kernels.threads import Threads


@pytest.mark.parametrize("d", [384, 768, 1536])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("signs", [False, True])
def test_near_ties_among_wide_rows_fall_as_in_brute_force(monkeypatch, d, dtype, metric, signs):
    X, passes = near_ties(d, dtype, metric, signs)
    rows, points = as_data(X, metric=metric), unit(X.astype(float)) if metric == "cosine" else X
    tables = [reference.squared_distances(points, centers) for centers in passes]
    first, second = np.sort(tables[0], axis=1).T[:2]
    assert (second - first < 1e-6 * first).mean() > 0.2  # too close for float32

    def check(kind):
        assigner = kind(rows.view, Threads(1), 2 * PAIRS)
        for centers, squared in zip(passes, tables, strict=True):
            assigner.assign(centers)
            # NumPy sums in another order, which may decide a tie in the last digits.
            chosen = squared[np.arange(ROWS), assigner.labels]
            np.testing.assert_allclose(chosen, squared.min(axis=1), rtol=1e-13, err_msg=kind.__name__)
        return assigner

    for kind in (Assigner, BruteForce, Hamerly):
        check(kind)
    assert not check(BlockElkan).successor

    with monkeypatch.context() as patch:  # so many near-ties would otherwise put an end to bytes
        patch.setattr(BlockElkan, "bytes_pay", property(lambda _: True, lambda *_: None), raising=False)
        assert check(BlockElkan).table.form.is_bytes

    # A short sketch leaves a large residual, and a long one has the most rounding.
    for length in (8, 32, 128):

        def basis(data, order, centers, scaling, length=length):
            scaled = np.float32((np.r_[centers, points] - scaling.origin) * scaling.scale)
            axes = sketching.orthonormal(scaled[:length])
            return quantised_basis(axes)

        monkeypatch.setattr(elkan, "useful_basis", basis)
        assigner = check(BlockElkan)
        assert assigner.state.sketches.any()
