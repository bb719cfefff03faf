"""What shows only in a process of its own: imports and standard input."""

import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from kentroid import __version__
from kentroid.cli import arguments, drawing, status
from kentroid.init import STARTS
from kentroid.selection import CRITERIA


def command(line, **settings):
    """The finished process, and the packages that it imported."""
    words = [sys.executable, "-X", "importtime", "-m", "kentroid", *line.split()]
    process = subprocess.run(words, capture_output=True, text=True, check=True, **settings)
    return process, {
        line.rpartition("|")[2].strip().partition(".")[0] for line in process.stderr.splitlines()
    }


@pytest.mark.parametrize(
    "line", ["--help", "fit --help", "predict --help", "compare --help", "export --help"]
)
def test_help_has_examples_and_imports_nothing_heavy(line):
    process, imported = command(line)
    assert "examples:\n  kentroid " in process.stdout
    assert not imported & {"numpy", "numba", "rich", "duckdb"}


def test_version():
    assert command("--version")[0].stdout == f"kentroid {__version__}\n"


def test_the_help_offers_every_start_and_criterion():
    assert arguments.CRITERIA == CRITERIA
    assert set(arguments.STARTS) == set(STARTS)


def test_a_fit_from_standard_input_needs_neither_scikit_learn_nor_pandas(kentroid):
    process, imported = command("fit - --truth kind --json", input=Path("shops.csv").read_text())
    assert json.loads(process.stdout)["accuracy"] == 1
    assert not imported & {"sklearn", "pandas", "scipy", "numba"}


def test_a_second_process_draws_the_same_report(kentroid):
    _, imported = command("fit shops.csv -o apart")
    assert "matplotlib" not in imported
    import_module("matplotlib")  # so that this process draws for itself
    kentroid("fit shops.csv -o together")
    assert Path("apart/report.html").read_bytes() == Path("together/report.html").read_bytes()


def test_the_report_is_drawn_even_if_the_second_process_dies(monkeypatch):
    monkeypatch.setattr("kentroid.report.page.render_report", lambda findings: f"a page of {findings}")
    monkeypatch.delitem(sys.modules, "matplotlib")
    with drawing.drawing_process(True):
        drawing._waiting[0].kill()
        assert drawing.report_page("findings") == "a page of findings"


def test_a_terminal_without_the_letters_of_a_name_still_gets_a_summary(kentroid):
    Path("ages.csv").write_text("年龄\n1\n2.5\n30\n31\n", encoding="utf-8")
    process, _ = command("fit ages.csv -k 2 --no-report", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "high ?? (30.5)" in process.stdout


def test_a_log_hears_of_long_work_only(capsys, monkeypatch):
    with status.showing_status() as progress:
        monkeypatch.setattr(status, "_QUIET_SECONDS", float("inf"))
        progress("reading")
        monkeypatch.setattr(status, "_QUIET_SECONDS", -1)
        progress("iterating", 4, 300)
    assert capsys.readouterr() == ("", "kentroid: iterating (4 of at most 300)\n")
