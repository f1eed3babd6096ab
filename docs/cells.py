"""The numbers of the shipped cubes, as Markdown."""

from collections.abc import Iterable, Sequence
from functools import cache

import pandas as pd

import harness


@cache
def compared(cube: str, baseline: str | None = None) -> pd.DataFrame:
    return harness.compare(f"shipped:{cube}", baseline=baseline)


def row(cube: str, model: str, baseline: str | None = None, **where: object) -> pd.Series:
    """The one line of `harness report` for this model: on BSD68 and unperturbed, unless `where` says otherwise."""
    frame = compared(cube, baseline)
    defaults = {key: value for key, value in (("dataset", "bsd68"), ("perturbation", "none")) if key in frame}
    for key, value in (defaults | {"model": model, "status": "done"} | where).items():
        frame = frame[frame[key] == value]
    ((_, only),) = frame.iterrows()
    return only


def signed(value: float) -> str:
    return f"{value:+.2f}".replace("-", "−") if round(value, 2) else "0.00"


def interval(line: pd.Series, column: str = "psnr_diff") -> str:
    if pd.isna(line[column]):
        return ""
    return f"{signed(line[column])} [{signed(line[f'{column}_low'])}, {signed(line[f'{column}_high'])}]"


def macs(line: pd.Series) -> str:
    return f"{line.macs / 1e9:.2f} G" if line.macs else "0"


def markdown(heads: Sequence[str], lines: Iterable[Sequence[object]], text_columns: int = 1) -> str:
    rule = "|" + "|".join("---" if index < text_columns else "--:" for index in range(len(heads))) + "|\n"
    head, *body = ("| " + " | ".join(map(str, cells)) + " |\n" for cells in (heads, *lines))
    return "".join([head, rule, *body]).replace("  |", " |")
