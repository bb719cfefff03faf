"""Files that are written whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path to write to, which takes the place of `path` once the block has succeeded."""
    with scratch_for(path) as scratch:
        yield scratch
        flush(scratch)
        scratch.replace(os.path.realpath(path))


@contextmanager
def scratch_for(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty hidden file beside `path`, with the same suffix, since some writers go by it."""
    target = Path(os.path.realpath(path))  # write through a link, as open() would
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {path}: it exists and is not a regular file.")
    scratch = target.with_name(f".partial-{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        scratch.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, scratch)  # a private file stays private
        yield scratch
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            error.filename = os.fspath(path)  # the name that the user gave
        raise
    finally:
        scratch.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Wait until the file is on the disk, so that a full disk shows now."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def replace_together(scratches: Mapping[Path, Path], removed: Iterable[Path] = ()) -> None:
    """Move each scratch file to its target (the key) and delete the `removed` files: all of it, or none.

    Every old file is moved aside before the first new one appears, so even a kill cannot mix the two.
    """
    targets = {Path(os.path.realpath(target)): scratch for target, scratch in scratches.items()}
    old = [path for path in (*targets, *removed) if path.exists()]
    aside = {path: path.with_name(f".previous-{secrets.token_hex(6)}-{path.name[-100:]}") for path in old}
    if len(old) == len(targets) == 1 and old[0] in targets:  # one rename is atomic by itself
        aside = {}
    done = []
    try:
        for source, target in (*aside.items(), *((scratch, target) for target, scratch in targets.items())):
            os.replace(source, target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            os.replace(target, source)
        raise
    for path in aside.values():
        with suppress(OSError):  # the new files are in place whether or not this one can go
            path.unlink()


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
