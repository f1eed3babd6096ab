"""A study as an xarray dataset, and back."""

import itertools
import json
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from enum import Enum
from typing import Any, TypeVar, get_args, get_origin

import numpy as np
import xarray as xr

from ..store.formats import FORMAT_VERSION
from ..store.hashing import canonical_json
from ..store.records import Outcome, Status
from .schema import About, Cost, Image, Metric, ModelResults, Perturbation, Provenance, RunResults, Study, Training

T = TypeVar("T")
ABSENT = RunResults(Outcome(Status.LEFT_OUT, "not part of the command that ran this model"))
ROLES = {Provenance: "provenance", Cost: "cost", Outcome: "outcome", Training: "training"}


def to_cube(study: Study) -> xr.Dataset:
    axes: dict[str, list[Any]] = {"model": list(dict.fromkeys(model.model for model in study.models)), **study.sweep}
    axes |= {"seed": study.seeds, "fold": study.folds, "perturbation": study.perturbations, "image": study.images}
    variables: dict[str, tuple[list[str], np.ndarray, dict[str, Any]]] = {}

    def declare(name: str, depth: int, blank: Any, attributes: dict[str, Any]) -> np.ndarray:
        if name not in variables:
            shape = [len(values) for values in axes.values()][:depth]
            values = np.full(shape, blank, object if isinstance(blank, str) else float)
            variables[name] = list(axes)[:depth], values, attributes
        return variables[name][1]

    def put(place: tuple[int, ...], record: Any, **attributes: str) -> None:
        for each in fields(record):
            value, about = _flat(getattr(record, each.name)), {"role": ROLES[type(record)], **each.metadata}
            declare(each.name, len(place), "" if isinstance(value, str) else np.nan, about | attributes)[place] = value

    for role, metrics, depth in (
        ("metric", study.metrics, len(axes)),
        ("measurement", study.measurements, len(axes) - 2),
    ):
        for metric in metrics:
            declare(metric.name, depth, np.nan, {"role": role} | _flattened(metric, but="name"))
    for model in study.models:
        place = (axes["model"].index(model.model), *(axes[key].index(model.point[key]) for key in study.sweep))
        put(place, model.provenance)
        put(place, model.cost, input_size=model.cost.input_size)
        for (row, seed), (column, fold) in itertools.product(enumerate(study.seeds), enumerate(study.folds)):
            run = model.runs.get((seed, fold), ABSENT)
            put((*place, row, column), run.outcome)
            put((*place, row, column), run.training)
            for name, values in (run.scores | run.measurements).items():
                variables[name][1][*place, row, column] = values

    coordinates = {name: axes[name] for name in ("model", "seed", "fold", *study.sweep)}
    along = image_coordinates(study) | _along("perturbation", study.perturbations)
    attributes = {"format_version": FORMAT_VERSION, "sweep": json.dumps(list(study.sweep))} | _flattened(study.about)
    cube = xr.Dataset(variables, coordinates | along, attributes)
    unused = {"fold": study.folds == [None], "perturbation": len(study.perturbations) == 1}
    cube = cube.isel({name: 0 for name in unused if unused[name]}, drop=True)
    return cube.transpose("model", "seed", "image", "perturbation", "fold", ..., missing_dims="ignore")


def image_coordinates(study: Study) -> dict[str, tuple[str, list[Any]]]:
    return _along("image", study.images) | {"left_out": ("image", study.left_out)}


def from_cube(cube: xr.Dataset) -> Study:
    sweep = {key: cube[key].values.tolist() for key in json.loads(cube.attrs["sweep"])}
    order = ["model", *sweep, "seed", "fold", "perturbation", "image"]
    whole = cube.expand_dims([name for name in ("fold", "perturbation") if name not in cube.dims])
    by_role: dict[str, list[Metric]] = {"metric": [], "measurement": []}
    arrays, folds = {}, cube["fold"].values.tolist() if "fold" in cube.dims else [None]
    for name, variable in whole.data_vars.items():
        role = variable.attrs["role"]
        depth = len(order) - {"metric": 0, "provenance": 4, "cost": 4}.get(role, 2)
        kept = variable.isel(dict.fromkeys(order[depth:], 0), missing_dims="ignore").transpose(
            *order, missing_dims="ignore"
        )
        arrays[name] = kept.values
        if role in by_role:
            by_role[role].append(_parsed(Metric, {"name": name, "title": str(name).replace("_", " ")} | variable.attrs))

    def at(kind: type[T], place: tuple[int, ...]) -> T:
        return _parsed(kind, {name: arrays[name][place] for name in _names(kind) if name in arrays})

    def run_at(place: tuple[int, ...]) -> RunResults:
        scores, values = ({it.name: arrays[it.name][place] for it in by_role[role]} for role in by_role)
        measured = {name: float(value) for name, value in values.items() if not np.isnan(value)}
        return RunResults(at(Outcome, place), at(Training, place), scores, measured)

    models, seeds = [], cube["seed"].values.tolist()
    for place in np.ndindex(arrays["origin"].shape):
        runs = {
            (seeds[row], folds[column]): run_at((*place, row, column))
            for row, column in np.ndindex(len(seeds), len(folds))
        }
        cost = at(Cost, place)
        cost = replace(cost, input_size=cost.input_size or cube["macs"].attrs["input_size"])
        point = {key: values[index] for (key, values), index in zip(sweep.items(), place[1:], strict=True)}
        models.append(ModelResults(str(cube["model"].values[place[0]]), point, at(Provenance, place), cost, runs))
    perturbations = _listed(Perturbation, cube) if "perturbation" in cube.dims else [Perturbation()]
    about, images = _parsed(About, cube.attrs), _listed(Image, cube)
    return Study(about, images, perturbations, sweep, by_role["metric"], by_role["measurement"], models)


def _flat(value: Any) -> Any:
    """netCDF holds only numbers and text."""
    if isinstance(value, dict | list):
        return "" if value == {} else canonical_json(value)
    return value.value if isinstance(value, Enum) else int(value) if isinstance(value, bool) else value


def _flattened(record: Any, but: str = "") -> dict[str, Any]:
    return {name: _flat(value) for name, value in vars(record).items() if value is not None and name != but}


def _parsed(kind: type[T], stored: Mapping[Any, Any]) -> T:
    def value(annotation: Any, flat: Any) -> Any:
        if container := {dict: dict, list: list}.get(get_origin(annotation)):
            return json.loads(flat) if flat else container()
        return (get_args(annotation) or [annotation])[0](flat)

    return kind(**{name: value(kind.__annotations__[name], stored[name]) for name in _names(kind) if name in stored})


def _names(kind: type) -> list[str]:
    return list(kind.__annotations__)


def _along(dimension: str, records: Iterable[Any]) -> dict[str, tuple[str, list[Any]]]:
    rows = [_flattened(record) for record in records]
    return {name: (dimension, [row[name] for row in rows]) for name in rows[0]}


def _listed(kind: type[T], cube: xr.Dataset) -> list[T]:
    columns = {name: cube[name].values.tolist() for name in _names(kind) if name in cube.coords}
    return [_parsed(kind, dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]
