"""The units of work, and the keys under which the store keeps them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from torch import nn

from ..data.files import DataFiles
from ..data.survey import ImageSet
from ..models.devices import Precision
from ..models.weights import StoredWeights
from ..registry.contracts.calling import is_built_for_one_level
from ..registry.contracts.experiments import Task
from ..registry.options import INITIALISATION, TEST_TIME, keyed
from ..registry.registry import Registry
from ..registry.spec import Spec
from ..store.hashing import digest
from ..store.records import Origin, Outcome
from ..store.store import Store
from ..suite.suite import Coordinate, Suite, describe_point
from ..suite.tables import Train
from .splits import Division

# Raise one when the core's own code changes what it computes. Tests of known values guard both.
TRAINING_REVISION = 1
EVALUATION_REVISION = 1


@dataclass(frozen=True, eq=False)
class Training:
    model: Spec
    task: Spec
    train: Train
    """With `precision` resolved."""
    losses: Sequence[tuple[float, Spec]]
    task_losses: Sequence[tuple[float, Spec]]
    source: ImageSet
    images: ImageSet
    """What the fold and the fraction leave of `source`."""
    val: ImageSet | None
    val_metric: Spec
    seed: int
    context: Sequence[str] = ()
    """What the model is told that varies from image to image."""

    @cached_property
    def specs(self) -> list[Spec]:
        losses = [spec for _, spec in (*self.losses, *self.task_losses)]
        return [self.model, self.task, *losses, *([self.val_metric] if self.val else [])]

    @property
    def steps(self) -> int:
        return self.train.steps or math.ceil((self.train.epochs or 0) * len(self.images.images) / self.train.batch)

    @cached_property
    def description(self) -> dict[str, Any]:
        recipe = keyed(self.train) | {"steps": self.steps}
        unused = ("epochs", "fraction", "loss", *(() if self.val else ("validations", "select", "patience")))
        return {
            "(code)": TRAINING_REVISION,
            "model": self.model.fingerprint,
            "task": self.task.fingerprint,
            "train": {key: value for key, value in recipe.items() if key not in unused},
            "loss": {spec.name: spec.fingerprint | {"weight": weight} for weight, spec in self.losses},
            "task loss": {spec.name: spec.fingerprint for _, spec in self.task_losses},
            "training data": self.images.content_digest,
            "validation": self.val and {"data": self.val.unordered_digest, "metric": self.val_metric.fingerprint},
            "seed": self.seed,
        } | ({"context": list(self.context)} if self.context else {})

    @cached_property
    def key(self) -> str:
        return digest(self.description)


@dataclass(frozen=True, eq=False)
class Trial:
    """One pass of a model over a set of images, and the metrics to take from it."""

    images: ImageSet
    task: Spec
    perturbation: tuple[str, Spec] | None
    metrics: Mapping[str, Spec]
    role: Literal["test", "train", "val"] = "test"

    def key_for(self, run_key: str) -> str:
        perturbation = self.perturbation and self.perturbation[1].fingerprint
        images = self.images.unordered_digest if self.role == "val" else self.images.digest
        return digest([run_key, images, self.task.fingerprint, perturbation])


@dataclass(frozen=True, eq=False)
class Run:
    """One model at one sweep point, seed and fold."""

    label: str
    point: Mapping[str, Coordinate]
    seed: int
    fold: int | None
    model: Spec
    task: Spec
    origin: Origin
    training: Training | None = None
    weights: StoredWeights | None = None
    weights_digest: str = ""
    trials: Sequence[Trial] = ()
    excuse: Outcome | None = None
    """Of a run that will not take place."""
    division: Division | None = None
    told: Sequence[str] = ()
    """The context that the model's `forward` takes."""
    parameters: int = 0
    fixed_encoders: Sequence[str] = ()
    """Equal for models that can share their encoder's passes."""

    @property
    def is_told(self) -> bool:
        return bool(self.told) or is_built_for_one_level(self.model.plugin.target)

    @cached_property
    def task_as_trained(self) -> Spec:
        return as_trained(self.task)

    def specs(self, trial: Trial, metrics: Iterable[Spec]) -> list[Spec]:
        """The plugins that take part in a trial."""
        return [self.model, trial.task, *metrics, *([trial.perturbation[1]] if trial.perturbation else [])]

    @property
    def title(self) -> str:
        fold = f"fold {self.fold}" if self.fold is not None else ""
        return ", ".join(filter(None, [self.label, describe_point(self.point), f"seed {self.seed}", fold]))

    @cached_property
    def key(self) -> str:
        """Names the model as it is tested. Its evaluations' keys build on it."""
        source = self.training.key if self.training else self.weights_digest
        return digest([EVALUATION_REVISION, source, self.model.fingerprint, self.task.fingerprint, self.seed])

    @property
    def job_key(self) -> str:
        """Runs that share a training are one job, under one lock."""
        return self.training.key if self.training else self.key

    def trial_key(self, trial: Trial) -> str:
        return trial.key_for(self.key)

    def evaluation_key(self, trial: Trial, metric: Spec) -> str:
        return digest([self.trial_key(trial), metric.fingerprint])

    def preview_key(self, trial: Trial) -> str | None:
        return None if trial.perturbation or trial.role != "test" else self.trial_key(trial)


def as_trained(spec: Spec) -> Spec:
    return spec.without(TEST_TIME)


@dataclass(frozen=True)
class Plan:
    suite: Suite
    runs: Sequence[Run]
    divisions: Sequence[Division]
    repeats: Mapping[str, str]
    """What each test image repeats that no score may count, by its label."""
    precision: Precision
    """What `precision = "auto"` stands for."""
    registry: Registry = field(repr=False)
    files: DataFiles = field(repr=False)
    store: Store = field(repr=False)

    def task_of(self, run: Run) -> Task:
        task: Task = run.task.build(cache=self.store.cache)
        return task

    def blank_model(self, run: Run) -> nn.Module:
        """Without pretrained parts, for weights that are loaded afterwards or do not matter."""
        spec = run.model if run.origin is Origin.FIXED else run.model.without(INITIALISATION)
        model: nn.Module = spec.build(**self.task_of(run).model_arguments)
        return model

    @cached_property
    def jobs(self) -> dict[str, list[Run]]:
        jobs: dict[str, list[Run]] = {}
        for run in self.runs:
            if not run.excuse:
                jobs.setdefault(run.job_key, []).append(run)
        return jobs

    def headline(self, device: object, due: int) -> str:
        return f"{self.suite.title}: budget {self.suite.budget}, on {device}, {due} of {len(self.runs)} runs to do"

    @cached_property
    def labels(self) -> list[str]:
        """The suite's, and those of the task's controls."""
        return list(dict.fromkeys(run.label for run in self.runs))
