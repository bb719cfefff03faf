import datetime
import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlwt
from numpy.testing import assert_array_equal
from scipy.io import savemat

from kentroid.tables import limits, parquet_folder
from kentroid.tables.columns import choose_columns
from kentroid.tables.reading import read_table

MATRIX = np.array([[1.234, 1e-12], [2.5, 3e-12], [850, 0.123456789012345]])
SHEET = [["x", "y"], *MATRIX.tolist()]


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def mat(**variables):
    return saved(lambda file: savemat(file, variables))


def npy(array):
    return saved(lambda file: np.save(file, array))


def old_workbook(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    return saved(book.save)


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


CSV = "".join(f"{x},{y}\n" for x, y in SHEET).encode()
FILES = {
    "xlsx": workbook(data=SHEET),
    "parquet": saved(pl.DataFrame(MATRIX, schema=["x", "y"]).write_parquet),
    "npy": npy(MATRIX),
    "mat": mat(X=MATRIX, k=3, note="text"),
    "mat4": saved(lambda file: savemat(file, {"X": MATRIX, "k": 3}, format="4")),
    "xls": old_workbook(SHEET),
    "gz": gzip.compress(CSV),
    "zip": zipped({"data/": "", "data/a.csv": CSV, "__MACOSX/data/._a.csv": "x"}),
}


@pytest.mark.parametrize("kind", FILES)
def test_each_format_is_read_exactly_from_a_file_or_a_pipe(read, monkeypatch, kind):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES[kind])))
    for table in (read(FILES[kind]), read_table("-")):
        assert_array_equal(choose_columns(table).values, MATRIX)
        assert table.default_scale == ("none" if kind in ("npy", "mat", "mat4") else "standard")


@pytest.mark.parametrize("kind", FILES)
def test_a_truncated_file_is_refused(read, kind):
    with pytest.raises(ValueError, match="damaged"):
        read(FILES[kind][: 40 if kind in ("mat4", "gz") else max(140, len(FILES[kind]) // 2)])


def test_no_data_frame_library_is_imported(tmp_path):
    for kind, content in {**FILES, "csv": b"a,b\n1,2\n3,NA\n4,5\n"}.items():
        (tmp_path / f"input.{kind}").write_bytes(content)
    program = """
import pathlib, sys
from kentroid.tables import columns, reading, writing
for path in list(pathlib.Path(sys.argv[1]).iterdir()):
    table = reading.read_table(path)
    features = columns.choose_columns(table)
    table.categories(table.names[0])
    output = path.with_name(writing.labels_name(table))
    writing.write_labels(output, table, features, *[features.values[:, 0]] * 3)
print(*sorted({"pandas", "polars", "openpyxl", "sklearn"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True).strip() == ""


def test_a_sheet_with_a_title_margins_and_typed_cells(read):
    rows = [[], [None, "Report"], [], [None, "code", "day", "x", "y"]]
    rows += [[None, f"000{i}", datetime.date(2024, 1, i), *MATRIX[i - 1]] for i in (1, 2, 3)]
    rows.insert(5, [])
    table = read(workbook(data=rows))
    assert table.cells([2], ["code", "day", "x"]) == [("0003", "2024-01-03", "850")]
    features = choose_columns(table)
    assert [(column.name, column.kind) for column in features.left_out] == [("code", "id"), ("day", "date")]
    assert_array_equal(features.values, MATRIX)
    assert read(workbook(data=rows), skip=3).names == table.names


def test_stored_numbers_ignore_the_decimal_mark_of_typed_ones(read):
    table = read(workbook(data=[["x", "y"], [1.234, "1.250"], [850, "2.000,5"], [3, "#DIV/0!"], [4, 7]]))
    features = choose_columns(table)
    assert_array_equal(features.values, [[1.234, 1250], [850, 2000.5], [3, np.nan], [4, 7]])
    assert "#DIV/0!" in features.warnings[0]


def test_choice_of_sheet(read):
    content = workbook(cover=[["Report", 2024]], empty=[], data=SHEET, more=[["z"], [1], [2]])
    assert read(content).names == ("x", "y")
    assert "--sheet" in read(content).notes[0]
    assert read(content, sheet="More").names == read(content, sheet="4").names == ("z",)
    with pytest.raises(ValueError, match="--sheet one of 'cover', 'empty', 'data', 'more'"):
        read(content, sheet="other")
    with pytest.raises(ValueError, match="is empty"):
        read(content, sheet="empty")


def test_oversized_workbooks_are_refused_before_they_are_opened(read, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["NAA1048576"] = 1
    with pytest.raises(ValueError, match="'Sheet' spans more than the limit"):
        read(saved(book.save))
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ValueError, match="limit for a workbook"):
        read(FILES["xlsx"])


@pytest.mark.parametrize(("place", "cell"), [(0, "XFD1"), (1, "XFD1"), (1, "XFD1048576")])
def test_a_stray_cell_on_another_sheet_does_not_count(read, place, cell):
    book = openpyxl.load_workbook(io.BytesIO(workbook(data=[SHEET[0], *SHEET[1:] * 4])))
    notes = book.create_sheet("notes", place)
    notes["A1"] = notes[cell] = "stray"
    assert read(saved(book.save)).names == ("x", "y")


@pytest.mark.parametrize("kind", ["gz", "zip"])
def test_the_unpacked_size_is_limited(read, monkeypatch, kind):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", len(CSV) - 1)
    with pytest.raises(ValueError, match="unpacks to more than"):
        read(FILES[kind])


def test_rows_of_a_sheet_that_follow_an_empty_row_are_known(read):
    assert read(workbook(data=[*SHEET, [], [], [1, 2]])).after_blank == (3,)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("[1.5, 2, 3, 4]\n[2.5, 1, 7, 5]\n", "JSON"),
        ('{"a": 1, "b": 2}\n{"a": 3, "b": 5}\n', "JSON"),
        ("[\n  [1, 2, 3],\n  [4, 6, 5]\n]\n".encode("utf-16"), "JSON"),
        (b"\x89PNG\r\n\x1a\n" + bytes(30), "an image"),
        ("<?xml version='1.0'?>\n<a> 1 2 </a>", "XML"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "zip archive of 'a.csv', 'b.csv'"),
        (zipped({"a.zip": zipped({"a.csv": CSV})}), "inside an archive"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_other_formats_are_refused_by_name(read, content, name):
    with pytest.raises(ValueError, match=name):
        read(content)


def test_brackets_in_a_table_are_not_json(read):
    assert read("[1] Survey\n\n[a],b,c\n1,2,[x]\n3,5,[y]\n4,4,x\n").names == ("[a]", "b", "c")
    assert read("[a],b,c\n1,2,[x]\n3,5,[y]\n").names == ("[a]", "b", "c")


@pytest.mark.parametrize("index", [["lot"], ["lot", "depth"]])
def test_a_data_frames_index_is_left_out_unless_named(read, index):
    frame = pd.DataFrame({"lot": [70, 12, 12], "depth": [0.5, 2, 1], "x": [1.5, 2, 4]})
    table = read(frame.set_index(index).to_parquet())
    assert [column.name for column in choose_columns(table).left_out] == index
    assert choose_columns(table, columns=["lot"]).columns == ("lot",)


def test_a_folders_sample_keeps_names_and_the_index(tmp_path):
    columns = {"file_row_number": [9.5, 8.5, 7.5], "x": [1.5, 2, 3], "X": [4.5, 6, 5]}
    pd.DataFrame(columns, pd.Index([70, 12, 31], name="lot")).to_parquet(tmp_path / "in")
    for name, rows in (("a", [0, 2]), ("b", [1])):
        parquet_folder.copy_rows(tmp_path / "in", np.array(rows), tmp_path / name)
    parquet_folder.join_files([tmp_path / "a", tmp_path / "b"], tmp_path / "sample")
    features = choose_columns(read_table(tmp_path / "sample"))
    assert features.columns == tuple(columns)
    assert_array_equal(features.values, [[9.5, 1.5, 4.5], [7.5, 3, 5], [8.5, 2, 6]])


def test_parquet_types_and_an_awkward_path(tmp_path):
    path = tmp_path / "year=2024" / "it's [1]*.parquet"
    path.parent.mkdir()
    days = [datetime.date(2024, 1, day) for day in (1, 2, 3)]
    columns = {"rowid": ["a", "b", "c"], "day": days, "list": [[1], [2], [3]], "n": [5, None, 9]}
    path.write_bytes(
        saved(
            pl.DataFrame(
                {**columns, "x": [1, np.inf, 2.5], "s": ["1,5", "2", "3"]}, strict=False
            ).write_parquet
        )
    )
    features = choose_columns(read_table(path))
    assert [column.kind for column in features.left_out] == ["text", "date", "text"]
    assert_array_equal(features.values, [[5, 1, 1.5], [np.nan, 2.5, 2], [9, 2.5, 3]])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid these names")
@pytest.mark.parametrize("name", ["a\\b?.csv", "caf\udce9", "[ab]*.gz"])
def test_any_file_name_will_do(tmp_path, name):
    for content in (FILES["parquet"], b"x,y\n1.5,2\n3,4\n"):
        (tmp_path / name).write_bytes(content)
        assert read_table(tmp_path / name).names == ("x", "y")


def test_an_array_is_mapped_and_keeps_every_column(read):
    array = np.column_stack([np.arange(20), np.ones(20)]).astype(np.float32)
    values = choose_columns(read(npy(array))).values
    assert isinstance(values, np.memmap)
    assert values.dtype == np.float32
    assert_array_equal(values, array)
    assert_array_equal(choose_columns(read(npy(array)), truth="2").values, array[:, :1])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy(np.array([[1, 2], [3, 4], [5, np.nan]])), "NaN in row 3, column_2"),
        (npy(np.zeros((2, 2, 2))), r"shape \(2, 2, 2\)"),
        (npy(np.zeros((0, 2))), r"shape \(0, 2\)"),
        (npy(np.array([1j, 2])), "only real numbers"),
        (npy(np.array([{}, {}])), "not a .npy file of numbers"),
        (saved(lambda file: np.savez(file, X=MATRIX)), "numpy.save"),
        (mat(A=MATRIX, B=MATRIX), "--variable"),
        (FILES["mat"][:176] + b"\0" + FILES["mat"][177:], "damaged"),
        (mat(note="text"), "no full matrix"),
        (b"MATLAB 7.3".ljust(126) + b"IM", "-v7"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arrays_are_refused(read, content, message):
    with pytest.raises(ValueError, match=message):
        choose_columns(read(content))


def test_matlab_vectors_join_as_columns(read):
    table = read(mat(pw=MATRIX[:, 0], rf=MATRIX[:, 1:]), variable="pw,rf")
    assert table.names == ("pw", "rf")
    assert_array_equal(choose_columns(table).values, MATRIX)
