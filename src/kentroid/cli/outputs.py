"""Write results all together or not at all, and only over kentroid's own.

A manifest in the folder holds a digest of each file that kentroid wrote there. A file that it does not
list is someone else's, and so is one that has been edited since.
"""

import hashlib
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from kentroid.export.atomic import flush, replace_together, scratch_for, write_text

MANIFEST = ".kentroid-manifest.json"
_ABANDONED_AFTER_SECONDS = 24 * 3600  # longer than any run writes one file

Writers = Mapping[str, Callable[[Path], object]]
"""For each file's name, a function that writes it to a given path."""


@contextmanager
def output_folder(
    path: Path, inputs: Iterable[str | Path], is_own: Callable[[Path], bool] = lambda _: False
) -> Iterator["OutputFolder"]:
    """Create the folder and prove that it can be written to. If the block fails, a new folder goes again.

    `is_own` tells kentroid's unchanged files by their contents, where the manifest does not list them.
    """
    created = [folder for folder in (path, *path.parents) if not folder.exists()]
    try:
        try:
            path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path).close()
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise ValueError(f"Cannot write in the folder {path}: {cause}. Choose another with -o.") from None
        yield OutputFolder(path, inputs, is_own)
    except BaseException:
        with suppress(OSError):
            for folder in created:
                folder.rmdir()
        raise


def _check_not_open(path: Path) -> None:
    """Windows refuses to rename a file that a program has open, even to its own name."""
    try:
        os.replace(path, path)
    except PermissionError as error:
        raise ValueError(
            f"Cannot replace {path}: {error.strerror}. Close it if it is open, or give another -o."
        ) from None


class OutputFolder:
    def __init__(self, path: Path, inputs: Iterable[str | Path], is_own: Callable[[Path], bool]) -> None:
        self.path, self._is_own = path, is_own
        self._inputs = []
        for source in inputs:
            with suppress(OSError):  # the reader reports a missing input
                self._inputs.append(os.fstat(0) if source == "-" else os.stat(source))
        self._digests: dict[tuple[int, ...], str] = {}

    def check(self, names: Iterable[str]) -> dict[str, str]:
        """Raise unless each name may be written. Returns the digests of those that exist."""
        manifest, present = self._manifest(), {}
        for name in names:
            if (target := self.path / name).exists():
                if objection := self._objection(target, manifest.get(name)):
                    raise ValueError(
                        f"Will not overwrite {target}: {objection}. Move it, or give another -o."
                    )
                _check_not_open(target)
                present[name] = self._digest(target)
        return present

    def files_below(self, name: str) -> list[str]:
        files = (self.path / name).rglob("[!.]*")
        return [file.relative_to(self.path).as_posix() for file in files if file.is_file()]

    def _objection(self, target: Path, digests: list[str] | None) -> str | None:
        status = target.stat()
        if any(os.path.samestat(status, source) for source in self._inputs):
            return "it is an input of this command"
        if not target.is_file():
            return "it is not a regular file"
        if status.st_size == 0 or self._is_own(target):  # `mktemp` leaves an empty one, with nothing to lose
            return None
        if digests is None:
            return "kentroid did not write it"
        if self._digest(target) not in digests:
            return "it has been changed since kentroid wrote it"
        return None

    def write(self, writers: Writers, outdated: Iterable[str] = ()) -> None:
        """Have each writer fill a scratch file, and give the files their names once all are complete.

        `outdated` results of an earlier run, which would contradict the new ones, are removed if unchanged.
        """
        self.check(writers)
        self._remove_abandoned()
        with ExitStack() as cleanup, ThreadPoolExecutor(1) as pool:
            scratches, digests = {}, {}
            for name, write in writers.items():
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                scratch = scratches[self.path / name] = cleanup.enter_context(scratch_for(self.path / name))
                write(scratch)
                digest = pool.submit(self._digest, scratch)  # while the disk is busy
                flush(scratch)
                digests[name] = [digest.result()]
            # Old and new are both listed, so that the files are known whether or not the renames happen.
            for name, earlier in self.check(writers).items():
                digests[name].append(earlier)
            manifest = self._manifest()
            stale = [
                path
                for name in (manifest.keys() & outdated) - writers.keys()
                if (path := self.path / name).exists() and not self._objection(path, manifest[name])
            ]
            write_text(self.path / MANIFEST, json.dumps(manifest | digests, indent=1))
            pool.submit(replace_together, scratches, stale).result()  # Ctrl-C reaches only the main thread

    def _manifest(self) -> dict[str, list[str]]:
        try:
            listed = json.loads((self.path / MANIFEST).read_bytes())
            return {name: list(digests) for name, digests in listed.items()}
        except (FileNotFoundError, ValueError, TypeError, AttributeError):
            return {}  # no file then counts as kentroid's, so none is overwritten

    def _digest(self, path: Path) -> str:
        status = path.stat()
        version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if version not in self._digests:
            with path.open("rb") as file:
                self._digests[version] = hashlib.file_digest(file, "sha256").hexdigest()
        return self._digests[version]

    def _remove_abandoned(self) -> None:
        """Delete the scratch files of a run that was killed. A recent one may belong to a live run."""
        for scratch in self.path.glob(f".partial-{'[0-9a-f]' * 12}*"):
            with suppress(OSError):
                if time.time() - scratch.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    scratch.unlink()
