"""Reads an output folder, which stands alone: no model, data or store is needed."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError, suggestion
from ..store.formats import require_readable
from ..store.ownership import CUBE_FILE, INDEX_FILE
from .cube import from_cube, image_coordinates
from .migration import migrated
from .schema import Point, Study

SHIPPED = "shipped:"


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, KeyError, TypeError, BadZipFile):
        raise InputError(f"{path}: the file is damaged. Delete it, or run its suite again to write it anew.") from None


@dataclass(frozen=True)
class Preview:
    """One test image as one model saw it, unperturbed."""

    model: str
    point: Point
    image: str
    worst: bool
    """Whether it is among this model's worst images."""
    file: Path
    seed: int | None = None
    fold: int | None = None
    """Of the run that it is from. None stands for the first."""

    def arrays(self) -> dict[str, np.ndarray]:
        """`input`, `truth` and `output`, of one size: uint8 images (H, W, C), or int16 class maps (H, W)."""
        with _naming_damage(self.file), np.load(self.file) as stored:
            return dict(stored)


@dataclass(frozen=True)
class Curve:
    model: str
    point: Point
    seed: int
    fold: int | None
    file: Path

    def frame(self) -> pd.DataFrame:
        """Columns `step` and `loss`, and `val_METRIC` (NaN between validations) where there is validation data."""
        with _naming_damage(self.file):
            return pd.read_csv(self.file)


@dataclass(frozen=True, eq=False)
class Results:
    path: Path
    study: Study
    curves: list[Curve] = field(default_factory=list)
    previews: list[Preview] = field(default_factory=list)


def shipped_results() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("harness_suites")), "results").glob("*.nc"))}


def find_results(name: str | Path) -> Path:
    """The name of a shipped cube has a prefix, so that it never stands in for a folder that is missing."""
    if not str(name).startswith(SHIPPED):
        return Path(name)
    shipped, wanted = shipped_results(), str(name).removeprefix(SHIPPED)
    if wanted not in shipped:
        raise InputError(f"{name}: no such results are shipped. {suggestion(wanted, shipped)}")
    return shipped[wanted]


def load_results(folder: str | Path) -> xr.Dataset:
    """The cube of a run: every score and cost, by model, seed and image.

    Args:
        folder: An output folder, a `.nc` file, or `shipped:NAME`.

    Example:
        `harness.load_results("shipped:ablation-quick").psnr.mean(["seed", "image"])`
    """
    cube, study = _read_cube(find_results(folder))
    return cube.assign_coords({name: it for name, it in image_coordinates(study).items() if name not in cube.coords})


def _read_cube(path: Path) -> tuple[xr.Dataset, Study]:
    path = path / CUBE_FILE if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"{path}: there are no results here. `harness run` writes them to its --out folder.")
    with _naming_damage(path):
        cube = xr.load_dataset(path, engine="h5netcdf")
    require_readable(cube.attrs.get("format_version"), path)
    with _naming_damage(path):
        return cube, from_cube(cube) if "held_out_in" in cube.coords else migrated(from_cube(cube))


def read_folder(folder: Path) -> Results:
    """The study, with whichever curves and previews lie beside it."""
    study = _read_cube(folder)[1]
    if not (folder / INDEX_FILE).is_file():
        return Results(folder, study)

    def present(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
        located = [entry | {"file": (folder / entry["file"]).resolve()} for entry in entries]
        return [entry for entry in located if entry["file"].is_relative_to(folder.resolve()) and entry["file"].exists()]

    with _naming_damage(folder / INDEX_FILE):
        index = json.loads((folder / INDEX_FILE).read_bytes())
        curves = [Curve(**entry) for entry in present(index["curves"])]
        return Results(folder, study, curves, [Preview(**entry) for entry in present(index["previews"])])
