import csv
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from kentroid.tables.columns import choose_columns
from kentroid.tables.writing import labels_name, write_centers, write_labels


def write(table, path):
    """Give the usable rows the labels 0, 1, 2, ..., and flag the second."""
    features = choose_columns(table)
    labels = np.arange(len(features.values))
    return write_labels(path, table, features, labels, labels / 2, labels == 1)


def rows_of(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


def test_cells_come_back_as_typed_beside_their_results(read, tmp_path):
    path = tmp_path / "it's [1].csv"
    write(read('id;x;y;t\n0001;1,50;-2;"a;""b""\nc"\n0002;NA;;\n0003;2e0;?; z \n0004;3;+4;\n'), path)
    assert rows_of(path) == [
        ["id", "x", "y", "t", "cluster", "distance", "outlier", "missing"],
        ["0001", "1,50", "-2", 'a;"b"\nc', "0", "0.0", "0", "0"],
        ["0002", "NA", "", "", "", "", "", "2"],
        ["0003", "2e0", "?", " z ", "1", "0.5", "1", "1"],
        ["0004", "3", "+4", "", "2", "1.0", "0", "0"],
    ]


def test_many_rows_keep_their_order(read, tmp_path):
    n = 300_000  # several of DuckDB's row groups
    table = read("id,x\n" + "".join(f"{i},{i}.5\n" for i in range(n)))
    assert_array_equal(choose_columns(table).values[:, 0], np.arange(n) + 0.5)
    write(table, tmp_path / "labels.csv")
    written = pl.read_csv(tmp_path / "labels.csv")
    assert_array_equal(written["id"], np.arange(n))
    assert_array_equal(written["cluster"], np.arange(n))


def test_formulas_become_text_and_numbers_stay_numbers(read, tmp_path):
    formulas = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3", "-", "-inf", "-3 apples"]
    numbers = ["-1", "+2.5", "-1e-3", "-1,5", "-1,200.25", "-$5", "-5%", "a=b"]
    name = "=\"'); DROP TABLE cells; --"
    text = io.StringIO()
    csv.writer(text).writerows(
        [(name, "x"), *((cell, -i / 2 - 1) for i, cell in enumerate(formulas + numbers))]
    )
    write(read(text.getvalue()), tmp_path / "labels.csv")
    rows = rows_of(tmp_path / "labels.csv")
    assert [row[0] for row in rows] == ["'" + cell for cell in (name, *formulas)] + numbers
    assert rows[1][1] == "-1.0"


def test_the_users_own_result_columns_are_kept(read, tmp_path):
    notes = write(read("Cluster,cluster_2,x,outlier\na,b,1.5,c\nd,e,2.5,f\n"), tmp_path / "labels.csv")
    header, first, _ = rows_of(tmp_path / "labels.csv")
    assert header == ["Cluster", "cluster_2", "x", "outlier", "cluster_3", "distance", "outlier_2"]
    assert first[:4] == ["a", "b", "1.5", "c"]
    assert "'cluster_3'" in notes[0]


def test_earlier_results_are_not_clustered_on(read, tmp_path):
    write(read("distance,x\n5,1.5\n7,2.5\n9,NA\n"), tmp_path / "labels.csv")
    assert choose_columns(read((tmp_path / "labels.csv").read_bytes())).columns == ("distance", "x")


@pytest.mark.parametrize("n", [3, 300])
@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        *[("Größe Müller Conceição O’Brien µm", code) for code in ("cp1252", "utf-8", "utf-8-sig", "utf-16")],
        ("imię Łukasz Żaneta Michał", "cp1250"),
        ("имя Иван Ольга Пётр", "cp1251"),
        ("あだ名 佐藤 さくら 表ソ", "shift_jis"),
        ("國家 男 A型 人均GDP", "gbk"),
        ("이름 김민준 이서연", "euc-kr"),
    ],
)
def test_cells_and_names_keep_their_bytes_whatever_the_guess(read, tmp_path, words, encoding, n):
    name, *cells = words.split()
    rows = [[name, "t"], *([f"{i}.5", cells[i % len(cells)]] for i in range(n))]
    table = read("".join(",".join(row) + "\n" for row in rows).encode(encoding))
    write(table, tmp_path / "labels.csv")
    write_centers(tmp_path / "centers.csv", table, np.arange(1), np.ones(1), {table.names[0]: [1.0]})
    written = (tmp_path / "labels.csv").read_bytes()
    assert [line.split(",")[:2] for line in written.decode(encoding).splitlines()] == rows
    assert written.startswith(name.encode(encoding))
    assert (tmp_path / "centers.csv").read_bytes() == f"cluster,size,{name}\n0,1,1\n".encode(encoding)


def test_bytes_that_a_wrong_encoding_takes_for_spaces_survive(read, tmp_path):
    header = "あだ名,x".encode("shift_jis")  # 82 A0 is a control and a no-break space in Latin-1
    write(read(header + b"\n1,2.5\n3,4.5\n", encoding="latin-1"), tmp_path / "labels.csv")
    assert (tmp_path / "labels.csv").read_bytes().startswith(header)


def test_a_table_without_an_encoding_gets_the_mark_that_excel_needs(read, tmp_path):
    pl.DataFrame({"city": ["北京", "上海"], "x": [1.5, 2]}).write_parquet(tmp_path / "in.parquet")
    write(read((tmp_path / "in.parquet").read_bytes()), tmp_path / "labels.csv")
    assert (tmp_path / "labels.csv").read_bytes().startswith("\ufeffcity".encode())


def test_parquet_columns_and_index_come_back_unchanged(read, tmp_path):
    frame = pd.DataFrame(
        {
            "x": np.float16([1.5, 2.5]),
            "X": [4.5, 3.0],
            " two\nlines": pd.Categorical(["b", "a"], ["b", "c", "a"], ordered=True),
            "when": pd.date_range("2024-03-01", periods=2, tz="Asia/Tokyo"),
            "wait": pd.to_timedelta([1, 90], unit="s"),
            "wide": [Decimal("1" * 45 + ".25"), Decimal("0.50")],
        },
        index=pd.Index([70, 12], name="lot"),
    )
    table = read(frame.to_parquet())
    assert table.names[:2] == ("x", "X")
    write(table, tmp_path / "labels.parquet")
    written = pd.read_parquet(tmp_path / "labels.parquet")
    pd.testing.assert_frame_equal(written.iloc[:, :6], pd.read_parquet(io.BytesIO(frame.to_parquet())))
    assert written["cluster"].tolist() == [0, 1]


def test_parquet_keeps_its_types(read, tmp_path):
    frame = pl.DataFrame({'a "b"': ["=1", None], "x": np.float32([1.5, 2.5]), "list": [[1], [2, 3]]})
    frame.write_parquet(tmp_path / "in.parquet")
    table = read((tmp_path / "in.parquet").read_bytes())
    write(table, tmp_path / labels_name(table))
    written = pl.read_parquet(tmp_path / "labels.parquet")
    assert written[:, :3].schema == frame.schema
    assert written.rows() == [("=1", 1.5, [1], 0, 0.0, False), (None, 2.5, [2, 3], 1, 0.5, True)]
    write(table, tmp_path / "labels.csv")
    assert rows_of(tmp_path / "labels.csv")[1][:3] == ["'=1", "1.5", "[1]"]


def test_an_array_gets_an_array_of_labels(read, tmp_path):
    np.save(tmp_path / "in.npy", np.eye(3))
    table = read((tmp_path / "in.npy").read_bytes())
    write(table, tmp_path / labels_name(table))
    assert np.load(tmp_path / "labels.npy").tolist() == [0, 1, 2]
    write(table, tmp_path / "labels.csv")
    assert rows_of(tmp_path / "labels.csv")[:2] == [["cluster", "distance", "outlier"], ["0", "0.0", "0"]]


def test_a_failed_write_is_an_os_error(read, tmp_path):
    with pytest.raises(OSError, match="No such file"):
        write(read("x\n1.5\n2.5\n"), tmp_path / "absent" / "labels.csv")


def test_centers(read, tmp_path):
    table = read('size,"=a,b"\n1,2\n')
    write_centers(
        tmp_path / "centers.csv",
        table,
        np.arange(1),
        np.array([7]),
        dict(zip(table.names, [[-1.5], [1e-9]], strict=True)),
    )
    assert rows_of(tmp_path / "centers.csv") == [
        ["cluster", "size_2", "size", "'=a,b"],
        ["0", "7", "-1.5", "1e-09"],
    ]
