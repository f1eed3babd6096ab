"""The table on a terminal. A grid that is too wide is split, so that no number is ever cut."""

import textwrap
from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ..grids import Cell, Grid, Line, grids_of
from ..numbers import printable
from ..table import Table

GAP = 2
BEST = "• "
"""Bold alone would be lost in a pipe."""


def print_table(table: Table, console: Console) -> None:
    console.print(Text(printable(table.title), "bold"))
    said: set[str] = set()
    for section in table.sections:
        if len(table.sections) > 1:
            console.print(Text(f"\n== {printable(section.title)} ==", "bold"))
        for grid in grids_of(section):
            console.print(Text(printable(grid.caption)))
            for line in _drawn(grid, console.width):
                line.rstrip()
                console.print(line, soft_wrap=True)
            for mark, note in grid.footnotes.items():
                console.print(Text(f"({mark}) {printable(note)}"))
            # What the section before has said is not said again.
            notes = [note.replace("Bold:", f"{BEST}marks") for note in grid.notes if note not in said]
            console.print(Text(printable(" ".join(notes)) + "\n" * bool(notes), "dim"))
        said = {note for grid in grids_of(section) for note in grid.notes}


def _drawn(grid: Grid, room: int) -> Iterator[Text]:
    heads = [printable(head) for head in grid.heads]
    widths = [
        max(
            *(min(cell_len(word), 24) for word in head.split() or [""]),
            cell_len(head) // 2,
            1,
            *(cell_len(_shown(line.cells[column])) for line in grid.lines),
        )
        for column, head in enumerate(heads)
    ]
    longest = max([len(grid.stubs[0]), *(cell_len(_title(line)) for line in grid.lines)])
    widest_cluster = max(
        (sum(widths[c] + GAP for c in block) for block in grid.blocks(lambda c: 1, 2) or [[]]), default=0
    )
    stub = min(longest, max(room // 3, room - widest_cluster))
    for index, block in enumerate(grid.blocks(lambda column: widths[column] + GAP, room - stub)):
        width = max(stub + sum(widths[column] + GAP for column in block), 20)
        wrapped = [textwrap.wrap(heads[column], widths[column]) for column in block]
        height = max(map(len, wrapped), default=1)
        yield Text()
        for level in range(-height, 0):
            words = [
                (parts[level] if len(parts) >= -level else "", widths[c])
                for c, parts in zip(block, wrapped, strict=True)
            ]
            first = grid.stubs[0] if level == -1 else ""
            yield Text(first.ljust(stub) + "".join(_right(word, size + GAP) for word, size in words), "bold")
        yield Text("─" * width, "dim")
        for heading, lines in grid.groups.items():
            shown = [line for line in lines if (index == 0 if line.message else any(line.cells[c].text for c in block))]
            if shown:
                yield Text(heading, "cyan")
            for line in shown:
                yield from _line(line, stub, {column: widths[column] for column in block}, room)
        yield Text("─" * width, "dim")


def _line(line: Line, stub: int, widths: dict[int, int], room: int) -> Iterator[Text]:
    if line.message:
        wrapped = textwrap.wrap(
            f"{_title(line).ljust(stub)}  {printable(line.message)}", room, subsequent_indent="    "
        )
        yield from (Text(part, "red" if line.message.startswith("failed") else "yellow") for part in wrapped)
        return
    first, *rest = textwrap.wrap(_title(line), stub, subsequent_indent="   ") or [""]
    text = Text(first + " " * (stub - cell_len(first)), "italic" if line.reported else "")
    for column, width in widths.items():
        text.append(_right(_shown(line.cells[column]), width + GAP), "bold" if line.cells[column].best else "")
    yield text
    yield from map(Text, rest)


def _title(line: Line) -> str:
    return f" {printable(line.title)}" + (f" ({line.mark})" if line.mark else "")


def _shown(cell: Cell) -> str:
    return BEST * cell.best + cell.text


def _right(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text
