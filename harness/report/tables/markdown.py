"""The table in GitHub's Markdown."""

import html
import re
from collections.abc import Iterable, Iterator

from ..model.table import Table
from .cells import Cell
from .layout import Grid, Line, grids_of
from .numbers import printable


def to_markdown(table: Table) -> str:
    blocks = [f"# {escaped(table.title)}"]
    for section in table.sections:
        blocks += [f"## {escaped(section.title)}"] if len(table.sections) > 1 else []
        for grid in grids_of(section):
            blocks += [escaped(grid.caption), "\n".join(_lines(grid))]
            blocks += ["\n".join(f"- ({mark}) {escaped(note)}" for mark, note in grid.footnotes.items())]
            blocks += [escaped(" ".join(grid.notes))]
    return "\n\n".join(block for block in blocks if block) + "\n"


def escaped(text: str) -> str:
    """An underscore within a word, and a bracket that opens no link, mean nothing and stay as they are."""
    special = r"[\\`*|~$#]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])|^[-+=]"
    return re.sub(special, r"\\\g<0>", html.escape(printable(text), quote=False))


def _lines(grid: Grid) -> Iterator[str]:
    columns = len(grid.stubs) + max(1, len(grid.heads))

    def row(cells: Iterable[str]) -> str:
        return "| " + " | ".join([*cells, *[""] * columns][:columns]) + " |"

    yield row(map(escaped, grid.stubs + grid.heads))
    yield row([":--"] * len(grid.stubs) + ["--:"] * columns)
    for heading, lines in grid.groups.items():
        yield row([f"*{escaped(heading)}*"])
        for line in lines:
            name, *stubs = map(escaped, line.stubs)
            cells = [f"*{escaped(line.message)}*"] if line.message else [_cell(cell, line) for cell in line.cells]
            yield row([name + (f" ({line.mark})" if line.mark else ""), *stubs, *cells])


def _cell(cell: Cell, line: Line) -> str:
    emphasis = "**" if cell.best else "*" if line.reported and cell.text else ""
    return emphasis + escaped(cell.text) + emphasis
