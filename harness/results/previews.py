"""Chooses the gallery's images for one model: the first ones, which all models share, and its worst in the cube."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from ..plan.runs import Run
from ..store.store import Record, Store
from .completing import metrics_of
from .folder import FIRST_PREVIEWS, UNPERTURBED

WORST = 2


class Chosen(NamedTuple):
    image: str
    worst: bool
    run: Run
    record: Record
    number: int
    """Its place in the record."""


def chosen_previews(runs: Sequence[Run], cube: xr.Dataset, store: Store) -> Iterator[Chosen]:
    """`runs` are the finished seeds and folds of one model at one sweep point."""
    keys = [list(dict.fromkeys(filter(None, map(run.preview_key, run.trials)))) for run in runs]
    datasets = list(dict.fromkeys(cube["dataset"].values))
    for dataset, keys_by_run in zip(datasets, zip(*keys, strict=True), strict=False):
        worst, shown = _worst(cube, runs[0], dataset), set[str]()
        for run, key in zip(runs, keys_by_run, strict=True):
            record = store.read("previews", key) if run is runs[0] or not worst <= shown else None
            for number, entry in enumerate(record.content["images"] if record else ()):
                image, is_first = entry["image"], run is runs[0] and number < FIRST_PREVIEWS
                if record and image not in shown and (is_first or image in worst):
                    shown.add(image)
                    yield Chosen(image, image in worst, run, record, number)


def _worst(cube: xr.Dataset, run: Run, dataset: str) -> set[str]:
    """By the first metric, as a mean over seeds and folds, among the images that tables count."""
    metric = metrics_of(cube)[0]
    at = {"model": run.label, **run.point} | ({"perturbation": UNPERTURBED} if "perturbation" in cube.dims else {})
    scores = metric.sel(at)
    means = scores.mean([dim for dim in scores.dims if dim != "image"]).values
    (counted,) = np.nonzero((cube["dataset"].values == dataset) & (cube["left_out"].values == "") & np.isfinite(means))
    merits = means[counted] * (1 if metric.attrs["higher_is_better"] else -1)
    return set(cube["image"].values[counted[np.argsort(merits, kind="stable")[:WORST]]])
