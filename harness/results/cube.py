"""Stage 5: stored runs become the cube."""

import platform
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from ..execution.costs import Costs
from ..formats import FORMAT_VERSION
from ..hashing import canonical_json, digest
from ..plan.runs import EVALUATION_REVISION, Plan, Run
from ..plan.state import RunState
from .axes import image_coordinates, perturbation_coordinates
from .folder import UNPERTURBED
from .provenance import provenance

LIBRARIES = ("scattering-harness", "torch", "numpy", "kymatio", "timm", "segmentation-models-pytorch", "fvcore")
COST_UNITS = {
    "parameters": "",
    "macs": "MAC",
    "macs_learned": "MAC",
    "macs_fixed": "MAC",
    "latency": "s",
    "memory": "B",
}


class _Filler:
    """Makes each variable when its first value arrives."""

    def __init__(self, axes: Mapping[str, Sequence[Any]]) -> None:
        self.positions = {name: {value: at for at, value in enumerate(values)} for name, values in axes.items()}
        self.variables: dict[str, tuple[tuple[str, ...], np.ndarray, dict[str, Any]]] = {}

    def declare(self, name: str, dimensions: Sequence[str], text: bool = False, **attributes: Any) -> None:
        if name not in self.variables:
            present = tuple(axis for axis in self.positions if axis in dimensions)
            shape = [len(self.positions[axis]) for axis in present]
            self.variables[name] = present, np.full(shape, "", object) if text else np.full(shape, np.nan), attributes

    def put(self, name: str, at: Mapping[str, Any], value: Any, **attributes: Any) -> None:
        """A list among the coordinates `at` takes a list of values."""
        self.declare(name, list(at), isinstance(value, str), **attributes)
        dimensions, array, _ = self.variables[name]
        array[tuple(self._position(axis, at[axis]) for axis in dimensions)] = value

    def _position(self, axis: str, at: Any) -> int | list[int]:
        return [self.positions[axis][each] for each in at] if isinstance(at, list) else self.positions[axis][at]


def build_cube(plan: Plan, states: Sequence[RunState], costs: Costs) -> xr.Dataset:
    suite, images, perturbations = plan.suite, image_coordinates(plan), perturbation_coordinates(plan)
    folds = [fold.number for fold in plan.divisions[0].folds if fold.number is not None]
    axes: dict[str, Sequence[Any]] = {"model": suite.labels, "seed": suite.top.seeds, "image": images["image"]}
    axes |= {"perturbation": [entry["perturbation"] for entry in perturbations.values()]} if suite.perturbations else {}
    axes |= ({"fold": folds} if folds else {}) | dict(suite.sweep)
    filler = _Filler(axes)
    _declare_metrics(filler, plan, list(axes))
    by_model = defaultdict(list)
    for state in states:
        _put_run(filler, state, perturbations)
        by_model[state.run.label, *state.run.point.values()].append(state)
    timings = costs.stored_timings() or {"hardware": "", "models": {}}
    for group in by_model.values():
        run = group[0].run
        about, cost = provenance(group, plan), _cost_of(run, costs, timings["models"])
        if "error" in cost:
            about["note"] = "; ".join(filter(None, [about["note"], f"its cost is unknown: {cost['error']}"]))
        at, size = {"model": run.label, **run.point}, costs.input_size(run)
        for name, text in about.items():
            filler.put(name, at, text, role="provenance")
        for name, unit in COST_UNITS.items():
            filler.put(name, at, cost.get(name, np.nan), role="cost", unit=unit, input_size=size)
        filler.put("uncounted", at, ", ".join(cost.get("uncounted", ())), role="cost", input_size=size)

    coordinates: dict[str, Any] = {name: ("image", values) for name, values in images.items()}
    if suite.perturbations:
        entries = list(perturbations.values())
        coordinates |= {name: ("perturbation", [entry[name] for entry in entries]) for name in entries[0]}
    coordinates = {name: list(values) for name, values in axes.items()} | coordinates
    return xr.Dataset(filler.variables, coordinates, _attributes(plan, timings["hardware"]))


def _declare_metrics(filler: _Filler, plan: Plan, dimensions: Sequence[str]) -> None:
    run = plan.runs[0]
    for label, spec in run.trials[0].metrics.items():
        metric = spec.build(**plan.task_of(run).model_arguments)
        filler.declare(
            label,
            dimensions,
            role="metric",
            title=getattr(metric, "title", label) if label == spec.name else label,
            unit=getattr(metric, "unit", ""),
            digits=getattr(metric, "digits", 3),
            higher_is_better=int(metric.higher_is_better),
            definition=digest([EVALUATION_REVISION, spec.fingerprint]),
        )


def _put_run(filler: _Filler, state: RunState, perturbations: Mapping[tuple[str, str], Mapping[str, Any]]) -> None:
    run = state.run
    at = {"model": run.label, "seed": run.seed, "fold": run.fold, **run.point}
    for name, text in zip(("status", "reason"), state.outcome, strict=True):
        filler.put(name, at, text, role="outcome")
    for (trial, label), result in state.results.items() if state.status == "done" else ():
        suffix = label.removeprefix(trial.metrics[label].name)
        for name, value in result.get("values", {}).items():
            filler.put(name + suffix, at, value, role="measurement")
        for target, scores in result.get("scores", {}).items():
            if trial.on_training_data:
                filler.put(f"train_{label}", at, np.mean(scores), role="measurement", images=len(scores))
                continue
            entry = perturbations[trial.perturbation[0] if trial.perturbation else UNPERTURBED, target]
            where = {"image": [image.label for image in trial.images.images], "perturbation": entry["perturbation"]}
            filler.put(label, at | where, scores)


def _cost_of(run: Run, costs: Costs, timings: Mapping[str, Any]) -> dict[str, Any]:
    key = costs.key_of(run)
    count = (key and costs.plan.store.content("costs", key)) or {}
    total = {"macs": count["macs_learned"] + count["macs_fixed"]} if count else {}
    return {**count, **total, **timings.get(key or "", {})}


def _attributes(plan: Plan, hardware: str) -> dict[str, Any]:
    suite, division = plan.suite, plan.divisions[0]
    protocols = {str(setting.task.build(cache=plan.store.cache).conditions["protocol"]) for setting in suite.settings}
    precisions = {run.training.train.precision for run in plan.runs if run.training}
    whole = {images.name for images in division.sets["test"] if images.whole}
    data = {
        role: list({
            each.digest: {"name": each.name, "images": len(each.images), "digest": each.digest, "note": each.note}
            for division in plan.divisions
            for each in division.sets[role]
        }.values())
        for role in division.sets
    }  # fmt: skip
    as_json = {
        "suite": suite.table,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
        "sweep": list(suite.sweep),
        "data": data,
        "duplicates": list(dict.fromkeys(pair for each in plan.divisions for pair in each.duplicates())),
        "reported": [{"label": label, **asdict(it)} for label, it in suite.reported.items() if it.dataset in whole],
    }
    return {
        "format_version": FORMAT_VERSION,
        "title": suite.title,
        "name": suite.name,
        "budget": suite.budget,
        "baseline": suite.top.baseline if suite.top.baseline in suite.labels else "",
        "protocol": ", ".join(sorted(protocols)),
        "precision": ", ".join(sorted(precisions)) or "float32",
        "device": hardware,
    } | {name: canonical_json(value) for name, value in as_json.items()}
