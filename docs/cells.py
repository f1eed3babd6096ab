"""The numbers of the shipped cubes, as Markdown."""

import math
from collections.abc import Iterable, Sequence
from functools import cache

import pandas as pd
import xarray as xr

import harness
from harness.results.folder import shipped_results


def names_of(cube: str) -> list[str]:
    """The cube, and those that hold more seeds of it."""
    return [f"shipped:{name}" for name in shipped_results() if name == cube or name.startswith(f"{cube}-seeds_")]


@cache
def compared(cube: str, baseline: str | None = None) -> pd.DataFrame:
    return harness.compare(*names_of(cube), baseline=baseline)


@cache
def psnr_of(cube: str) -> xr.DataArray:
    return xr.concat([harness.load_results(name).psnr for name in names_of(cube)], "seed", join="exact")


def row(cube: str, model: str, baseline: str | None = None, **where: object) -> pd.Series:
    """The one line of `harness report` for this model: the first test set, unperturbed, unless `where` says more."""
    frame = compared(cube, baseline)
    wanted = {"dataset": frame.dataset[0], "model": model, "status": "done"}
    wanted |= {"perturbation": "none"} if "perturbation" in frame else {}
    for key, value in (wanted | where).items():
        frame = frame[frame[key if key in frame else f"sweep.{key}"] == value]
    ((_, only),) = frame.iterrows()
    return only


@cache
def _seeds(cube: str) -> list[int]:
    return sorted(seed for name in names_of(cube) for seed in harness.load_results(name).seed.values.tolist())


def command(cube: str) -> str:
    suite, budget = cube.split("-")
    seeds = ",".join(map(str, _seeds(cube)))
    return f"`harness run {suite} --budget {budget}" + f" --set 'seeds=[{seeds}]'" * (len(names_of(cube)) > 1) + "`"


def budget(cube: str) -> str:
    count = len(_seeds(cube))
    return f"`{cube.split('-')[1]}`, {count} seed{'s' * (count > 1)}"


def signed(value: float, digits: int = 2) -> str:
    return f"{value:+.{digits}f}".replace("-", "−") if round(value, digits) else f"{0:.{digits}f}"


def score(line: pd.Series, metric: str = "psnr", digits: int = 2) -> str:
    """With the spread over seeds or folds, if there is more than one."""
    spread = line[f"{metric}_sd"]
    return f"{line[metric]:.{digits}f}" + ("" if pd.isna(spread) else f" ± {spread:.{digits}f}")


def interval(line: pd.Series, column: str = "psnr_diff", digits: int = 2) -> str:
    if pd.isna(line[column]):
        return ""
    return "{} [{}, {}]".format(*(signed(line[column + end], digits) for end in ("", "_low", "_high")))


def scores_of(line: pd.Series) -> list[str]:
    return [score(line), interval(line), f"{line.ssim:.3f}"]


def times(numerator: xr.DataArray, denominator: xr.DataArray) -> str:
    value, low, high = harness.ratio(numerator, denominator)
    bounds = f"{low:.2f}, {high:.2f}" if math.isfinite(low) else "unbounded"
    return f"{value:.2f}× [{bounds}]".replace("-", "−")


def macs(line: pd.Series) -> str:
    return f"{line.macs / 1e9:.2f} G" if line.macs else "0"


def markdown(heads: Sequence[str], lines: Iterable[Sequence[object]], text_columns: int = 1) -> str:
    rule = "|" + "|".join("---" if index < text_columns else "--:" for index in range(len(heads))) + "|\n"
    head, *body = ("| " + " | ".join(map(str, cells)) + " |\n" for cells in (heads, *lines))
    return "".join([head, rule, *body]).replace("  |", " |")
