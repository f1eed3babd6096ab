"""The two ways in: a report on disk, or a DataFrame."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..atomic import write_bytes
from .building import build_table
from .formats.frame import to_csv, to_frame
from .formats.latex import to_latex
from .formats.markdown import to_markdown
from .table import Table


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
    return table


def compare(
    *folders: str | Path,
    models: Sequence[str] | None = None,
    metrics: Sequence[str] | None = None,
    baseline: str | None = None,
) -> pd.DataFrame:
    """The numbers of the report on these output folders, with the columns of `table.csv`."""
    return to_frame(build_table([Path(folder) for folder in folders], models, metrics, baseline))
