import json

import numpy as np
import pytest
from shapes.scenes import blobs, cluttered, rings

from kentroid import LinkedKMeans, load
from kentroid.cli import main


@pytest.fixture
def fit(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(scene, options):
        np.savetxt(
            "rows.csv", np.column_stack(scene), delimiter=",", fmt="%.17g", header="x,y,kind", comments=""
        )
        status = main(f"fit rows.csv -o out --truth kind {options}".split())
        out, error = capsys.readouterr()
        return json.loads(out) if "--json" in options else " ".join((error if status else out).split())

    return run


def test_from_a_file_to_the_report_and_the_exports(fit, tmp_path):
    X, truth = cluttered(*rings(), 0.1)
    record = fit((X, truth), "--shape any --trim auto --json")
    assert (record["k"], record["structure"], record["hint"]) == (3, "clear", None)
    assert record["accuracy"] > 0.98
    assert len((tmp_path / "out/centers.csv").read_text().splitlines()) == 4
    assert "3 groups lie apart" in (tmp_path / "out/report.html").read_text()
    assert isinstance(model := load("out/model.npz"), LinkedKMeans)
    assert (model.predict(X) < 0).sum() == record["trimmed"]
    assert main(["export", "out/model.npz", "-o", "m.h"]) == 0


@pytest.mark.parametrize("k", ["auto", "3"])
def test_a_weak_fit_names_the_option(fit, k):
    assert "3 clear groups. To get them, add --shape any." in fit(rings(), f"-k {k} --no-report")


@pytest.mark.parametrize("spread", [1, 9])
def test_round_clusters_and_one_cloud_get_no_hint(fit, spread):
    assert "--shape" not in fit(blobs(spread=spread), "--no-report")


def test_the_summary_says_that_there_was_no_clutter(fit):
    assert "No clutter was found" in fit(blobs(), "-k 12 --trim auto --no-report")


@pytest.mark.parametrize(
    "option",
    ["--medoids", "--balanced -k 3", "--n-init 3", "--init mst", "--criterion gap", "--metric manhattan"],
)
def test_options_for_round_clusters_are_refused(fit, option):
    assert any(
        words in fit(rings(), f"--shape any {option}")
        for words in ("not go with --shape any", "fit of any shape")
    )
