"""Uses each public feature once, in the current folder. `test_installed.py` runs it."""

import numpy as np
from scipy import sparse

import kentroid
from kentroid.cli import main
from kentroid.init import STARTS

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 4)) + 8 * rng.integers(3, size=(600, 1))

for public in (getattr(kentroid, name) for name in kentroid.__all__):
    if hasattr(public, "fit_predict"):
        public(3).fit(X).predict(X)
        public(3).fit(X).nearest_centers(X, 2)
for rows in (X.astype(np.float32), sparse.csr_array(X), rng.random((20_000, 2)), rng.random((3000, 200))):
    for metric in ("euclidean", "cosine"):
        kentroid.KMeans(12, metric=metric, max_iter=5).fit(rows).transform(rows)
    kentroid.MiniBatchKMeans(3).partial_fit(rows)
for start in STARTS:
    kentroid.KMeans(3, init=start, trim=0.02).fit(X).outlier_score(X)
for metric in ("euclidean", "manhattan", "cosine"):
    kentroid.KMedoids(3, metric=metric).fit(X).transform(X)
    kentroid.k_means(X, 3, metric=metric)
model = kentroid.KMeans("auto").fit(kentroid.Prepare().fit_transform(X))
kentroid.KMeans(40, algorithm="approximate").fit(X)
kentroid.choose_k(X)
kentroid.LinkedKMeans(trim="auto").fit(X)
kentroid.KMeans(3, balanced=True).fit(X).predict(X)
kentroid.k_means(X, 3)
for columns in (1, 4):
    kentroid.k_means_batch(rng.random((2, 16_000, columns)), 64)
kentroid.kmeans_plusplus(X, 3)
kentroid.compare(X, 3)
kentroid.metrics.silhouette_score(X, model.labels_)
kentroid.metrics.stability(model, X)

np.savetxt("rows.csv", X, delimiter=",", header="a,b,c,d", comments="")
for line in (
    "fit rows.csv -o out",
    "predict out/model.npz rows.csv -o labelled.csv",
    "compare rows.csv -k 3",
    "export out/model.npz -o model.h",
    "export out/model.npz -o model.sql",
    "name out 0=first",
):
    assert main(line.split()) == 0, line
kentroid.load("out/model.npz").predict(X)
