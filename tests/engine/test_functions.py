"""scikit-learn's functions, and the way back to its estimator."""

import inspect

import numpy as np
import pandas as pd
import pytest
import reference
import sklearn.cluster
from scipy import sparse

import kentroid
from kentroid import KMeans, k_means, kmeans_plusplus

X = reference.blobs(500, 4, 5)


@pytest.mark.parametrize("name", ["k_means", "kmeans_plusplus"])
def test_every_parameter_of_scikit_learns_is_there(name):
    ours, theirs = (inspect.signature(getattr(home, name)).parameters for home in (kentroid, sklearn.cluster))
    assert list(ours)[: len(theirs)] == list(theirs)


def test_k_means_is_the_estimators_fit():
    weights = np.arange(len(X)) % 3
    model = KMeans(5, random_state=1).fit(X, sample_weight=weights)
    centers, labels, inertia, n_iter = k_means(
        X, 5, sample_weight=weights, random_state=1, return_n_iter=True
    )
    assert np.array_equal(centers, model.cluster_centers_) and np.array_equal(labels, model.labels_)
    assert (inertia, n_iter) == (model.inertia_, model.n_iter_)
    assert len(k_means(X.tolist(), 5)) == 3
    with pytest.raises(ValueError, match="'max_iter' parameter"):
        k_means(X, 5, max_iter=0)


def test_k_means_takes_the_estimators_algorithm():
    exact, rough = (KMeans(40, algorithm=name, random_state=1).fit(X) for name in ("auto", "approximate"))
    assert k_means(X, 40, algorithm="approximate", random_state=1)[2] == rough.inertia_ != exact.inertia_


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("n", [500, 40_000])
def test_kmeans_plusplus_gives_different_rows_of_positive_weight(store, n):
    rows = reference.blobs(n, 4, 5).astype(np.float32)
    centers, indices = kmeans_plusplus(store(rows), 9, sample_weight=np.arange(n) % 2, random_state=0)
    assert centers.dtype == np.float32 and np.array_equal(centers, rows[indices])
    assert len(set(indices)) == 9 and (indices % 2).all()
    with pytest.raises(ValueError, match="n_samples=3"):
        kmeans_plusplus(store(rows[:3]), 9)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_to_sklearn_is_a_fitted_estimator_of_theirs(dtype):
    frame = pd.DataFrame(X.astype(dtype), columns=list("abcd"))
    ours = KMeans(5, random_state=0).fit(frame)
    theirs = ours.to_sklearn()
    assert type(theirs) is sklearn.cluster.KMeans
    assert np.array_equal(theirs.predict(frame), ours.labels_)
    assert np.array_equal(theirs.labels_, ours.labels_) and theirs.inertia_ == ours.inertia_
    np.testing.assert_allclose(theirs.transform(frame), ours.transform(frame), rtol=1e-4)
    assert list(theirs.get_feature_names_out()) == list(ours.get_feature_names_out())


@pytest.mark.parametrize("options", [{"metric": "cosine"}, {"metric": "manhattan"}, {"trim": 0.1}])
def test_to_sklearn_refuses_what_would_label_differently(options):
    with pytest.raises(ValueError, match="differently"):
        KMeans(5, **options).fit(X).to_sklearn()
