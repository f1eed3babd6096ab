"""Stage 5: stored runs become the cube."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import xarray as xr

from ..devices import versions
from ..execution.costs import Costs
from ..formats import FORMAT_VERSION
from ..hashing import canonical_json, digest
from ..plan.runs import EVALUATION_REVISION, Plan, Run, Trial
from ..plan.state import RunState
from .axes import image_coordinates, perturbation_coordinates
from .completing import completed
from .folder import UNPERTURBED
from .provenance import former_identity, provenance

NOT_RECORDED = "not recorded"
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
    suite, metrics, perturbations = plan.suite, _metric_attributes(plan), perturbation_coordinates(plan)
    images = image_coordinates(plan, any(attributes["needs_object"] for attributes in metrics.values()))
    folds = [fold.number for fold in plan.divisions[0].folds if fold.number is not None]
    axes: dict[str, Sequence[Any]] = {"model": plan.labels, "seed": suite.top.seeds, "image": images["image"]}
    axes |= {"perturbation": [entry["perturbation"] for entry in perturbations.values()]} if suite.perturbations else {}
    axes |= ({"fold": folds} if folds else {}) | dict(suite.sweep)
    filler = _Filler(axes)
    for label, attributes in metrics.items():
        filler.declare(label, list(axes), **attributes)
    by_model = defaultdict(list)
    renamed = {
        it.sets["val"][0].digest: it.val.unordered_digest
        for it in plan.divisions
        if it.val and len(it.sets["val"]) == 1
    }
    for state in states:
        _put_run(filler, state, perturbations)
        _put_training(filler, state)
        by_model[state.run.label, *state.run.point.values()].append(state)
    timings = costs.stored_timings() or {"hardware": "", "models": {}}
    for group in by_model.values():
        run = group[0].run
        about, cost = provenance(group, plan), _cost_of(run, costs, timings["models"])
        if "error" in cost:
            about["note"] = "; ".join(filter(None, [about["note"], f"its cost is unknown: {cost['error']}"]))
        renamed |= former_identity(run, plan, about["identity"])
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
    attributes = _attributes(plan, timings["hardware"]) | {"renamed": canonical_json(renamed)}
    return completed(xr.Dataset(filler.variables, coordinates, attributes))


def _metric_attributes(plan: Plan) -> dict[str, dict[str, Any]]:
    run, described = plan.runs[0], {}
    for label, spec in run.trials[0].metrics.items():
        metric = spec.build(**plan.task_of(run).model_arguments)
        described[label] = {
            "role": "metric",
            "title": getattr(metric, "title", label) if label == spec.name else label,
            "unit": getattr(metric, "unit", ""),
            "digits": getattr(metric, "digits", 3),
            "higher_is_better": int(metric.higher_is_better),
            "needs_object": int(getattr(metric, "needs_object", False)),
            "definition": digest([EVALUATION_REVISION, spec.fingerprint]),
        } | ({"exact": float(metric.exact)} if hasattr(metric, "exact") else {})
    return described


def _put_run(filler: _Filler, state: RunState, perturbations: Mapping[tuple[str, str], Mapping[str, Any]]) -> None:
    run = state.run
    at = _place_of(run)
    for name, text in zip(("status", "reason"), state.outcome, strict=True):
        filler.put(name, at, text, role="outcome")
    for (trial, label), result in state.results.items() if state.status == "done" else ():
        suffix = label.removeprefix(trial.metrics[label].name)
        for name, value in result.get("values", {}).items():
            filler.put(name + suffix, at, value, role="measurement")
        for target, scores in result.get("scores", {}).items():
            if trial.role != "test":
                _put_mean(filler, run, trial, label, scores)
                continue
            entry = perturbations[trial.perturbation[0] if trial.perturbation else UNPERTURBED, target]
            where = {"image": [image.label for image in trial.images.images], "perturbation": entry["perturbation"]}
            filler.put(label, at | where, scores)


def _place_of(run: Run) -> dict[str, Any]:
    return {"model": run.label, "seed": run.seed, "fold": run.fold, **run.point}


def _put_mean(filler: _Filler, run: Run, trial: Trial, label: str, scores: Sequence[float]) -> None:
    """A score on training or validation images, taken over the same kind of images as the test's."""
    metric = trial.metrics[label].build(**run.task.build(cache=Path()).model_arguments)
    if getattr(metric, "needs_object", False) and trial.role == "train":
        counted = set(trial.images.without_empty.images)
        scores = [score for score, image in zip(scores, trial.images.images, strict=True) if image in counted]
    about = {"role": "measurement", "images": len(scores), "higher_is_better": int(metric.higher_is_better)}
    filler.put(f"{trial.role}_{label}", _place_of(run), fmean(scores), **about)


def _put_training(filler: _Filler, state: RunState) -> None:
    """Where the training was done, which need not be where the cube is written."""
    if not state.training:
        return
    history, at = state.training["history"], _place_of(state.run)
    machines = history.get("made_on", [{}])
    for name in ("device", "threads", "versions"):
        values = (machine.get(name, NOT_RECORDED) for machine in machines)
        texts = (canonical_json(value) if isinstance(value, dict) else str(value) for value in values)
        filler.put(f"training_{name}", at, ", then ".join(dict.fromkeys(texts)), role="training")
    filler.put("training_seconds", at, history["seconds"], role="training", unit="s")


def _cost_of(run: Run, costs: Costs, timings: Mapping[str, Any]) -> dict[str, Any]:
    key = costs.key_of(run)
    count = (key and costs.stored_count(key)) or {}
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
        "versions": versions(),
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
