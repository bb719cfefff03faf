"""Matrices of numbers: NumPy's .npy and MATLAB's .mat."""

import io
import math
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kentroid.tables import limits
from kentroid.tables.damage import damage_as_error
from kentroid.tables.options import ReadOptions
from kentroid.tables.table import Table, default_name, unique_names
from kentroid.wording import listed, quoted

_MATLAB_NUMBERS = ("double", "single", "logical", "int", "uint")
_LOAD_MAT = """
import io, sys, numpy, scipy.io
names, output = sys.argv[1:], io.BytesIO()
found = scipy.io.loadmat(io.BytesIO(sys.stdin.buffer.read()), variable_names=names)
for name in names:
    numpy.save(output, found[name], allow_pickle=False)
sys.stdout.buffer.write(output.getbuffer())
"""


@dataclass(eq=False)
class ArrayTable(Table):
    array: np.ndarray  # (n_rows, len(names))

    def cells(self, rows: Sequence[int], names: Sequence[str] | None = None) -> list[tuple[str, ...]]:
        columns = [self.positions[name] for name in (self.names if names is None else names)]
        return [tuple(map(_as_text, self.array[row, columns])) for row in rows]

    def categories(self, name: str) -> tuple[np.ndarray, tuple[str, ...]]:
        column = self.array[:, self.positions[name]]
        present = ~np.isnan(column)
        values, found, counts = np.unique(column[present], return_inverse=True, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        codes = np.full(self.n_rows, -1, dtype=np.int32)
        codes[present] = np.argsort(order)[found]
        return codes, tuple(map(_as_text, values[order]))


def _as_text(value: np.generic) -> str:
    return str(value).removesuffix(".0")


def read_npy(file: Path | bytes, source: str) -> ArrayTable:
    with damage_as_error(".npy file of numbers"):
        array = np.load(file, mmap_mode="r") if isinstance(file, Path) else np.load(io.BytesIO(file))
    return _as_table(array, source, "Read as a NumPy array.")


def read_mat(data: bytes, source: str, options: ReadOptions) -> ArrayTable:
    from scipy.io import whosmat

    if data.startswith(b"MATLAB 7.3"):
        raise ValueError("It is a MATLAB 7.3 file. Save it again with save(..., '-v7').")
    with damage_as_error("MATLAB file"):
        found = whosmat(io.BytesIO(data))
    shapes = {name: shape for name, shape, kind in found if kind.startswith(_MATLAB_NUMBERS)}
    names = _choose_variables(shapes, options.variable)
    limits.check_memory(16 * sum(math.prod(shapes[name]) for name in names))
    with damage_as_error("MATLAB file"):
        parts = _load_apart(data, names)
    parts = [part.T if part.ndim == 2 and len(part) == 1 else part for part in parts]  # row vectors
    note = f"Read {listed(names)} from a MATLAB file (--variable)."
    if len(parts) == 1:
        return _as_table(parts[0], source, note)
    if any(part.ndim != 2 or len(part) != len(parts[0]) for part in parts):
        raise ValueError(f"The variables {listed(names)} do not have the same number of rows.")
    header = [name for name, part in zip(names, parts, strict=True) for _ in range(part.shape[1])]
    return _as_table(np.hstack(parts), source, note, unique_names(header))


def _load_apart(data: bytes, names: Sequence[str]) -> list[np.ndarray]:
    """Load in a process of its own, since one wrong byte can crash SciPy's reader."""
    child = subprocess.run([sys.executable, "-P", "-c", _LOAD_MAT, *names], input=data, capture_output=True)
    if child.returncode:
        raise ValueError(child.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "bad contents")
    output = io.BytesIO(child.stdout)
    return [np.load(output) for _ in names]


def _choose_variables(shapes: dict[str, tuple[int, ...]], wanted: str | None) -> list[str]:
    if not shapes:
        raise ValueError(
            "It holds no full matrix of numbers. Convert with table2array or full, and save that."
        )
    offered = listed([f"{name} ({' x '.join(map(str, shape))})" for name, shape in shapes.items()])
    if wanted is not None:
        names = [name.strip() for name in wanted.split(",")]
        if unknown := [name for name in names if name not in shapes]:
            raise ValueError(f"It has no matrix {quoted(unknown[0])}. Give --variable one of {offered}.")
        return names
    matrices = [name for name, shape in shapes.items() if min(shape, default=0) > 1]
    names = matrices or [name for name, shape in shapes.items() if math.prod(shape) > 1]
    if len(names) != 1:
        raise ValueError(
            f"It holds {offered}. Choose with --variable NAME, or join some with --variable A,B."
        )
    return names


def _as_table(array: np.ndarray, source: str, note: str, names: tuple[str, ...] = ()) -> ArrayTable:
    if array.dtype.kind not in "biuf":
        raise ValueError(
            f"It holds values of type {quoted(str(array.dtype))}, but only real numbers cluster."
        )
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(f"Its array has shape {array.shape}. Save a matrix with one row for each item.")
    array = array.reshape(len(array), -1)
    names = names or tuple(map(default_name, range(array.shape[1])))
    return ArrayTable(source, "array", names, len(array), (note,), array)
