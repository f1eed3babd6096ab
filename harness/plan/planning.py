"""Makes the plan. Everything that can be found wrong without training is found here."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import torch

from ..contracts.experiments import Measurement, Task
from ..data.files import DataFiles
from ..data.splits import Division, Fold, divide, subset
from ..data.survey import ImageSet, survey
from ..errors import InputError, Problems, Unavailable
from ..hashing import digest, file_digest
from ..registry.registry import Registry
from ..registry.spec import Spec
from ..store.store import Store
from ..suite.setting import read_losses
from ..suite.suite import ModelChoice, Setting, Suite
from ..suite.tables import Precision
from .runs import Plan, Run, Training, Trial, as_trained

T = TypeVar("T")


def make_plan(suite: Suite, registry: Registry, files: DataFiles, store: Store, precision: Precision) -> Plan:
    planner, problems = _Planner(suite, registry, files, store, precision), Problems()
    runs: list[Run] = []
    for setting in suite.settings:
        with problems.gathering(f"{suite.path}: "):
            runs += planner.runs(setting)
    problems.raise_if_any()
    runs.sort(key=lambda run: suite.labels.index(run.label))
    plan = Plan(suite, runs, list(dict.fromkeys(planner.divisions)), precision, registry, files, store)
    for tested in plan.divisions[0].sets["test"]:
        if all(image.pixels in plan.seen for image in tested.images):
            raise InputError(
                f"{suite.path}: data.test: every image of {tested.name} is also a training or validation image, such "
                f"as {plan.seen[tested.images[0].pixels]}. Test on other images, or use data.split."
            )
    return plan


class _Planner:
    def __init__(self, suite: Suite, registry: Registry, files: DataFiles, store: Store, precision: Precision) -> None:
        self.suite, self.registry, self.files, self.store, self.precision = suite, registry, files, store, precision
        self.divisions: list[Division] = []
        self._known: dict[str, Any] = {}

    def once(self, key: list[Any], work: Callable[[], T]) -> T:
        """Sweep points mostly repeat each other, in their mistakes too."""
        name = digest(key)
        if name not in self._known:
            try:
                self._known[name] = work()
            except InputError as error:
                self._known[name] = error
        if isinstance(self._known[name], InputError):
            raise type(self._known[name])(*self._known[name].problems)
        result: T = self._known[name]
        return result

    def runs(self, setting: Setting) -> Iterator[Run]:
        problems, task = Problems(), setting.task.build(cache=self.store.cache)
        blanks = {}
        for label in self.suite.labels:
            with problems.gathering():
                blanks[label] = self._blank_run(label, setting, task)
        with problems.gathering():
            division = self._division(setting, any(run.origin == "trained" for run in blanks.values()))
            trials = {fold: self._trials(setting, task, division, fold) for fold in division.folds}
        problems.raise_if_any()
        self.divisions.append(division)
        for label, blank in blanks.items():
            for seed in self.suite.top.seeds:
                for fold in division.folds:
                    run = replace(blank, seed=seed, fold=fold.number, trials=trials[fold])
                    yield (
                        self._trained(run, setting.models[label], task, division, fold)
                        if run.origin == "trained"
                        else run
                    )

    def _blank_run(self, label: str, setting: Setting, task: Task) -> Run:
        choice = setting.models.get(label)
        run = Run(label, setting.point, 0, None, choice.spec if choice else setting.task, setting.task, "")
        if choice is None:
            return replace(run, excuse=("left out", f"not part of the {self.suite.budget} budget"))
        try:
            weights = choice.weights
            content = (
                self.once(["weights", str(weights.file)], lambda: file_digest(weights.fetch(self.files)))
                if weights
                else ""
            )
            key = [choice.spec.fingerprint, task.model_arguments, content]
            origin = self.once(["origin", label, key], lambda: self._origin(label, choice, task, digest(key)))
        except Unavailable as error:
            return replace(run, excuse=("not run", str(error)))
        return replace(run, origin=origin, weights=weights, weights_digest=content)

    def _origin(self, label: str, choice: ModelChoice, task: Task, key: str) -> str:
        origin = self.store.content("probes", key)
        if origin is None:
            model = choice.spec.trial(f"models.{label}", **task.model_arguments)
            if not isinstance(model, torch.nn.Module):
                raise InputError(f"models.{label}: the model {choice.spec.name!r} must be a torch.nn.Module.")
            if choice.weights:
                choice.weights.load_into(model, self.files)
            trainable = any(parameter.requires_grad for parameter in model.parameters())
            origin = "pretrained" if choice.weights else "trained" if trainable else "fixed"
            self.store.write("probes", key, origin)
        return str(origin)

    def _division(self, setting: Setting, trains: bool) -> Division:
        data = setting.data
        if trains and not data.sets["train"]:
            raise InputError("data.train is required, because a model without weights must be trained.")
        # Training images are not even opened, or downloaded, unless something needs them.
        needed = data.sets if trains or data.folds or data.split.test else {"test": data.sets["test"]}

        def surveyed() -> Division:
            problems = Problems()
            sets: dict[str, list[ImageSet]] = {role: [] for role in data.sets}
            for role, specs in needed.items():
                for spec in specs:
                    with problems.gathering(f"data.{role}: "):
                        sets[role].append(survey(spec, getattr(data.limit, role), setting.task, self.files, self.store))
            problems.raise_if_any()
            names = [each.name for each in sets["test"] + sets["train"] * bool(data.folds)]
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
        return trials + [Trial(tested[0], setting.task, None, measurements)] * bool(measurements)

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
        options = getattr(perturbation.trial(where), "task_options", None)
        if not options:
            return task
        changed = self.registry.resolve("task", task.table | dict(options), f"{where}: task")
        if changed.trial(where, cache=Path()).conditions.keys().isdisjoint(options):
            raise InputError(f"{where}: it changes {', '.join(options)}, which has no effect in this task.")
        return changed

    def _trained(self, run: Run, choice: ModelChoice, task: Task, division: Division, fold: Fold) -> Run:
        assert division.train and fold.train
        train = choice.recipe.train
        train = replace(train, precision=self.precision) if train.precision == "auto" else train
        images = subset(fold.train, train.fraction, run.seed)
        metric, task_losses = self.once(
            ["defaults", run.task.table],
            lambda: (
                self.registry.resolve("metric", task.metrics[0], "metrics"),
                read_losses(task.recipe["loss"], "train.loss", self.registry, Path()),
            ),
        )
        if train.patience and not division.val:
            raise InputError("train.patience needs validation images. Add data.val or data.split.val.")
        model, losses = as_trained(run.model), choice.recipe.losses
        data = division.train, images, division.val
        training = Training(model, as_trained(run.task), train, losses, task_losses, *data, metric, run.seed)
        trials = list(run.trials)
        if task.training_images_scored:
            share = min(1, task.training_images_scored / len(images.images))
            trials.append(Trial(subset(images, share, 0), run.task, None, {metric.name: metric}, on_training_data=True))
        return replace(run, training=training, trials=trials)
