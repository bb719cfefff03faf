"""Object code on disk: what the package's build installed, then the user's cache."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from kentroid.kernels.compiler.target import INSTALLED, Target

_CHECKSUM_BYTES = 32


def find(key: str, target: Target) -> bytes | None:
    """The stored code, unless it is missing or damaged."""
    for folder in chain([INSTALLED], _cache_folder()):
        with suppress(OSError):
            stored = (folder / target.name / key).read_bytes()
            if stored[:_CHECKSUM_BYTES] == _checksum(key, code := stored[_CHECKSUM_BYTES:]):
                return code
    return None


def keep(key: str, target: Target, code: bytes) -> None:
    """Put code in the cache. A full or read-only disk costs the next process a compilation, no more."""
    for folder in _cache_folder():
        with suppress(OSError):
            save(folder, key, target, code)


def save(folder: Path, key: str, target: Target, code: bytes) -> None:
    """Write under another name first, so that other processes see the whole file or none."""
    path = folder / target.name / key
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        draft.write_bytes(_checksum(key, code) + code)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _cache_folder() -> Iterator[Path]:
    """One folder, or none for a user without a home. It is looked up late, since that takes an import."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, "kentroid")
        return
    from platformdirs import user_cache_path

    with suppress(RuntimeError):
        if (folder := user_cache_path("kentroid", appauthor=False)).is_absolute():
            yield folder


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()
