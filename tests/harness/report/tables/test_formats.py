import csv
import io
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from harness.report import print_table
from harness.report.model.building import build_table
from harness.report.tables.frame import to_csv
from harness.report.tables.latex import to_latex
from harness.report.tables.layout import grids_of
from harness.report.tables.markdown import to_markdown
from harness.report.tables.numbers import with_prefix

LABELS = ["<b>x</b>", "50%_a&b", "=1+1", "../x", "[red]a|b[/]", "*$\\input{x}$*", "![i](x) _é_ σ 中", "a\x1b[2J\nb"]


@pytest.fixture
def awkward(folder):
    models = {label: {"mean": 20 + index, "note": label} for index, label in enumerate(LABELS)}
    models["gone"] = {"status": "failed", "reason": LABELS[5]}
    moves = [("rotate", 5, "moved")]
    return build_table([folder("a", models, metrics=("psnr", "ssim"), perturbations=moves, baseline="=1+1")])


def printed(table, width):
    console = Console(file=io.StringIO(), width=width)
    print_table(table, console)
    return console.file.getvalue()


@pytest.mark.parametrize("width", [60, 80, 100, 120])
def test_the_terminal_cuts_no_number_and_obeys_no_label(awkward, width):
    text = printed(awkward, width)
    cells = [cell.text for grid in grids_of(awkward.sections[0]) for line in grid.lines for cell in line.cells]
    assert len(cells) > 100 and all(cell in text for cell in cells)
    assert max(map(len, text.splitlines())) <= width
    assert all(label in text for label in LABELS[:-1]) and "\x1b" not in text
    assert re.search(r"• 2[67]\.\d\d ±", text)


def test_markdown_shows_labels_as_text(awkward):
    tokens = MarkdownIt().enable("table").parse(to_markdown(awkward))
    pieces = [child for token in tokens for child in token.children or ()]
    assert {piece.type for piece in pieces} == {"text", "em_open", "em_close", "strong_open", "strong_close"}
    assert all(any(piece.content.startswith(f"{label} (") for piece in pieces) for label in LABELS[:-1])


def test_csv_holds_no_formula_and_keeps_negative_numbers(awkward):
    rows = list(csv.DictReader(io.StringIO(to_csv(awkward))))
    assert {"'=1+1", "<b>x</b>", "50%_a&b"} < {row["model"] for row in rows}
    assert not any(value.startswith("=") for row in rows for value in row.values())
    assert float(rows[0]["psnr_diff"]) == pytest.approx(-2, abs=0.1)


def test_latex_escapes_labels(awkward):
    text = to_latex(awkward)
    assert text.isascii() and r"50\%\_a\&b" in text and r"\input" not in text
    assert re.search(r"\\textbf\{2[67]\.\d\d \$\\pm\$", text)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_latex_compiles(awkward, packages):
    preamble = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
    Path("paper.tex").write_text(f"{preamble}\n{to_latex(awkward)}\\end{{document}}")
    run = subprocess.run(["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"], capture_output=True)
    assert run.returncode == 0, run.stdout.decode(errors="replace")[-1000:]


@pytest.mark.parametrize(
    ("value", "text"), [(0, "0"), (72, "72"), (73_728, "73.7 k"), (999_999, "1.00 M"), (4_308_598_784, "4.31 G")]
)
def test_prefixes(value, text):
    assert with_prefix(value) == text
