"""A checksum in the last line of an export, so that only an unedited one is overwritten."""

import hashlib
from pathlib import Path


def sealed(text: str, kind: str) -> str:
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    return f"{text}/* Checksum of the lines above, by which kentroid knows an unedited {kind}: {digest} */\n"


def is_unedited(kind: str, path: Path) -> bool:
    lines = path.read_text("utf-8", "replace").splitlines(keepends=True)
    return "".join(lines) == sealed("".join(lines[:-1]), kind)
