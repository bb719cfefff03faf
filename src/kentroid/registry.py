"""Names for the parts that users choose among. Listing them imports nothing, so `--help` stays quick."""

from collections import UserDict
from pkgutil import resolve_name
from typing import Any


class Registry(UserDict[str, Any]):
    """A value is the part itself, or "module:name" until its first use."""

    def __getitem__(self, name: str) -> Any:
        if isinstance(part := self.data[name], str):
            part = self.data[name] = resolve_name(part)
        return part
