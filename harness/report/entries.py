"""Cuts a cube into entries: one model, at one sweep point, on one test set."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..hashing import digest
from ..results.folder import UNPERTURBED, Curve, Preview, Results
from .statistics import Floats

COSTS = ("parameters", "macs", "macs_learned", "macs_fixed", "latency", "memory")
_MOST_TELLING_FIRST = ("failed", "not run", "pending", "left out")


@dataclass(frozen=True)
class Source:
    """One output folder."""

    path: Path
    results: Results

    def text(self, attribute: str) -> str:
        return str(self.results.cube.attrs.get(attribute, ""))

    def parsed(self, attribute: str, default: Any) -> Any:
        return json.loads(self.text(attribute) or "null") or default

    def variables(self, role: str) -> dict[str, xr.DataArray]:
        return {str(name): v for name, v in self.results.cube.data_vars.items() if v.attrs.get("role") == role}


@dataclass
class Entry:
    source: Source
    model: str
    point: dict[str, Any]
    """The swept keys that the suite varies on purpose, such as `train.fraction`."""
    setting: dict[str, Any]
    """What must agree for entries to be compared, by the name that readers see."""
    swept: dict[str, Any]
    """The part of `setting` that was swept."""
    dataset: str
    images: dict[str, str]
    """The label of each image by its content, in the order of the scores."""
    duplicates: dict[str, str]
    """What an image repeats, by its content."""
    texts: dict[str, str]
    """The provenance variables, and `uncounted`."""
    cost: dict[str, float]
    folds: int
    outcomes: dict[int, tuple[str, str]] = field(default_factory=dict)
    """Status and reason, by seed."""
    scores: dict[tuple[str, str], dict[int, Floats]] = field(default_factory=dict)
    """(folds, images), by metric and perturbation, then by seed. Only what is whole."""
    measurements: dict[str, dict[int, Floats]] = field(default_factory=dict)
    curves: list[Curve] = field(default_factory=list)
    previews: list[Preview] = field(default_factory=list)

    @property
    def conditions(self) -> dict[str, Any]:
        return dict(json.loads(self.texts["conditions"] or "{}"))

    @property
    def outcome(self) -> tuple[str, str]:
        """`done`, or what befell the seeds that are not."""
        return _worst(list(self.outcomes.values()))


def entries_of(source: Source) -> Iterator[Entry]:
    cube = source.results.cube
    keys: list[str] = source.parsed("sweep", [])
    for values in itertools.product(*(cube[key].values.tolist() for key in keys)):
        point = dict(zip(keys, values, strict=True))
        at_point = cube.sel(point)
        conditions = next((text for text in at_point["conditions"].values.tolist() if text), "")
        for positions in _test_sets(cube):
            tested = at_point.isel(image=positions)
            for index in range(cube.sizes["model"]):
                yield _entry(source, tested.isel(model=index), point, conditions)


def _test_sets(cube: xr.Dataset) -> list[list[int]]:
    """The positions of each test set's images, in an order that depends only on their content."""
    sets: dict[tuple[str, str], list[int]] = {}
    for position, name in enumerate(zip(cube["dataset"].values, cube["split"].values, strict=True)):
        sets.setdefault(name, []).append(position)
    digests = cube["digest"].values
    return [sorted(positions, key=lambda position: digests[position]) for positions in sets.values()]


def _entry(source: Source, cube: xr.Dataset, point: dict[str, Any], shared_conditions: str) -> Entry:
    model, dataset, split = str(cube["model"].item()), str(cube["dataset"].values[0]), str(cube["split"].values[0])
    texts = {
        name: str(cube[name].item()) if name in cube else ""
        for name in ("origin", "conditions", "pooled", "recipe", "options", "identity", "note", "uncounted")
    }
    texts["conditions"] = texts["conditions"] or shared_conditions
    conditions = json.loads(texts["conditions"] or "{}")
    contents = _numbered(cube["digest"].values.tolist())
    folds = cube.sizes.get("fold", 1)
    swept = {
        key.removeprefix("task."): value
        for key, value in point.items()
        if key.startswith(("task.", "data.")) or key in ("task", "data")
    }
    entry = Entry(
        source,
        model,
        point={key: value for key, value in point.items() if key.removeprefix("task.") not in swept},
        setting=dict.fromkeys(conditions.keys() & {"protocol"})
        | swept
        | conditions
        | {
            "test data": digest(contents),
            "split": f"{folds}-fold cross-validation" if split == "cv" else split,
            "budget": source.text("budget"),
        },
        swept=swept,
        dataset=dataset,
        images=dict(zip(contents, cube["image"].values.tolist(), strict=True)),
        duplicates={key: of for key, of in zip(contents, cube["duplicate_of"].values.tolist(), strict=True) if of},
        texts=texts | {"input_size": str(cube["macs"].attrs.get("input_size") or source.text("input_size"))},
        cost={name: float(cube[name].item()) for name in COSTS},
        folds=folds,
        curves=[curve for curve in source.results.curves if (curve.model, curve.point) == (model, point)],
    )
    labels = set(entry.images.values())
    entry.previews = [p for p in source.results.previews if (p.model, p.point) == (model, point) and p.image in labels]
    _read_runs(entry, cube)
    return entry


def _read_runs(entry: Entry, cube: xr.Dataset) -> None:
    """A seed counts only once all its folds are done."""

    def array(name: str, *dims: str) -> Any:
        return cube[name].expand_dims([dim for dim in dims if dim not in cube[name].dims]).transpose(*dims).values

    seeds = cube["seed"].values.tolist()
    for seed, statuses, reasons in zip(
        seeds, array("status", "seed", "fold"), array("reason", "seed", "fold"), strict=True
    ):
        entry.outcomes[seed] = _worst(list(zip(statuses.tolist(), reasons.tolist(), strict=True)))
    done = [(index, seed) for index, seed in enumerate(seeds) if entry.outcomes[seed][0] == "done"]
    kept = np.array([key not in entry.duplicates for key in entry.images])
    perturbations = cube["perturbation"].values.tolist() if "perturbation" in cube.dims else [UNPERTURBED]
    for name in entry.source.variables("metric"):
        for label, values in zip(perturbations, array(name, "perturbation", "seed", "fold", "image"), strict=True):
            whole = {s: values[i].astype(float) for i, s in done if np.isfinite(values[i]).any(axis=0)[kept].all()}
            entry.scores |= {(name, label): whole} if whole else {}
    for name in entry.source.variables("measurement"):
        values = array(name, "seed", "fold").astype(float)
        whole = {seed: values[index] for index, seed in done if not np.isnan(values[index]).any()}
        entry.measurements |= {name: whole} if whole else {}


def _worst(outcomes: list[tuple[str, str]]) -> tuple[str, str]:
    found = (outcome for status in _MOST_TELLING_FIRST for outcome in outcomes if outcome[0] == status)
    return next(found, ("done", ""))


def _numbered(digests: list[str]) -> list[str]:
    """Makes the digests of identical images differ."""
    seen: Counter[str] = Counter()
    numbered = []
    for content in digests:
        seen[content] += 1
        numbered.append(f"{content}/{seen[content]}")
    return numbered
