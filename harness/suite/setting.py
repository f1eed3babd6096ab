"""Validates the task, data and models of a suite at one point of its sweep."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError, Problems
from ..models.weights import StoredWeights, find_weights
from ..registry.contracts.experiments import Task
from ..registry.options import INITIALISATION, TEST_TIME
from ..registry.overlay import Table, as_label, merged
from ..registry.registry import Registry
from ..registry.spec import Spec
from ..store.hashing import canonical_json
from .suite import Coordinate, DataChoice, ModelChoice, Recipe, Setting
from .tables import Data, Limit, Split, Term, Train, read_table, where_it_belongs

ROLES = ("train", "val", "test")
_STAND_IN_RECIPE = {"steps": 1, "batch": 1, "lr": 1.0, "loss": None}


class SettingReader:
    """Collects its findings in `problems`, and goes on wherever it can."""

    def __init__(self, registry: Registry, base: Path, problems: Problems) -> None:
        self.registry, self.base, self.problems = registry, base, problems
        self.task_options = [option for task in registry.plugins("task") for option in task.options]

    def hint(self, key: str) -> str:
        return where_it_belongs(key, self.task_options)

    def read(self, point: Mapping[str, Coordinate], table: Table, labels: Sequence[str]) -> Setting | None:
        task = task_spec = data = None
        with self.problems.gathering():
            task_spec = self.registry.resolve("task", table.get("task", {}), "task", self.base, hint=self.hint)
            task = task_spec.trial("task", cache=Path())
            self.registry = self.registry.for_task(task.model_arguments)
        with self.problems.gathering():
            data = self._data(table.get("data", {}))
        defaults = dict(task.recipe) if task else _STAND_IN_RECIPE
        shared = merged(defaults, table.get("train") or {})
        recipe = self._recipe(shared, "train")
        models = {}
        for label in labels:
            with self.problems.gathering():
                if choice := self._model(label, table["models"][label], shared, recipe, task):
                    models[label] = choice
        metrics = self._metrics(table.get("metrics") or (task.metrics if task else ()))
        return Setting(point, task_spec, data, models, metrics) if task_spec and data else None

    def _metrics(self, choices: Sequence[Any]) -> dict[str, Spec]:
        specs = self.labelled("metric", choices, "metrics")
        uses = Counter(spec.name for spec in specs.values())
        return {spec.name if uses[spec.name] == 1 else label.replace("/", "|"): spec for label, spec in specs.items()}

    def labelled(self, kind: str, choices: Sequence[Any], where: str) -> dict[str, Spec]:
        specs: dict[str, Spec] = {}
        for index, choice in enumerate(choices):
            with self.problems.gathering():
                spec = self.registry.resolve(kind, choice, f"{where}[{index}]", self.base)
                if any(spec.table == earlier.table for earlier in specs.values()):
                    raise InputError(f"{where}: {as_label(choice)} is listed twice.")
                specs[as_label(choice)] = spec
        return specs

    def _data(self, written: Any) -> DataChoice:
        data = read_table(Data, written, "data", self.hint)
        sets = {}
        for role in ROLES:
            choice = getattr(data, role)
            choices = [] if choice is None else choice if isinstance(choice, list) else [choice]
            sets[role] = list(self.labelled("dataset", choices, f"data.{role}").values())
        split = read_table(Split, data.split or {}, "data.split")
        if not (data.test or split.test or data.folds):
            raise InputError("data.test is required, unless data.split or data.folds takes test images from train.")
        if (split.val or split.test or data.folds) and not data.train:
            raise InputError("data.split and data.folds divide data.train, which is missing.")
        for role in ("val", "test"):
            if getattr(split, role) and getattr(data, role):
                raise InputError(f"data.{role} and data.split.{role} both name the {role} images. Keep one.")
        return DataChoice(sets, data.folds, split, read_table(Limit, data.limit or {}, "data.limit"))

    def _recipe(self, written: Any, where: str) -> Recipe | None:
        with self.problems.gathering():
            train = read_table(Train, written, where, self.hint)
            if (train.steps is None) == (train.epochs is None):
                raise InputError(f"{where}: give either steps or epochs.")
            if train.loss is None:
                return None
            losses = read_losses(train.loss, f"{where}.loss", self.registry, self.base)
            return Recipe(replace(train, loss={spec.name: weight for weight, spec in losses}), losses)
        return None

    def _model(self, label: str, written: Any, shared: Table, recipe: Recipe | None, task: Task | None) -> Any:
        where = f"models.{label}"
        options = {"name": written} if isinstance(written, str) else written
        if not isinstance(options, dict):
            raise InputError(f"{where} = {written!r}: should be a table, such as [models.{label}].")
        own_train, named_weights = options.get("train"), options.get("weights")
        options = {key: value for key, value in options.items() if key not in ("train", "weights")}
        if own_train is not None and recipe:
            recipe = self._recipe(merged(shared, own_train), f"{where}.train")
        weights = None
        if named_weights is not None:
            if own_train is not None:
                raise InputError(f"{where}.train: a model with weights is not trained. Remove one of the two.")
            weights = find_weights(named_weights, f"{where}.weights", self.registry, self.base)
            options = merged(weights.model or {}, options)
        spec = self.registry.resolve("model", options, where, self.base, label, self.hint)
        if weights and weights.model:
            self._require_same_network(spec, weights, where)
        return ModelChoice(spec, recipe, weights) if recipe and task else None

    def _require_same_network(self, spec: Spec, weights: StoredWeights, where: str) -> None:
        recorded = self.registry.resolve("model", weights.model, f"{where}.weights")
        ours, theirs = (each.without(TEST_TIME).without(INITIALISATION).table for each in (spec, recorded))
        for key, value in theirs.items():
            if canonical_json(ours.get(key)) != canonical_json(value):
                raise InputError(f"{where}.{key}: the weights {weights.name} are for {key} = {as_label(value)}.")


def read_losses(written: Any, where: str, registry: Registry, base: Path) -> list[tuple[float, Spec]]:
    """`"l1"`, `{ l1 = 1.0 }` or `{ l1 = { weight = 1.0, OPTION = … } }`, in the order of their names."""
    terms = {written: 1.0} if isinstance(written, str) else written
    if not isinstance(terms, Mapping):
        raise InputError(f"{where} = {written!r}: should be a table of weights, such as {{ l1 = 1.0 }}.")
    problems, losses = Problems(), []
    for name, term in sorted(terms.items()):
        options = dict(term) if isinstance(term, Mapping) else {"weight": term}
        with problems.gathering():
            weight = read_table(Term, {"weight": options.pop("weight", 1.0)}, f"{where}.{name}").weight
            losses.append((weight, registry.resolve("loss", options | {"name": name}, f"{where}.{name}", base)))
    problems.raise_if_any()
    if not any(weight for weight, _ in losses):
        raise InputError(f"{where}: at least one loss needs a weight above 0.")
    return [(weight, spec) for weight, spec in losses if weight]
