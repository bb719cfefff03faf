"""Open a file of any supported format, which its first bytes tell."""

import gzip
import io
import re
import sys
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from kentroid.tables import limits
from kentroid.tables.damage import damage_as_error
from kentroid.tables.database import can_open
from kentroid.tables.options import ReadOptions
from kentroid.tables.table import Table
from kentroid.wording import listed

_BLOCK_BYTES = 1 << 24  # read at a time, between checks of the limits
_START_BYTES = 128  # a MATLAB file's mark ends here
_NPY, _ZIP, _GZIP, _XLS = b"\x93NUMPY", b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"
_PARQUET = re.compile(rb"PAR1[^\t -~]")  # a header may start with these letters too
# Version 4 has no mark. It starts with five int32 (type, rows, columns, is complex, name length) and a name.
_MAT = re.compile(
    rb"(?s)MATLAB .{119}(IM|MI)"
    rb"|[\0-\x34]\0{3}.{8}[\0\1]\0{3}.\0{3}[A-Za-z]|\0\0[\3\4].{9}\0{3}[\0\1]\0{3}.[A-Za-z]"
)
_SAVE, _UNPACK = "Save the table as CSV, .xlsx or Parquet.", "Unpack it first."
_REFUSED = {
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": f"compressed. {_UNPACK}",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP": f"an image. {_SAVE}",
    rb"\x89HDF": "an HDF5 file. Save the numbers as .npy, Parquet or CSV.",
    rb"%PDF-": f"a PDF document. {_SAVE}",
    rb"SQLite format 3": f"an SQLite database. {_SAVE}",
    rb"ARROW1\0": f"an Arrow or Feather file. {_SAVE}",
    rb"\x80[\2-\5]": f"a Python pickle. {_SAVE}",
    rb"\$FL[23]@|<stata_dta>": f"an SPSS or Stata file. {_SAVE}",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": f"HTML or XML. {_SAVE}",
    rb"# Created by Octave": "in Octave's text format. Save it again with save('-v7', ...).",
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}  # of Office and OpenDocument


def read_table(path: str | Path, options: ReadOptions | None = None) -> Table:
    """Read `path`, or standard input for "-". Bad input raises ValueError or OSError."""
    options = options or ReadOptions()
    piped = str(path) == "-"
    source = "standard input" if piped else Path(path).name.encode(errors="replace").decode()
    try:
        if piped:
            return _read(sys.stdin.buffer, None, source, options)
        with open(path, "rb") as file:
            return _read(file, Path(path) if Path(path).is_file() else None, source, options)
    except ValueError as error:
        raise ValueError(f"Cannot read {source}. {error}") from error


def _read(
    file: BinaryIO, path: Path | None, source: str, options: ReadOptions, packed: bool = False
) -> Table:
    """`path` is None for a pipe. Readers are imported on demand, as most need a library of their own."""
    start = file.read(_START_BYTES)
    for signature, reason in _REFUSED.items():
        if re.match(signature, start, re.DOTALL):
            raise ValueError(f"It is {reason}")
    if options.sheet is not None and not start.startswith((_ZIP, _GZIP, _XLS)):
        raise ValueError("It is not a workbook, so --sheet does not apply.")

    for_duckdb = path if path and can_open(path) else None

    def contents() -> bytes:
        return _read_all(file, start, path)

    if start.startswith(_NPY):
        from kentroid.tables.arrays import read_npy

        return read_npy(path or contents(), source)
    if _MAT.match(start):
        from kentroid.tables.arrays import read_mat

        return read_mat(contents(), source, options)
    if _PARQUET.match(start):
        from kentroid.tables.parquet import read_parquet

        return read_parquet(contents(), for_duckdb, source, options)
    if start.startswith((_ZIP, _GZIP, _XLS)):
        data = contents()
        member = None if start.startswith(_XLS) else _unzip(data) if start.startswith(_ZIP) else _gunzip(data)
        if member is None:
            from kentroid.tables.workbook import read_workbook

            return read_workbook(data, source, options)
        if packed:
            raise ValueError(f"It is an archive inside an archive. {_UNPACK}")
        return _read(io.BytesIO(member), None, source, options, packed=True)
    from kentroid.tables.text import read_text

    return read_text(contents(), for_duckdb, source, options)


def _gunzip(data: bytes) -> bytes:
    with damage_as_error("gzip file"), gzip.open(io.BytesIO(data)) as file:
        blocks = iter(lambda: file.read(_BLOCK_BYTES), b"")  # the size that the file states may be wrong
        unpacked = list(islice(blocks, limits.MAX_UNPACKED_BYTES // _BLOCK_BYTES + 1))
    limits.check_unpacked(size := sum(map(len, unpacked)))
    limits.check_memory(size * limits.BYTES_PER_TEXT_BYTE)
    return b"".join(unpacked)


def _unzip(data: bytes) -> bytes | None:
    """The one file in a zip archive, or None if the archive is a workbook."""
    from zipfile import ZipFile

    with damage_as_error("zip archive or workbook"):
        archive = ZipFile(io.BytesIO(data))
    limits.check_unpacked(size := sum(member.file_size for member in archive.infolist()))
    # macOS adds dot files.
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.", name)]
    if _WORKBOOK_PARTS.intersection(names):
        return None
    if names and all(name.endswith(".npy") for name in names):
        raise ValueError("It is a NumPy .npz archive. Save the one array to cluster with numpy.save.")
    if len(names) != 1:
        raise ValueError(f"It is a zip archive of {listed(names) or 'no files'}. {_UNPACK}")
    limits.check_memory(size * limits.BYTES_PER_TEXT_BYTE)
    with damage_as_error("zip archive"), archive.open(names[0]) as member:
        return member.read(size)


def _read_all(file: BinaryIO, start: bytes, path: Path | None) -> bytes:
    if path:
        limits.check_memory(path.stat().st_size * limits.BYTES_PER_TEXT_BYTE)
        return path.read_bytes()
    blocks = [start]
    while block := file.read(_BLOCK_BYTES):
        blocks.append(block)
        limits.check_memory(sum(map(len, blocks)) * limits.BYTES_PER_TEXT_BYTE)
    return b"".join(blocks)
