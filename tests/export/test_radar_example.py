import re
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from export.c_program import STRICT, needs, run
from sklearn.metrics import v_measure_score

EXAMPLE = Path(__file__).parents[2] / "examples" / "radar"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    return import_module("separate")


def test_scenes_are_separated(example):
    scores = []
    for seed in range(5):  # the benchmark runs twenty
        scene = example.simulate.simulate(seed)
        assert 5 <= scene.n_emitters <= 40
        assert np.mean(scene.emitters < 0) == pytest.approx(0.05, abs=1e-3)
        labels = example.separate(example.preparation().fit_transform(scene.pulses)).labels_
        scores.append(v_measure_score(scene.emitters, labels))

        straddling = (scene.emitters == 0) & (labels >= 0)
        assert np.ptp(scene.pulses[straddling, example.AOA]) > 359
        assert len(set(labels[straddling])) == 1
    assert np.median(scores) >= 0.97


@pytest.mark.parametrize("shape", ["stretched", "ring"])
@pytest.mark.parametrize("clutter", [0, 0.3])
def test_tracks_are_separated_with_nothing_told(example, shape, clutter):
    scene = example.simulate.simulate(1, 8, shape, clutter)
    model = example.separate(example.preparation().fit_transform(scene.pulses))
    assert model.n_clusters_ == 8
    assert np.mean(model.labels_ < 0) == pytest.approx(clutter, abs=0.005)


def test_slices_of_rings_do_not_pass_for_round_clusters(example):
    scene = example.simulate.simulate(114, shape="ring", clutter=0.1)
    assert example.separate(example.preparation().fit_transform(scene.pulses)).n_clusters_ == scene.n_emitters


@needs("gcc")
def test_the_script_writes_a_plot_and_a_header_that_works(example, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["separate.py", "--seed", "14", "-o", str(tmp_path)])
    example.main()
    assert (tmp_path / "emitters.png").read_bytes().startswith(b"\x89PNG")
    run("gcc", "-std=c99", *STRICT, "-I", tmp_path, EXAMPLE / "label.c", "-lm", "-o", tmp_path / "label")
    labels = np.array(run(tmp_path / "label", data=(tmp_path / "pulses.csv").read_bytes()).split(), dtype=int)
    truth = np.loadtxt(tmp_path / "pulses.csv", delimiter=",", skiprows=1)[:, -1]
    assert v_measure_score(truth, labels) >= 0.97


def test_emitters_keep_their_numbers_as_one_appears_and_one_vanishes(example, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["track.py", "--seed", "2"])
    import_module("track").main()
    lines = (
        "frame 20: cluster 5 appears",
        r"frame 35: cluster \d vanishes",
        "0 identity switches in 50 frames",
    )
    assert re.fullmatch("\n".join(lines), capsys.readouterr().out.strip())
