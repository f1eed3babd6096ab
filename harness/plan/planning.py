"""Makes the plan. Everything that can be found wrong without training is found here."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import torch

from ..data.survey import ImageSet, survey
from ..errors import InputError, Problems, Unavailable
from ..models.devices import Precision
from ..models.weights import StoredWeights
from ..registry.contracts.experiments import Measurement, Task
from ..registry.contracts.offers import PerturbationOffers, TaskOffers
from ..registry.spec import Spec
from ..store.hashing import digest, file_digest
from ..store.records import Origin, Outcome, Status
from ..suite.setting import read_losses
from ..suite.suite import ModelChoice, Setting, Suite
from .carrying import carry_over
from .probing import Crashed, Prober
from .repeats import pretraining_images, repeats_of
from .runs import Plan, Run, Training, Trial, as_trained
from .splits import Division, Fold, divide, subset

T = TypeVar("T")


def make_plan(suite: Suite, prober: Prober, precision: Precision) -> Plan:
    planner, problems = _Planner(suite, prober, precision), Problems()
    runs: list[Run] = []
    for setting in suite.settings:
        with problems.gathering(f"{suite.path}: "):
            runs += planner.runs(setting)
    problems.raise_if_any()
    order = {label: place for place, label in enumerate(suite.labels)}
    runs.sort(key=lambda run: order.get(run.label, len(order)))
    divisions, weights = (
        list(dict.fromkeys(planner.divisions)),
        {it.weights.name: it.weights for it in runs if it.weights},
    )
    repeats = repeats_of(divisions, pretraining_images(weights.values(), prober.registry, prober.files))
    for tested in divisions[0].tested:
        if all(image.label in repeats for image in tested.images):
            first = tested.images[0].label
            raise InputError(
                f"{suite.path}: every image of {tested.name} is also a training or validation image, or a near-copy of "
                f"one: {first} repeats {repeats[first]}. Test on other images, or use data.split, with the dataset's "
                "`groups` to keep versions of one image together."
            )
    carry_over(runs, prober.store)
    return Plan(suite, runs, divisions, repeats, precision, prober.registry, prober.files, prober.store)


class _Planner:
    def __init__(self, suite: Suite, prober: Prober, precision: Precision) -> None:
        self.suite, self.probe, self.precision = suite, prober, precision
        self.registry, self.files, self.store = prober.registry, prober.files, prober.store
        self.divisions: list[Division] = []
        self._known: dict[str, Any] = {}

    def once(self, key: list[Any], work: Callable[[], T]) -> T:
        """Sweep points mostly repeat each other, in their mistakes too."""
        name = digest(key)
        if name not in self._known:
            try:
                self._known[name] = work()
            except (InputError, Crashed) as error:
                self._known[name] = error
        if isinstance(self._known[name], InputError | Crashed):
            raise type(self._known[name])(*self._known[name].args)
        result: T = self._known[name]
        return result

    def runs(self, setting: Setting) -> list[Run]:
        problems, task = Problems(), setting.task.build(cache=self.store.cache)
        self.registry = self.registry.for_task(task.model_arguments)
        blanks = {}
        for label in self.suite.labels:
            with problems.gathering():
                blanks[label] = self._blank_run(label, setting, task)
        with problems.gathering():
            division = self._division(setting, any(run.origin is Origin.TRAINED for run in blanks.values()))
            trials = {fold: self._trials(setting, task, division, fold) for fold in division.folds}
        problems.raise_if_any()
        self.divisions.append(division)
        blanks |= {label: run for label, run in self._controls(setting, task, division) if label not in blanks}
        runs = []
        for label, blank in blanks.items():
            with problems.gathering():
                for seed, fold in itertools.product(self.suite.top.seeds, division.folds):
                    run = replace(blank, seed=seed, fold=fold.number, trials=trials[fold], division=division)
                    trained = run.origin is Origin.TRAINED
                    runs.append(self._trained(run, setting.models[label], task, fold) if trained else run)
        problems.raise_if_any()
        return runs

    def _blank_run(self, label: str, setting: Setting, task: Task) -> Run:
        choice = setting.models.get(label)
        run = Run(label, setting.point, 0, None, choice.spec if choice else setting.task, setting.task, Origin.UNKNOWN)
        if choice is None:
            return replace(run, excuse=Outcome(Status.LEFT_OUT, f"not part of the {self.suite.budget} budget"))
        weights, arguments = choice.weights, task.model_arguments
        try:
            content = self.once(["weights", str(weights.file)], lambda: self._content(weights)) if weights else ""
            found = self.once(
                ["probe", label, choice.spec.fingerprint, arguments, content],
                lambda: self.probe(label, choice.spec, arguments, (weights, content) if weights else None),
            )
        except (Unavailable, Crashed) as error:
            return replace(
                run, excuse=Outcome(Status.FAILED if isinstance(error, Crashed) else Status.NOT_RUN, str(error))
            )
        origin = Origin.PRETRAINED if weights else Origin.TRAINED if found.trainable else Origin.FIXED
        run = replace(run, told=found.told, parameters=found.parameters, fixed_encoders=found.fixed_encoders)
        return replace(run, origin=origin, weights=weights, weights_digest=content)

    def _content(self, weights: StoredWeights) -> str:
        return file_digest(weights.fetch(self.files)) + weights.converter_code

    def _controls(self, setting: Setting, task: Task, division: Division) -> Iterator[tuple[str, Run]]:
        controls = TaskOffers.of(task).controls
        for images in division.tested:
            for label, table in controls([image.truth for image in images.images]).items() if controls else ():
                spec = self.registry.resolve("model", table, f"the task's control {label!r}")
                yield label, Run(label, setting.point, 0, None, spec, setting.task, Origin.FIXED)

    def _division(self, setting: Setting, trains: bool) -> Division:
        data = setting.data
        if trains and not data.sets["train"]:
            raise InputError("data.train is required, because a model without weights must be trained.")
        # Training images are not even opened, or downloaded, unless something needs them.
        needed = {role: data.sets[role] for role in (("val", "test") if self.suite.sweep else ("test",))}
        if trains or data.folds or data.split.test or (data.split.val and self.suite.sweep):
            needed = dict(data.sets)

        def surveyed() -> Division:
            problems = Problems()
            sets: dict[str, list[ImageSet]] = {role: [] for role in data.sets}
            for role, specs in needed.items():
                for spec in specs:
                    with problems.gathering(f"data.{role}: "):
                        sets[role].append(survey(spec, getattr(data.limit, role), setting.task, self.files, self.store))
            problems.raise_if_any()
            names = [each.name for each in sets["test"] + (sets["train"] if data.folds else [])]
            if len(set(names)) < len(names):
                raise InputError(f"data.test: two of the datasets {names} have one name. Label them apart.")
            return divide(sets, data)

        tables = {role: [spec.table for spec in specs] for role, specs in needed.items()}
        return self.once(["data", tables, setting.task.fingerprint], surveyed)

    def _trials(self, setting: Setting, task: Task, division: Division, fold: Fold) -> list[Trial]:
        tested = [*([fold.held_out] if fold.held_out else []), *division.sets["test"]]
        key = ["metrics", setting.task.fingerprint]
        per_image = self.once(key, lambda: self._per_image(setting.metrics, task, tested[0]))
        trials = [Trial(images, setting.task, None, per_image) for images in tested]
        for label, spec in self.suite.perturbations.items():
            perturbed = self.once([label, setting.task.table], lambda: self._perturbed_task(label, spec, setting.task))  # noqa: B023
            trials += [Trial(images, perturbed, (label, spec), per_image) for images in tested]
        measurements = {label: spec for label, spec in setting.metrics.items() if label not in per_image}
        if measurements:
            trials.append(Trial(tested[0], setting.task, None, measurements))
        if division.val:
            metric = self._first_metric(task)
            trials.append(Trial(division.val.without_empty, setting.task, None, {metric.name: metric}, "val"))
        return trials

    def _first_metric(self, task: Task) -> Spec:
        name = task.metrics[0]
        return self.once(["first metric", name], lambda: self.registry.resolve("metric", name, "metrics"))

    def _per_image(self, metrics: Mapping[str, Spec], task: Task, images: ImageSet) -> dict[str, Spec]:
        """The metrics that score images, each tried on the truth itself to see that it suits the task."""
        case = task.case(images.images[0].sample, torch.Generator())
        per_image = {}
        for label, spec in metrics.items():
            metric = spec.trial(f"metrics: {label}", **task.model_arguments)
            if not isinstance(metric, Measurement):
                per_image[label] = spec
                try:
                    metric(case.target, case.target, case.valid)
                except Exception as error:
                    raise InputError(f"metrics: {label} cannot score this task: {spec.explain(error)}") from None
        if not per_image:
            raise InputError(f"metrics: at least one must score images, such as {task.metrics[0]!r}.")
        return per_image

    def _perturbed_task(self, label: str, perturbation: Spec, task: Spec) -> Spec:
        where = f"perturbations: {label}"
        options = PerturbationOffers.of(perturbation.trial(where)).task_options
        if not options:
            return task
        changed = self.registry.resolve("task", task.table | dict(options), f"{where}: task")
        if changed.trial(where, cache=Path()).conditions.keys().isdisjoint(options):
            raise InputError(f"{where}: it changes {', '.join(options)}, which has no effect in this task.")
        return changed

    def _trained(self, run: Run, choice: ModelChoice, task: Task, fold: Fold) -> Run:
        division, train = run.division, choice.recipe.train
        assert division and division.train and fold.train
        train = replace(train, precision=self.precision) if train.precision == "auto" else train
        if train.patience and not division.val:
            raise InputError("train.patience needs validation images. Add data.val or data.split.val.")
        if train.batch == 1:
            try:
                self._require_fit_for_one_image(run, task, fold.train, train.crop)
            except Crashed as error:
                return replace(run, excuse=Outcome(Status.FAILED, str(error)))
        images, metric = subset(fold.train, train.fraction, run.seed), self._first_metric(task)
        training_task, task_losses = self.once(["training", run.task.table], lambda: self._for_training(run, task))
        training = Training(
            as_trained(run.model), training_task, train, choice.recipe.losses, task_losses, division.train, images,
            division.val and division.val.without_empty, metric, run.seed, _varied_context(run, task),
        )  # fmt: skip
        trials = list(run.trials)
        if task.training_images_scored:
            share = min(1, task.training_images_scored / len(images.images))
            trials.append(Trial(subset(images, share, 0), run.task, None, {metric.name: metric}, "train"))
        return replace(run, training=training, trials=trials)

    def _for_training(self, run: Run, task: Task) -> tuple[Spec, list[tuple[float, Spec]]]:
        table = run.task_as_trained.table | dict(TaskOffers.of(task).training_options)
        losses = read_losses(task.recipe["loss"], "train.loss", self.registry, Path())
        return self.registry.resolve("task", table, "task"), losses

    def _require_fit_for_one_image(self, run: Run, task: Task, images: ImageSet, crop: int | None) -> None:
        def needs_two() -> bool:
            channels, *size = task.case(images.images[0].sample, torch.Generator()).input.shape
            shape = [channels, *([crop, crop] if crop else size)]
            return self.probe(run.label, run.model, task.model_arguments, lone_image=shape).needs_two_images

        if self.once(["one image", run.model.fingerprint, run.task.table, crop], needs_two):
            raise InputError(
                f"models.{run.label}: train.batch = 1: this model cannot train on one image at a time, as when "
                "BatchNorm meets a map of one pixel. Set batch to 2 or more."
            )


def _varied_context(run: Run, task: Task) -> list[str]:
    varied = TaskOffers.of(task).varied_in_training
    for name, option in varied.items():
        if run.is_told and name not in run.told:
            raise InputError(
                f"models.{run.label}: task.{option} gives each crop its own {name}, but {run.model.name!r} takes it "
                f"only in its constructor. Give its `forward` the keyword {name}, a tensor (N,); or set `blind = True` "
                f"on its class if it makes no use of the value; or remove {option}."
            )
    return [name for name in varied if name in run.told]
