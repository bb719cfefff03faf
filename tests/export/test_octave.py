"""GNU Octave's `kmeans`, which follows MATLAB's, as a second opinion."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from export.c_program import Program, needs

from kentroid import KMeans

pytestmark = needs("octave-cli")
DATA = Path(__file__).parents[1] / "data" / "reference_2d.csv"
X = np.loadtxt(DATA, delimiter=",", skiprows=1)
START = X[[41, 71, 0]]
SCRIPT = """
try, pkg load statistics; catch, exit(77); end
X = dlmread('reference_2d.csv', ',', 1, 0);
[idx, C, sumd, D] = kmeans(X, 3, 'Start', X([42 72 1], :), 'Distance', '{distance}');
printf('%.17g ', idx, C', sumd, D');
"""


@pytest.fixture(scope="module")
def octave():
    return octave_kmeans("sqeuclidean")


def octave_kmeans(distance):
    command = [
        "octave-cli",
        "--no-init-file",
        "--no-history",
        "--quiet",
        "--eval",
        SCRIPT.format(distance=distance),
    ]
    done = subprocess.run(command, cwd=DATA.parent, capture_output=True, text=True, check=False)
    if done.returncode == 77:
        pytest.skip("needs Octave's statistics package")
    assert done.returncode == 0, done.stderr
    idx, C, sumd, D = np.split(np.array(done.stdout.split(), dtype=float), [100, 106, 109])
    return idx, C.reshape(3, 2), sumd, D.reshape(100, 3)


def test_python_agrees_with_octave(octave):
    idx, C, sumd, D = octave
    model = KMeans(3, init=START, tol=0).fit(X)
    np.testing.assert_array_equal(model.labels_ + 1, idx)
    np.testing.assert_allclose(model.cluster_centers_, C, atol=1e-12)
    np.testing.assert_allclose(model.cluster_inertia_, sumd, rtol=1e-12)
    np.testing.assert_allclose(model.transform(X) ** 2, D, rtol=1e-9)
    assert sumd.sum() == pytest.approx(84.182260, abs=1e-6)


@needs("gcc")
def test_c_agrees_with_octave(octave, tmp_path):
    idx, C, *_ = octave
    fit = Program(KMeans(3, init=START).fit(X).model_, tmp_path).fit(X, START)
    np.testing.assert_array_equal(fit.labels + 1, idx)
    np.testing.assert_allclose(fit.centers, C, atol=1e-6)


@needs("gcc")
def test_medians_agree_with_octaves_cityblock(tmp_path):
    idx, C, sumd, D = octave_kmeans("cityblock")
    model = KMeans(3, init=START, tol=0, metric="manhattan").fit(X)
    np.testing.assert_array_equal(model.labels_ + 1, idx)
    np.testing.assert_allclose(model.cluster_centers_, C, atol=1e-12)
    np.testing.assert_allclose(model.cluster_inertia_, sumd, rtol=1e-12)
    np.testing.assert_allclose(model.transform(X), D, rtol=1e-12)
    np.testing.assert_array_equal(Program(model.model_, tmp_path).predict(X).labels + 1, idx)
