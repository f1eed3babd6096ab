"""Cuts a cube into entries: one model, at one sweep point, on one test set."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ..hashing import digest
from ..results.completing import validation_in_recipes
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

    @cached_property
    def partition(self) -> str:
        """A digest of which images share a fold."""
        folds, contents = (self.results.cube[name].values.tolist() for name in ("held_out_in", "digest"))
        return digest(sorted((fold, content) for fold, content in zip(folds, contents, strict=True) if fold >= 0))

    def variables(self, role: str) -> dict[str, xr.DataArray]:
        return {str(name): v for name, v in self.results.cube.data_vars.items() if v.attrs.get("role") == role}


class Training(NamedTuple):
    """Where one seed and fold was trained, and for how long."""

    seed: int
    fold: int
    device: str
    threads: str
    versions: str
    seconds: float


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
    exact: dict[str, str]
    """Which model reproduces an image exactly, by its content."""
    empty: set[str]
    """The images whose truth is empty."""
    groups: dict[str, str]
    """The group, such as the patient, of each image that has one."""
    texts: dict[str, str]
    """The provenance variables, and `uncounted`."""
    recipe: dict[str, Any]
    """All that is alike for models that are trained alike. Empty for a model that was not trained here."""
    cost: dict[str, float]
    folds: int
    outcomes: dict[int, tuple[str, str]] = field(default_factory=dict)
    """Status and reason, by seed."""
    scores: dict[tuple[str, str], dict[int, Floats]] = field(default_factory=dict)
    """(folds, images), by metric and perturbation, then by seed. Only what is whole."""
    measurements: dict[str, dict[int, Floats]] = field(default_factory=dict)
    repeated: dict[int, int] = field(default_factory=dict)
    """How many different results the merged folders hold of a seed, if more than one."""
    trainings: list[Training] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    previews: list[Preview] = field(default_factory=list)

    @property
    def conditions(self) -> dict[str, Any]:
        return dict(json.loads(self.texts["conditions"] or "{}"))

    @property
    def outcome(self) -> tuple[str, str]:
        """`done`, or what befell the seeds that are not."""
        return _worst(list(self.outcomes.values()))


def entries_of(source: Source, renamed: Mapping[str, str]) -> Iterator[Entry]:
    """`renamed` leads from the digests of version 0.3.0 to today's, as far as the merged cubes know them."""
    cube = source.results.cube
    keys: list[str] = source.parsed("sweep", [])
    for values in itertools.product(*(cube[key].values.tolist() for key in keys)):
        point = dict(zip(keys, values, strict=True))
        at_point = cube.sel(point)
        conditions = next((text for text in at_point["conditions"].values.tolist() if text), "")
        for positions in _test_sets(cube):
            tested = at_point.isel(image=positions)
            for index in range(cube.sizes["model"]):
                yield _entry(source, tested.isel(model=index), point, conditions, renamed)


def _test_sets(cube: xr.Dataset) -> list[list[int]]:
    """The positions of each test set's images, in an order that depends only on their content."""
    sets: dict[tuple[str, str], list[int]] = {}
    for position, name in enumerate(zip(cube["dataset"].values, cube["split"].values, strict=True)):
        sets.setdefault(name, []).append(position)
    digests = cube["digest"].values
    return [sorted(positions, key=lambda position: digests[position]) for positions in sets.values()]


def _entry(
    source: Source, cube: xr.Dataset, point: dict[str, Any], shared_conditions: str, renamed: Mapping[str, str]
) -> Entry:
    model, dataset, split = str(cube["model"].item()), str(cube["dataset"].values[0]), str(cube["split"].values[0])
    texts = {
        name: str(cube[name].item()) if name in cube else ""
        for name in (
            "origin",
            "conditions",
            "pooled",
            "recipe",
            "options",
            "identity",
            "task_code",
            "note",
            "uncounted",
        )
    }
    texts["conditions"] = texts["conditions"] or shared_conditions
    conditions = json.loads(texts["conditions"] or "{}")
    contents = _numbered(cube["digest"].values.tolist())
    folds, partition = cube.sizes.get("fold", 1), source.partition
    texts["identity"] = renamed.get(texts["identity"], texts["identity"])
    if recipe := json.loads(texts["recipe"] or "{}"):
        recipe |= validation_in_recipes(cube) | ({"folds": folds, "folds_digest": partition} if folds > 1 else {})
        recipe |= {"val_digest": renamed[recipe["val_digest"]]} if recipe.get("val_digest") in renamed else {}

    def by_content(name: str) -> dict[str, Any]:
        return {key: value for key, value in zip(contents, cube[name].values.tolist(), strict=True) if value}

    duplicates, empty = by_content("duplicate_of"), set(by_content("empty"))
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
        }
        | ({"partition": partition[:6]} if split == "cv" else {}),
        swept=swept,
        dataset=dataset,
        images=dict(zip(contents, cube["image"].values.tolist(), strict=True)),
        duplicates=duplicates,
        exact={key: why for key, why in by_content("left_out").items() if key not in duplicates and key not in empty},
        empty=empty,
        groups=by_content("group"),
        recipe=recipe,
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
    if "training_seconds" in cube:
        about = [array(f"training_{name}", "seed", "fold") for name in Training._fields[2:]]
        places = ((seed, fold, index) for index, seed in done for fold in range(entry.folds))
        found = (Training(seed, fold, *(values[index, fold] for values in about)) for seed, fold, index in places)
        entry.trainings = [training for training in found if training.device]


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
