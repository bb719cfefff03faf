"""Tables and lines on standard output."""

from collections.abc import Iterable
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Column, Table

from kentroid.report.style import shorten

_PIPE_WIDTH = 120  # characters in a line, where there is no terminal to ask


def ruled_table(*columns: Column) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def headed_lines(lines: Iterable[tuple[str, str]]) -> Table:
    grid = Table.grid(Column(style="bold", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for heading, group in groupby(lines, key=lambda line: line[0]):
        grid.add_row(heading, "\n".join(shorten(sentence, 2000) for _, sentence in group))
    return grid


def print_blocks(title: str, *blocks: Table | str) -> None:
    """Print with no markup read into the text, since much of it is the user's.

    Text of several lines is already laid out, and is not wrapped.
    """
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, _PIPE_WIDTH)
    with console.capture() as capture:
        console.print(shorten(title, 200), style="bold")
        for block in blocks:
            if isinstance(block, Table):
                console.line()
            console.print(block, soft_wrap=isinstance(block, str) and "\n" in block)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))
