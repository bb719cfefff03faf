"""Separate simulated radar pulses by emitter, told neither their number nor the clutter; export to C."""

import argparse
from pathlib import Path

import numpy as np
import simulate
from matplotlib import colormaps
from matplotlib.figure import Figure
from simulate import COLUMNS, Scene
from sklearn.metrics import v_measure_score

from kentroid import LinkedKMeans, Prepare

FREQUENCY, WIDTH, AOA, AMPLITUDE = range(len(COLUMNS))


def preparation() -> Prepare:
    """In units of the receiver's errors a step along any column means the same."""
    errors = {
        FREQUENCY: simulate.FREQUENCY_ERROR_MHZ,
        WIDTH: simulate.WIDTH_ERROR_SHARE,
        AOA: simulate.AOA_ERROR_DEG,
        AMPLITUDE: simulate.AMPLITUDE_ERROR_DB,
    }
    return Prepare(log=[WIDTH], angle=[AOA], unit=errors)


def separate(
    features: np.ndarray,
) -> LinkedKMeans:
    return LinkedKMeans(trim="auto", random_state=0).fit(features)


def plot(scene: Scene, labels: np.ndarray) -> Figure:
    figure = Figure(figsize=(11, 5), layout="constrained")
    figure.suptitle(f"Simulated pulses: {labels.max() + 1} emitters found, of {scene.n_emitters}")
    kept = labels >= 0
    colors = colormaps["tab10"](labels[kept] % 10)
    left, right = figure.subplots(1, 2, sharex=True)
    for ax in (left, right):
        ax.scatter(*scene.pulses[~kept][:, [AOA, FREQUENCY]].T, s=4, c="0.75", label="trimmed as clutter")
        ax.scatter(*scene.pulses[kept][:, [AOA, FREQUENCY]].T, s=4, c=colors)
        ax.set(xlabel="angle of arrival (degrees)", xlim=(-180, 180), xticks=range(-180, 181, 60))
    left.set(ylabel="frequency (MHz)")
    right.set(title="the band of marine radars", ylim=(9300, 9520))
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="which scene to simulate")
    parser.add_argument("--shape", choices=[*simulate.SHAPES, "mixed"], default="mixed", help="of the tracks")
    parser.add_argument("--clutter", type=float, default=0.2, help="its share, which the fit is not told")
    parser.add_argument("-o", "--output", type=Path, default=Path("radar-output"), metavar="DIR")
    arguments = parser.parse_args()

    scene, prepare = (
        simulate.simulate(arguments.seed, None, arguments.shape, arguments.clutter),
        preparation(),
    )
    model = separate(prepare.fit_transform(scene.pulses))
    print(f"{len(scene.pulses):,} simulated pulses from {scene.n_emitters} emitters")
    print(f"{model.n_clusters_} found, V-measure {v_measure_score(scene.emitters, model.labels_):.3f}")
    print(f"{np.mean(model.labels_ < 0):.1%} set aside as clutter")

    folder = arguments.output
    folder.mkdir(parents=True, exist_ok=True)
    table, header = np.column_stack([scene.pulses, scene.emitters]), ",".join([*COLUMNS, "emitter"])
    np.savetxt(folder / "pulses.csv", table, "%.7g", ",", header=header, comments="")
    plot(scene, model.labels_).savefig(folder / "emitters.png", dpi=110)
    model.to_c(folder / "emitters.h", prepare=prepare)
    print(f"Wrote pulses.csv, emitters.png and emitters.h in {folder}")


if __name__ == "__main__":
    main()
