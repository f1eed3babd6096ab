"""Gathers a plan's stored runs into a study."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from statistics import fmean
from typing import Any

import numpy as np

from ..execution.costs import Costs
from ..models.devices import versions
from ..plan.runs import EVALUATION_REVISION, Plan, Run, Trial
from ..plan.state import RunState
from ..registry.contracts.offers import MetricOffers, PerturbationOffers
from ..registry.spec import Spec
from ..store.hashing import canonical_json, digest
from ..store.records import Machine, Status, Timed, Timings
from .provenance import former_identity, provenance
from .schema import UNPERTURBED, About, Cost, Image, Metric, ModelResults, Perturbation, RunResults, Study, Training


def collect(plan: Plan, states: Sequence[RunState], costs: Costs) -> Study:
    collector, timings = _Collector(plan), costs.stored_timings() or Timings(hardware="", models={})
    by_model = defaultdict(list)
    for state in states:
        by_model[state.run.label, *state.run.point.values()].append(state)
    validated = [(it.sets["val"], it.val) for it in plan.divisions]
    renamed = {sets[0].digest: val.unordered_digest for sets, val in validated if val and len(sets) == 1}
    models = []
    for group in by_model.values():
        run = group[0].run
        timed = timings.models.get(costs.key_of(run), Timed())
        about = provenance(group, plan, timed.error and f"its cost is unknown: {timed.error}")
        renamed |= former_identity(run, plan, about.identity)
        runs = {(state.run.seed, state.run.fold): collector.results_of(state) for state in group}
        models.append(ModelResults(run.label, dict(run.point), about, _cost(run, costs, timed), runs))
    return Study(
        _about(plan, timings.hardware, renamed),
        collector.images,
        list(collector.perturbations.values()),
        {key: list(values) for key, values in plan.suite.sweep.items()},
        collector.metrics,
        list(collector.measurements.values()),
        models,
    )


class _Collector:
    def __init__(self, plan: Plan) -> None:
        self.plan, first = plan, plan.runs[0]
        self.metrics = [self._metric(first, label, spec) for label, spec in first.trials[0].metrics.items()]
        self.measurements: dict[str, Metric] = {}
        self.images = _images(plan, any(metric.needs_object for metric in self.metrics))
        self.places = {image.image: place for place, image in enumerate(self.images)}
        self.perturbations = _perturbations(plan)

    def _metric(self, run: Run, label: str, spec: Spec) -> Metric:
        built = spec.build(**self.plan.task_of(run).model_arguments)
        offers, definition = MetricOffers.of(built), digest([EVALUATION_REVISION, spec.fingerprint])
        metric = Metric(label, **asdict(offers), higher_is_better=built.higher_is_better, definition=definition)
        return replace(metric, title=offers.title if offers.title and label == spec.name else label)

    def results_of(self, state: RunState) -> RunResults:
        results = RunResults(state.outcome, _training(state))
        for (trial, label), evaluation in state.results.items() if state.status is Status.DONE else ():
            for name, value in evaluation.values.items():
                self._measured(results, Metric(name + label.removeprefix(trial.metrics[label].name)), value)
            for target, scores in evaluation.scores.items():
                if trial.role != "test":
                    self._measured(results, *self._mean(state.run, trial, label, scores))
                    continue
                shape = len(self.perturbations), len(self.images)
                row = list(self.perturbations).index(
                    (trial.perturbation[0] if trial.perturbation else UNPERTURBED, target)
                )
                places = [self.places[image.label] for image in trial.images.images]
                results.scores.setdefault(label, np.full(shape, np.nan))[row, places] = scores
        return results

    def _measured(self, results: RunResults, measurement: Metric, value: float) -> None:
        self.measurements.setdefault(measurement.name, replace(measurement, title=measurement.name.replace("_", " ")))
        results.measurements[measurement.name] = value

    def _mean(self, run: Run, trial: Trial, label: str, scores: Sequence[float]) -> tuple[Metric, float]:
        """A score on training or validation images, taken over the same kind of images as the test's."""
        metric = self._metric(run, label, trial.metrics[label])
        if metric.needs_object and trial.role == "train":
            counted = set(trial.images.without_empty.images)
            scores = [score for score, image in zip(scores, trial.images.images, strict=True) if image in counted]
        return Metric(f"{trial.role}_{label}", higher_is_better=metric.higher_is_better, images=len(scores)), fmean(
            scores
        )


def _images(plan: Plan, empty_apart: bool) -> list[Image]:
    division, found = plan.divisions[0], []
    fold_of = {image: fold.number or 0 for fold in division.folds if fold.held_out for image in fold.held_out.images}
    for images in division.tested:
        split, counted = "cv" if images is division.train else "test", set(images.without_empty.images)
        for it in images.images:
            group = "" if it.sample.group is None else str(it.sample.group).encode(errors="backslashreplace").decode()
            repeats, empty = plan.repeats.get(it.label, ""), empty_apart and it not in counted
            found.append(Image(it.label, images.name, split, it.digest, repeats, group, empty, fold_of.get(it, -1)))
    return found


def _perturbations(plan: Plan) -> dict[tuple[str, str], Perturbation]:
    """By the perturbation's label in the suite, and the target."""
    found = {(UNPERTURBED, "unmoved"): Perturbation()}
    for label, spec in plan.suite.perturbations.items():
        built = spec.build()
        for target in built.targets:
            name, unit = f"{label} {target}" if len(built.targets) > 1 else label, PerturbationOffers.of(built).unit
            found[label, target] = Perturbation(name, spec.name, float(built.strength), unit, target)
    return found


def _training(state: RunState) -> Training:
    def in_turn(values: Sequence[Any]) -> str:
        texts = (canonical_json(it) if isinstance(it, dict) else str(it or "not recorded") for it in values)
        return ", then ".join(dict.fromkeys(texts))

    if not state.training:
        return Training()
    history = state.training.history
    device, threads, libraries = zip(
        *(vars(machine).values() for machine in history.made_on or [Machine()]), strict=True
    )
    return Training(in_turn(device), in_turn(threads), in_turn(libraries), history.seconds)


def _cost(run: Run, costs: Costs, timed: Timed) -> Cost:
    cost = Cost(latency=timed.latency or np.nan, memory=timed.memory or np.nan, input_size=costs.input_size(run))
    if not (count := costs.stored_count(costs.key_of(run))):
        return cost
    macs = count.macs_learned + count.macs_fixed, count.macs_learned, count.macs_fixed
    return Cost(count.parameters, *macs, cost.latency, cost.memory, ", ".join(count.uncounted), cost.input_size)


def _about(plan: Plan, hardware: str, renamed: Mapping[str, str]) -> About:
    suite, division = plan.suite, plan.divisions[0]
    protocols = {str(setting.task.build(cache=plan.store.cache).conditions["protocol"]) for setting in suite.settings}
    precisions = {run.training.train.precision for run in plan.runs if run.training}
    whole = {images.name for images in division.sets["test"] if images.whole}
    sets = {role: {it.digest: it for each in plan.divisions for it in each.sets[role]} for role in division.sets}
    return About(
        title=suite.title,
        name=suite.name,
        budget=suite.budget,
        baseline=suite.top.baseline if suite.top.baseline and suite.top.baseline in suite.labels else "",
        protocol=", ".join(sorted(protocols)),
        precision=", ".join(sorted(precisions)) or "float32",
        device=hardware,
        suite=suite.table,
        versions=versions(),
        data={
            role: [
                {"name": it.name, "images": len(it.images), "digest": it.digest, "note": it.note}
                for it in found.values()
            ]
            for role, found in sets.items()
        },
        duplicates=list(dict.fromkeys(pair for each in plan.divisions for pair in each.duplicates())),
        reported=[{"label": label, **asdict(it)} for label, it in suite.reported.items() if it.dataset in whole],
        reference=dict(suite.reference),
        renamed=dict(renamed),
    )
