"""What the user can say about a file that is ambiguous."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command's option of the same name; None means that the file decides."""

    encoding: str | None = None  # any of Python's codec names
    delimiter: str | None = None  # one character, "tab" or "space" (runs of white space)
    decimal: str | None = None  # "." or ","
    header: bool | None = None  # --header / --no-header
    skip: int | None = None  # lines above the header, or above the first row if there is none
    sheet: str | None = None  # a workbook's sheet, by name or by number from 1
    variable: str | None = None  # the matrix in a .mat file

    def __post_init__(self) -> None:
        if self.skip is not None and not 0 <= self.skip < 1 << 31:
            raise ValueError(f"--skip must be a number of lines, not {self.skip}.")
