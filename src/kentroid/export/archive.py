"""Reading an .npz archive that may be damaged or hostile. `numpy.load` alone unpacks whatever it holds."""

import io
import os
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from numpy.lib.format import read_array

MAX_UNPACKED_GROWTH = 256 << 20  # bytes; the archives that we write are not compressed, and do not grow
MAX_ENTRIES = 256  # a model has about ten


def read_arrays(file: BinaryIO) -> dict[str, np.ndarray]:
    """Every array in the archive, by name. Raises ValueError with the cause."""
    if (start := file.read(2)) != b"PK":
        raise ValueError("it is not an .npz archive" if start else "it is empty")
    try:
        with ZipFile(file) as archive:
            if not (fault := _past_limits(entries := archive.infolist(), os.fstat(file.fileno()).st_size)):
                # A read of the stated size bounds the unpacking, and checks the CRC.
                contents = ((entry.filename, archive.open(entry).read(entry.file_size)) for entry in entries)
                return {name.removesuffix(".npy"): read_array(io.BytesIO(data)) for name, data in contents}
    except Exception as error:  # zipfile, zlib and NumPy each have errors of their own
        fault = "it holds pickled objects, which are never loaded" if "allow_pickle" in str(error) else None
    raise ValueError(fault or "it is cut short or damaged, or too large for the memory")


def _past_limits(entries: list[ZipInfo], size: int) -> str | None:
    if len(entries) > MAX_ENTRIES:
        return f"it has more than {MAX_ENTRIES} entries"
    if sum(entry.file_size for entry in entries) > size + MAX_UNPACKED_GROWTH:
        return f"unpacking would add more than {MAX_UNPACKED_GROWTH >> 20} MB to it"
    for entry in entries:  # only for these two methods does zipfile stop unpacking at the stated size
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or not entry.filename.endswith(".npy"):
            return f"its entry {entry.filename[:40]!r} is not an array as NumPy stores one"
    return None
