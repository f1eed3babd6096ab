"""The two ways in: a report on disk, or a DataFrame."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..store.ownership import FIGURE_FILE, REPORT_FILES, OutputFolder
from .model.building import build_table
from .model.table import Table
from .tables.frame import to_csv, to_frame
from .tables.latex import to_latex
from .tables.markdown import to_markdown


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
    output = OutputFolder(out)
    output.require_free(REPORT_FILES)
    for name, text in {
        "table.md": to_markdown(table),
        "table.tex": to_latex(table),
        "table.csv": to_csv(table),
    }.items():
        output.write(name, text.encode())
    _write_page(table, output)
    return table


def _write_page(table: Table, output: OutputFolder) -> None:
    # These load matplotlib, which `compare` does not need.
    from .figures import drawings_of
    from .figures.canvas import house_style
    from .figures.gallery import scenes_of
    from .page import Plate, to_html

    galleries = [scenes_of(section) for section in table.sections]
    plates = []
    with house_style():
        for drawing in drawings_of(table, galleries):
            png, pdf = drawing.rendered()
            output.write(f"figures/{drawing.name}.png", png)
            output.write(f"figures/{drawing.name}.pdf", pdf)
            plates.append(Plate(drawing.name, drawing.section, drawing.caption, png, drawing.figure.get_figwidth()))
    output.write("report.html", to_html(table, plates, galleries).encode())
    # A figure from an earlier report would pass for one of these results.
    for file in (output.root / "figures").glob("*"):
        if FIGURE_FILE.fullmatch(file.name) and file.stem not in {plate.name for plate in plates}:
            output.remove(f"figures/{file.name}")


def compare(
    *folders: str | Path,
    models: Sequence[str] | None = None,
    metrics: Sequence[str] | None = None,
    baseline: str | None = None,
) -> pd.DataFrame:
    """The numbers of the report on these output folders, with the columns of `table.csv`.

    Args:
        folders: Output folders, `.nc` files or `shipped:NAME`, to be merged.
        models: The rows to keep, in this order, by label or by whole name, such as `"m6 (J=3)"`. Default: all.
        metrics: The metrics to keep. Default: all.
        baseline: The row that differences are taken against. Default: the suite's.

    Example:
        `harness.compare("shipped:ablation-quick", metrics=["psnr"])[["model", "psnr", "psnr_diff"]]`
    """
    return to_frame(build_table([Path(folder) for folder in folders], models, metrics, baseline))
