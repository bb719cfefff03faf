import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kentroid import KMeans, __version__, load

folder = pytest.importorskip("kentroid.cli.folder")


def write_folder(cuts=(500, 500, 1900)):
    """3,000 shops in three groups and three far ones: as whole.parquet, and as the folder `shops`."""
    rng = np.random.default_rng(0)
    groups = rng.choice(3, 3000, p=[0.5, 0.3, 0.2])
    values = np.array([[100, 10], [500, 30], [900, 10]])[groups] + rng.normal(size=(3000, 2)) * [10, 0.5]
    frame = pd.DataFrame(values, columns=["sales", "staff"]).assign(kind=np.array(list("ABC"))[groups])
    frame = frame.assign(place=np.arange(3000), floors=1, fires=0)
    frame.loc[[7, 1500, 2999], "fires"] = 1
    frame.loc[2000, "sales"] = np.nan
    frame.to_parquet("whole.parquet")
    Path("shops/more").mkdir(parents=True, exist_ok=True)
    names = ("a.parquet", "b.parquet", "more/a.parquet", "more/b.parquet")
    for name, start, stop in zip(names, (0, *cuts), (*cuts, 3000), strict=True):
        frame[start:stop].to_parquet(f"shops/{name}", index=False)
    Path("shops/_SUCCESS").touch()


@pytest.mark.parametrize("sample_rows", [100_000, 150])
def test_a_folder_gives_what_one_file_gives(kentroid, client, monkeypatch, sample_rows):
    monkeypatch.setattr(folder, "SAMPLE_ROWS", sample_rows)
    write_folder()
    whole = kentroid.json("fit whole.parquet -k 4 --truth kind --no-report -o whole")
    record = kentroid.json(f"fit shops -k 4 --truth kind --scheduler {client.scheduler.address}")
    for fact in ("k", "rows", "columns", "left_out", "sizes", "accuracy"):
        assert record[fact] == whole[fact]
    assert record["columns"] == ["sales", "staff", "fires"]
    assert record["outliers"] == pytest.approx(whole["outliers"], abs=1)
    assert "1 missing cell" in record["warnings"][0]
    ours, theirs = (load(f"{out}/model.npz").model_.preparation for out in ("shops-clusters", "whole"))
    np.testing.assert_allclose([ours.offset, ours.scale], [theirs.offset, theirs.scale], rtol=1e-9)
    labels, expected = (pd.read_parquet(f"{out}/labels.parquet") for out in ("shops-clusters", "whole"))
    filled = 2000  # with the sample's median
    pd.testing.assert_frame_equal(labels.drop(filled), expected.drop(filled), atol=0.01)
    assert "4 clusters in shops" in Path("shops-clusters/report.html").read_text(encoding="utf-8")


def test_far_cells_set_no_scale_in_a_folder(kentroid, client, monkeypatch):
    monkeypatch.setattr(folder, "SAMPLE_ROWS", 500)
    write_folder()
    pd.DataFrame({"sales": [9999999.0], "staff": [10.0]}).to_parquet("shops/c.parquet")
    kentroid.fit(f"shops -k 4 --columns sales,staff --scheduler {client.scheduler.address}")
    scale = load("out/model.npz").model_.preparation.scale[0]
    assert scale == pytest.approx(pd.read_parquet("whole.parquet").sales.std(ddof=0))


def test_a_second_run_replaces_only_its_own_results_and_never_reads_them(kentroid, client):
    line = f"fit shops --ignore fires -o shops/out --no-report --scheduler {client.scheduler.address}"
    write_folder()
    assert kentroid.json(line)["k"] == 3
    write_folder(cuts=(0, 500, 1900))
    assert kentroid.json(line, "-k", "2")["rows"] == len(pd.read_parquet("shops/out/labels.parquet")) == 3000
    Path("shops/out/labels.parquet/mine.txt").write_text("notes")
    assert "kentroid did not write it" in kentroid.refusal(line)
    assert not list(Path("shops/out").rglob(".partial*"))


def test_labels_of_a_file_and_of_a_folder_replace_each_other(kentroid, client):
    write_folder()
    kentroid.fit("shops.csv -k 3")
    kentroid.fit(f"shops -k 2 --scheduler {client.scheduler.address}")
    assert not Path("out/labels.csv").exists()
    kentroid.fit("shops.csv -k 3")
    assert not [file for file in Path("out/labels.parquet").rglob("*") if file.is_file()]


def test_a_column_may_be_empty_in_one_file(kentroid, client):
    write_folder()
    pd.DataFrame({"sales": [100.0, 900.0], "staff": [None, None]}).to_parquet("shops/c.parquet")
    kentroid.fit(f"shops -k 3 --columns sales,staff --scheduler {client.scheduler.address}")
    assert pd.read_parquet("out/labels.parquet/c.parquet").missing.tolist() == [1, 1]


def test_bad_input_gets_one_message_and_leaves_nothing(kentroid, client):
    line = f"fit shops -k 3 --scheduler {client.scheduler.address}"
    assert "No such file" in kentroid.refusal(line)
    Path("shops").mkdir()
    assert "no .parquet files" in kentroid.refusal(line)
    write_folder()
    assert "add --scheduler" in kentroid.refusal("fit shops")
    assert "one machine" in kentroid.refusal(line, "--medoids")
    assert "one machine" in kentroid.refusal(line, "--trim", "0.1")
    assert "only 3,000 rows" in kentroid.refusal(line, "-k", "4000")
    pd.DataFrame({"sales": [1.0]}).to_parquet("shops/c.parquet")
    assert "c.parquet has no column 'staff'" in kentroid.refusal(line)
    Path("shops/c.parquet").write_text("not Parquet")
    assert "c.parquet" in kentroid.refusal(line)
    assert not Path("shops-clusters").exists()


def test_local_opens_no_port(kentroid, monkeypatch):
    import psutil

    def sockets():
        processes = (psutil.Process(), *psutil.Process().children(recursive=True))
        found = (socket for process in processes for socket in process.net_connections("all"))
        return {socket.laddr for socket in found if socket.status == "LISTEN"}

    before, opened = sockets(), []

    def read_table(path, read=folder.read_table):
        opened.append(sockets() - before)
        return read(path)

    monkeypatch.setattr(folder, "read_table", read_table)
    write_folder()
    assert (
        "4 clusters in shops (3,000 rows"
        in kentroid("fit shops -k 4 --no-report --threads 1 --scheduler local").out
    )
    assert opened and not any(opened)


def test_local_finishes_when_memory_is_short(kentroid, monkeypatch):
    monkeypatch.setattr("kentroid.cli.scheduler.MEMORY_LIMIT", 50_000)  # so that every result is spilled
    write_folder()
    assert kentroid.fit("shops -k 3 --columns sales,staff --truth kind --scheduler local")["accuracy"] > 0.999


def test_another_version_on_a_worker_gets_one_message(kentroid, client):
    def set_version(version):
        import kentroid

        kentroid.__version__ = version

    write_folder()
    worker = min(client.nthreads())
    client.run(set_version, "0.0.1", workers=[worker])
    try:
        message = kentroid.refusal(f"fit shops -k 3 --scheduler {client.scheduler.address}")
        with pytest.raises(ValueError, match=r"has kentroid 0\.0\.1"):
            KMeans(2).fit(pytest.importorskip("dask.array").eye(4))
    finally:
        client.run(set_version, __version__)
    assert f"the worker {worker} has kentroid 0.0.1. Install kentroid {__version__}" in message


WITHOUT_KENTROID = """
import sys
sys.modules["kentroid"] = None
from distributed import LocalCluster
loopback = dict(host="127.0.0.1", protocol="tcp://", dashboard_address="127.0.0.1:0")
with LocalCluster(n_workers=1, processes=False, **loopback) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


def test_a_scheduler_without_kentroid_gets_one_message(kentroid):
    write_folder()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WITHOUT_KENTROID], **pipes) as cluster:
        message = kentroid.refusal(f"fit shops -k 3 --scheduler {cluster.stdout.readline()}")
    assert "the scheduler has no kentroid" in message
