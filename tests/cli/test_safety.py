"""Whatever stops a run, the user's files and the earlier results stay whole."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from kentroid import load
from kentroid.cli.outputs import output_folder

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
REFIT = "fit shops.csv -k 2 -o out --no-report"


def contents(pattern="*"):
    return {file.name: file.read_bytes() for file in Path("out").glob(pattern)}


def run_after(setup, line=REFIT):
    """The command in a process of its own, after some Python that arranges its misfortune."""
    script = (
        f"import os, signal, sys\nfrom kentroid.cli import fit, main\n{setup}\nsys.exit(main({line.split()}))"
    )
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


@pytest.fixture
def earlier(kentroid):
    kentroid.fit("shops.csv -k 3")
    return contents()


def test_a_new_run_replaces_earlier_results_and_leaves_no_outdated_report(kentroid):
    kentroid("fit shops.csv -k 3 -o out")
    before = contents()
    kentroid(REFIT)
    assert contents().keys() == before.keys() - {"report.html"}
    assert contents()["labels.csv"] != before["labels.csv"]


@pytest.mark.parametrize("name", ["labels.csv", "centers.csv", "model.npz", "report.html"])
def test_a_file_of_the_users_is_never_overwritten(kentroid, name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    assert "kentroid did not write it" in kentroid.refusal("fit shops.csv -k 2 -o out")
    assert contents() == {name: b"mine"}


def test_an_edited_result_is_the_users(kentroid, earlier):
    Path("out/centers.csv").write_bytes(earlier["centers.csv"].replace(b"sales", b"SALES"))
    assert "has been changed" in kentroid.refusal(REFIT)


def test_the_input_is_never_overwritten_under_any_name(kentroid, earlier):
    os.link("out/labels.csv", "linked.csv")
    for name in ("out/labels.csv", "linked.csv"):
        assert "an input" in kentroid.refusal(f"fit {name} -k 2 -o out")
    assert contents() == earlier


def test_an_unwritable_folder_is_found_before_the_file_is_read(kentroid, monkeypatch):
    monkeypatch.setattr("kentroid.cli.source.read_input", lambda _: pytest.fail("read first"))
    assert "Cannot write in the folder" in kentroid.refusal("fit shops.csv -o wine.csv/out")
    assert "it is a file" in kentroid.refusal("fit shops.csv -o wine.csv")


@posix_only
@pytest.mark.parametrize("limit", [500, 20_000], ids=["in the labels", "in the report"])
def test_a_full_disk_leaves_earlier_results_whole(earlier, limit):
    setup = "import resource, matplotlib.font_manager\n"  # which may have a cache to write
    setup += f"resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))"
    outcome = run_after(setup, "fit shops.csv -k 2 -o out")
    assert (outcome.returncode, "Traceback" in outcome.stderr) == (2, False)
    assert "File too large" in outcome.stderr
    assert contents() == earlier


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_in_mid_write_leaves_no_trace(earlier, number):
    outcome = run_after(f"fit.save_model = lambda *_, **__: signal.raise_signal({int(number)})")
    assert (outcome.returncode, outcome.stderr.splitlines()[-1]) == (128 + number, "kentroid: stopped.")
    assert contents() == earlier


@posix_only
def test_an_interruption_that_lands_in_a_finaliser_still_stops_the_run(earlier):
    setup = """
import time
def save_model(*_, **__):
    type("Doomed", (), {"__del__": lambda _: signal.raise_signal(signal.SIGINT)})()
    for _ in range(1000):
        time.sleep(0.01)
fit.save_model = save_model
"""
    outcome = run_after(setup)
    assert (outcome.returncode, "Traceback" in outcome.stderr) == (130, False)
    assert contents() == earlier


@posix_only
def test_a_kill_in_mid_write_leaves_earlier_results_whole_and_replaceable(kentroid, earlier):
    outcome = run_after("fit.save_model = lambda *_, **__: signal.raise_signal(signal.SIGKILL)")
    assert outcome.returncode == -signal.SIGKILL
    assert earlier.items() < contents().items()
    for scratch in Path("out").glob(".partial-*"):
        os.utime(scratch, (0, 0))
    kentroid(REFIT)
    assert contents().keys() == earlier.keys()


def test_a_stop_between_two_renames_leaves_files_that_are_still_known(tmp_path):
    def write(text):
        with output_folder(tmp_path, []) as folder:
            folder.write(dict.fromkeys("ab", lambda path: path.write_text(text)))

    write("old")
    write("new")
    (tmp_path / "a").write_text("old")
    write("newer")
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text() == "newer"


def test_labels_of_another_format_go_with_their_model_but_a_users_report_stays(kentroid, earlier):
    np.save("rows.npy", np.arange(20.0).reshape(10, 2))
    Path("out/report.html").write_text("mine")
    kentroid.fit("rows.npy -k 2")
    assert contents("labels.*").keys() == {"labels.npy"}
    assert contents("*.html") == {"report.html": b"mine"}


def test_a_header_from_python_is_replaced_unless_it_was_edited(kentroid, earlier):
    for name in ("kept.h", "edited.h"):
        load("out/model.npz").to_c(name)
    Path("edited.h").write_text("/* mine */\n" + Path("edited.h").read_text())
    kentroid("export out -o kept.h --prefix new")
    assert "new_predict" in Path("kept.h").read_text()
    assert "Will not overwrite" in kentroid.refusal("export out -o edited.h")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that takes any bytes")
def test_the_output_path_need_not_be_utf8(kentroid, read_rows):
    folder = os.fsdecode(b"caf\xe9")
    kentroid("fit shops.csv -k 3 --no-report -o", folder)
    assert len(read_rows(Path(folder, "labels.csv"))) == 60


@pytest.mark.parametrize("name", ["labels.csv", "centers.csv", "model.npz", "report.html"])
@pytest.mark.parametrize("opened", ["before the fit", "at the last moment"])
def test_a_result_that_is_open_elsewhere_leaves_all_the_old_ones(kentroid, monkeypatch, name, opened):
    def replace(source, target, replace=os.replace):
        """As on Windows, where an open file can be neither renamed nor replaced."""
        if name in (Path(source).name, Path(target).name) and (
            opened == "before the fit" or source != target
        ):
            raise PermissionError(13, "Access is denied", str(source))
        replace(source, target)

    monkeypatch.setattr("kentroid.report.page.render_report", lambda _: "a page")
    kentroid("fit shops.csv -k 3 -o out")
    before = contents("[!.]*")
    monkeypatch.setattr(os, "replace", replace)
    assert name in kentroid.refusal(REFIT)
    assert contents("[!.]*") == before
    assert not contents(".p*")


def test_old_and_new_results_never_stand_side_by_side(tmp_path, monkeypatch):
    def replace(source, target, replace=os.replace):
        replace(source, target)
        states.append({file.read_text() for file in tmp_path.glob("[abc]")})

    states = []
    monkeypatch.setattr(os, "replace", replace)
    for text, names in (("old", "abc"), ("new", "ab")):
        with output_folder(tmp_path, []) as folder:
            folder.write(dict.fromkeys(names, lambda path, text=text: path.write_text(text)), outdated="c")
    assert {"old", "new"} not in states
    assert states[-1] == {"new"}
