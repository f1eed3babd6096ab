"""The table on a terminal. A grid that is too wide is split, so that no number is ever cut."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ..model.table import Table
from .cells import Cell
from .layout import Grid, Line, grids_of
from .numbers import printable

GAP = 2
BEST = "• "
"""Bold alone would be lost in a pipe."""
UNBROKEN_HEAD, LONGEST_WORD = 11, 24


def print_table(table: Table, console: Console) -> None:
    console.print(Text(printable(table.title), "bold"))
    said: set[str] = set()
    for section in table.sections:
        if len(table.sections) > 1:
            console.print(Text(f"== {printable(section.title)} ==", "bold"))
        grids = list(grids_of(section))
        for grid in grids:
            console.print(Text(printable(grid.caption)))
            for line in _drawn(grid, console.width):
                line.rstrip()
                console.print(line, soft_wrap=True)
            for mark, note in grid.footnotes.items():
                console.print(Text(f"({mark}) {printable(note)}"))
            # What the section before has said is not said again.
            notes = [note.replace("Bold marks", f"{BEST}marks") for note in grid.notes if note not in said]
            console.print(Text(printable(" ".join(notes)) + ("\n" if notes else ""), "dim"))
        said = {note for grid in grids for note in grid.notes}


def _drawn(grid: Grid, room: int) -> Iterator[Text]:
    heads = [printable(head) for head in grid.heads]
    widths = [_width(head, [line.cells[column] for line in grid.lines]) for column, head in enumerate(heads)]
    widest = max((sum(widths[column] for column in columns) for columns in grid.columns), default=0)
    stub_room = max(12, room // 3, room - widest)
    corner, *names = _names(grid, stub_room)
    name_of = {id(line): name for line, name in zip(grid.lines, names, strict=True)}
    stub = min(stub_room, max(map(cell_len, [corner, *names])))
    for index, block in enumerate(grid.blocks(widths.__getitem__, room - stub)):
        columns = {column: widths[column] for column in block}
        rule = Text("─" * max(stub + sum(columns.values()), 20), "dim")
        yield from (Text(), *_head(_left(corner, stub), [(heads[c], width) for c, width in columns.items()]), rule)
        for heading, lines in grid.groups.items():
            shown = [line for line in lines if (index == 0 if line.message else any(line.cells[c].text for c in block))]
            yield from [Text(heading, "cyan")] if shown else []
            for line in shown:
                yield from _line(line, name_of[id(line)], stub, columns, room)
        yield rule


def _width(head: str, cells: Sequence[Cell]) -> int:
    words = (min(cell_len(word), LONGEST_WORD) for word in head.split())
    whole = cell_len(head) if cell_len(head) <= UNBROKEN_HEAD else min(LONGEST_WORD, cell_len(head) // 2)
    return GAP + max([1, whole, *words, *(cell_len(_shown(cell)) for cell in cells)])


def _names(grid: Grid, room: int) -> list[str]:
    """The corner's head and each line's name: swept keys in columns if they fit, else as running text."""
    marks = [f" ({line.mark})" if line.mark else "" for line in grid.lines]
    parts = [
        grid.stubs,
        *([f" {line.stubs[0]}{mark}", *line.stubs[1:]] for line, mark in zip(grid.lines, marks, strict=True)),
    ]
    parts = [[printable(text) for text in row] for row in parts]
    widths = [max(map(cell_len, column)) for column in zip(*parts, strict=True)]
    if sum(widths) + GAP * (len(widths) - 1) <= room:
        return [(" " * GAP).join(map(_left, row, widths)) for row in parts]
    return [grid.stubs[0], *(f" {printable(line.title)}{mark}" for line, mark in zip(grid.lines, marks, strict=True))]


def _head(corner: str, heads: Sequence[tuple[str, int]]) -> Iterator[Text]:
    wrapped = [(textwrap.wrap(head, width - GAP), width) for head, width in heads]
    for level in range(-max([1, *(len(lines) for lines, _ in wrapped)]), 0):
        words = "".join(_right(lines[level] if len(lines) >= -level else "", width) for lines, width in wrapped)
        yield Text((corner if level == -1 else " " * cell_len(corner)) + words, "bold")


def _line(line: Line, name: str, stub: int, widths: Mapping[int, int], room: int) -> Iterator[Text]:
    if line.message:
        wrapped = textwrap.wrap(f"{_left(name, stub)}  {printable(line.message)}", room, subsequent_indent="    ")
        yield from (Text(part, "red" if line.message.startswith("failed") else "yellow") for part in wrapped)
        return
    first, *rest = textwrap.wrap(name, stub, subsequent_indent="   ") or [""]
    text = Text(_left(first, stub), "italic" if line.reported else "")
    for column, width in widths.items():
        text.append(_right(_shown(line.cells[column]), width), "bold" if line.cells[column].best else "")
    yield from (text, *map(Text, rest))


def _shown(cell: Cell) -> str:
    return BEST + cell.text if cell.best else cell.text


def _left(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def _right(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text
