"""How the files of this folder were made, with release 0.1.0 installed. Never make them with a later one."""

import pickle
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import kentroid
from kentroid import KMeans, KMedoids, MiniBatchKMeans, Prepare

assert kentroid.__version__ == "0.1.0"
HERE = Path(__file__).parent
rng = np.random.default_rng(0)


def draw(n, sd):
    return np.array([[2.0, 1, 9], [9, 2, 1], [1, 9, 3]])[np.arange(n) % 3] + sd * rng.normal(size=(n, 3))


def pulses(rows):
    frame = pd.DataFrame({"frequency": 9e3 + rows[:, 0], "width": np.exp(rows[:, 1])})
    frame["bearing"] = (rows[:, 2] * 20 - 25) % 360
    frame.iloc[::11, 1] = np.nan
    return frame.round(4)


X, new = draw(60, 0.5), draw(24, 1.5)
raw, new_raw = pulses(X), pulses(new)
prepare = Prepare(log=["width"], angle=["bearing"], unit={"frequency": 2.0}).fit(raw)

with TemporaryDirectory() as folder:
    raw.to_csv(f"{folder}/pulses.csv", index=False)
    new_raw.to_csv(HERE / "pulses.csv", index=False)
    command = [sys.executable, "-m", "kentroid"]
    options = f"-k 3 --log width --angle bearing --no-report -o {folder}/out".split()
    subprocess.run([*command, "fit", f"{folder}/pulses.csv", *options], check=True)
    (HERE / "command.npz").write_bytes(Path(folder, "out/model.npz").read_bytes())
    subprocess.run(
        [*command, "predict", "command.npz", "pulses.csv", "-o", "labels.csv"], check=True, cwd=HERE
    )

chosen = kentroid.choose_k(X, random_state=0)
models = {
    "means": (KMeans(3, random_state=0).fit(X), new),
    "auto": (KMeans("auto", random_state=0).fit(X), new),
    "cosine": (KMeans(3, metric="cosine", random_state=0).fit(X), new),
    "trim": (KMeans(3, trim=0.1, random_state=0).fit(X), new),
    "minibatch": (MiniBatchKMeans(3, batch_size=16, random_state=0).partial_fit(X), new),
    "medoids": (KMedoids(3, random_state=0).fit(X), new),
    "manhattan": (KMedoids(3, metric="manhattan", method="alternate", random_state=0).fit(X), new),
    "cosine_medoids": (KMedoids(3, metric="cosine", random_state=0).fit(X), new),
    "precomputed": (KMedoids(3, metric="precomputed", random_state=0).fit(cdist(X, X)), cdist(new, X)),
    "command": (kentroid.load(HERE / "command.npz"), new_raw.to_numpy()),
}
answers = {"prepare.transform": prepare.transform(new_raw), "chosen.predict": chosen.model.predict(new)}
for name, (model, rows) in models.items():
    (HERE / f"{name}.pickle").write_bytes(pickle.dumps(model))
    if name != "command":
        model.save(HERE / f"{name}.npz")
    answers[f"{name}.rows"], answers[f"{name}.centers"] = rows, model.cluster_centers_.copy()
    for method in ("predict", "transform", "score", "outlier_score"):
        answers[f"{name}.{method}"] = getattr(model, method)(rows)
answers["minibatch.next_centers"] = models["minibatch"][0].partial_fit(new).cluster_centers_
(HERE / "prepare.pickle").write_bytes(pickle.dumps(prepare))
(HERE / "chosen.pickle").write_bytes(pickle.dumps(chosen))
np.savez_compressed(HERE / "answers.npz", **answers)
