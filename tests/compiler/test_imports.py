"""What a new process imports, since imports are most of the time that a small job takes."""

import subprocess
import sys
from pathlib import Path

import pytest

HEAVY = {"numba", "sklearn", "scipy", "pandas", "matplotlib", "duckdb", "rich", "joblib"}


def imported_by(code):
    script = f"import sys, kentroid\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_package_alone_imports_nothing():
    assert not imported_by("") & (HEAVY | {"numpy", "llvmlite"})


@pytest.mark.parametrize(
    "call",
    [
        "k_means(X, 3)",
        "k_means_batch(X[None], 3)",
        "kmeans_plusplus(X, 3)",
        "metrics.silhouette_score(X, X[:, 0] > 0.5)",
    ],
)
def test_small_calls_of_the_functions_import_nothing_heavy(call):
    rows = "import numpy; X = numpy.random.default_rng(0).random((200, 4))"
    assert not imported_by(f"{rows}; kentroid.{call}") & HEAVY


def test_a_small_fit_of_the_command_imports_only_what_it_uses(tmp_path):
    wine = Path(__file__).parents[2] / "examples" / "wine.csv"
    arguments = ["fit", str(wine), "-k", "3", "--no-report", "-o", str(tmp_path)]
    imported = imported_by(f"from kentroid.cli import main; assert main({arguments}) == 0")
    assert imported & HEAVY <= {"duckdb", "rich"}
