"""The table in LaTeX, with booktabs. It is ASCII, so that pdflatex takes any label."""

import textwrap
import unicodedata
from collections.abc import Iterator

from ...store.ownership import LATEX_OPENING
from ..model.table import Table
from .cells import Cell
from .layout import Grid, Line, grids_of
from .numbers import printable

CHARACTERS_PER_LINE = 125
LINES_PER_TABLE = 40
_SYMBOLS = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*`"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': "{''}", "|": "$|$",
    "<": "$<$", ">": "$>$", "±": r"$\pm$", "−": "$-$", "×": r"$\times$", "≥": r"$\geq$", "≤": r"$\leq$",
    "↑": r"$\uparrow$", "↓": r"$\downarrow$", "°": r"$^\circ$", "–": "--", "—": "---", "’": "'", "ß": r"\ss{}",
    "ø": r"\o{}", "λ": r"$\lambda$", "µ": r"$\mu$",
}  # fmt: skip
_SYMBOLS |= {
    letter: f"$\\{name.capitalize() if letter.isupper() else name}$"
    for letter in "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΦΨΩ"
    for name in [unicodedata.name(letter).split()[-1].lower()]
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def to_latex(table: Table) -> str:
    lines = [rf"{LATEX_OPENING} With \usepackage{{graphicx}}, wide tables shrink to the line."]
    for section in table.sections:
        for grid in grids_of(section):
            lines += _floats(grid)
    return "\n".join(lines) + "\n"


def escaped(text: str) -> str:
    return "".join(map(_letter, unicodedata.normalize("NFC", printable(text))))


def _letter(letter: str) -> str:
    if letter in _SYMBOLS or letter.isascii():
        return _SYMBOLS.get(letter, letter)
    parts = unicodedata.normalize("NFD", letter)
    if parts[0].isascii() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"(U+{ord(letter):04X})"


def _floats(grid: Grid) -> Iterator[str]:
    """One float, or several if the grid would not fit on a page."""

    def width(column: int) -> int:
        return 2 + max([len(grid.heads[column]) // 2, *(len(line.cells[column].text) for line in grid.lines)])

    headed = [(heading, line) for heading, lines in grid.groups.items() for line in lines]
    pages = [headed[start : start + LINES_PER_TABLE] for start in range(0, len(headed) or 1, LINES_PER_TABLE)]
    for block in grid.blocks(width, CHARACTERS_PER_LINE):
        for page in pages:
            notes = [rf"\textsuperscript{{{mark}}}{escaped(note)}" for mark, note in grid.footnotes.items()]
            yield from (
                "",
                r"\begin{table}",
                r"\centering\small\setlength{\tabcolsep}{4pt}",
                r"\providecommand{\resizebox}[3]{#3}",
            )
            yield rf"\caption{{{escaped(grid.caption)}}}\smallskip"
            yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
            yield from _tabular(grid, block, page)
            yield r"}\par\smallskip\parbox{\linewidth}{\footnotesize"
            yield from (*notes, escaped(" ".join(grid.notes)) + "}", r"\end{table}")


def _tabular(grid: Grid, block: list[int], headed: list[tuple[str, Line]]) -> Iterator[str]:
    numbers = max(1, len(block))
    yield from (rf"\begin{{tabular}}{{{'l' * len(grid.stubs)}{'r' * numbers}}}", r"\toprule")
    yield " & ".join([*map(escaped, grid.stubs), *(_head(grid.heads[column]) for column in block)]) + r" \\"
    last = None
    for heading, line in headed:
        if heading != last:
            yield r"\midrule"
            yield rf"\multicolumn{{{len(grid.stubs) + numbers}}}{{l}}{{\emph{{{escaped(heading)}}}}} \\"
        last = heading
        name, *stubs = map(escaped, line.stubs)
        message = escaped(textwrap.shorten(line.message, 90, placeholder=" ..."))
        cells = [_cell(line.cells[column], line) for column in block]
        cells = [rf"\multicolumn{{{numbers}}}{{l}}{{\emph{{{message}}}}}"] if message else cells
        yield " & ".join([name + (rf"\textsuperscript{{{line.mark}}}" if line.mark else ""), *stubs, *cells]) + r" \\"
    yield from (r"\bottomrule", r"\end{tabular}%")


def _head(head: str) -> str:
    lines = textwrap.wrap(head, 8 if head.endswith(("MACs", "(ms)")) else 18, break_long_words=False)
    return r"\shortstack[r]{" + r"\\".join(map(escaped, lines)) + "}" if len(lines) > 1 else escaped(head)


def _cell(cell: Cell, line: Line) -> str:
    text = escaped(cell.text).replace("{[}", "[").replace("{]}", "]").replace("{*}", "$^*$")
    return rf"\textbf{{{text}}}" if cell.best else rf"\textit{{{text}}}" if line.reported and text else text
