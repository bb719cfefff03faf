"""Object code on disk: what the package's build installed, then the user's cache."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from kentroid.kernels.compiler.target import INSTALLED, Target

_CHECKSUM_BYTES = 32


def cache_folder() -> Path:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "kentroid")
    from platformdirs import user_cache_path

    return user_cache_path("kentroid", appauthor=False)


def find(key: str, target: Target) -> bytes | None:
    """The stored code, unless it is missing or damaged."""
    for folder in _folders():
        with suppress(OSError):
            stored = (folder / target.name / key).read_bytes()
            if stored[:_CHECKSUM_BYTES] == _checksum(key, code := stored[_CHECKSUM_BYTES:]):
                return code
    return None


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


def _folders() -> Iterator[Path]:
    yield INSTALLED
    yield cache_folder()  # looked up only when needed, since that takes an import


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()
