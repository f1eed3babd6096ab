"""The two ways in: a report on disk, or a DataFrame."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..atomic import write_bytes
from .building import build_table
from .formats.frame import to_csv, to_frame
from .formats.latex import to_latex
from .formats.markdown import to_markdown
from .table import Table

_FIGURE_FILE = re.compile(r"(cost|differences|perturbations|training|gallery|sweep)-\d+\.(png|pdf)")


def write_report(
    folders: Sequence[Path],
    out: Path,
    *,
    models: Sequence[str] | None = None,
    metrics: Sequence[str] | None = None,
    baseline: str | None = None,
) -> Table:
    """Writes the tables, the figures and the page into `out`, which may be one of the folders."""
    table = build_table(folders, models, metrics, baseline)
    for name, text in {
        "table.md": to_markdown(table),
        "table.tex": to_latex(table),
        "table.csv": to_csv(table),
    }.items():
        write_bytes(out / name, text.encode())
    _write_page(table, out)
    return table


def _write_page(table: Table, out: Path) -> None:
    # These load matplotlib, which `compare` does not need.
    from .figures import drawings_of
    from .figures.canvas import house_style
    from .gallery import scenes_of
    from .page import Plate, to_html

    galleries = [scenes_of(section) for section in table.sections]
    plates = []
    with house_style():
        for drawing in drawings_of(table, galleries):
            png, pdf = drawing.rendered()
            write_bytes(out / "figures" / f"{drawing.name}.png", png)
            write_bytes(out / "figures" / f"{drawing.name}.pdf", pdf)
            plates.append(Plate(drawing.name, drawing.section, drawing.caption, png, drawing.figure.get_figwidth()))
    write_bytes(out / "report.html", to_html(table, plates, galleries).encode())
    # A figure from an earlier report would pass for one of these results.
    for file in (out / "figures").glob("*"):
        if _FIGURE_FILE.fullmatch(file.name) and file.stem not in {plate.name for plate in plates}:
            file.unlink(missing_ok=True)


def compare(
    *folders: str | Path,
    models: Sequence[str] | None = None,
    metrics: Sequence[str] | None = None,
    baseline: str | None = None,
) -> pd.DataFrame:
    """The numbers of the report on these output folders, with the columns of `table.csv`."""
    return to_frame(build_table([Path(folder) for folder in folders], models, metrics, baseline))
