"""The units of work, and the keys under which the store keeps them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from torch import nn

from ..contracts.experiments import Task
from ..data.files import DataFiles
from ..data.splits import Division
from ..data.survey import ImageSet
from ..hashing import digest
from ..models.weights import StoredWeights
from ..registry.options import INITIALISATION, TEST_TIME
from ..registry.registry import Registry
from ..registry.spec import Spec
from ..store.store import Store
from ..suite.suite import Coordinate, Suite, describe_point
from ..suite.tables import Precision, Train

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

    @property
    def steps(self) -> int:
        return self.train.steps or math.ceil((self.train.epochs or 0) * len(self.images.images) / self.train.batch)

    @cached_property
    def description(self) -> dict[str, Any]:
        recipe = asdict(self.train) | {"steps": self.steps}
        unused = ("epochs", "fraction", "loss", *(() if self.val else ("validations", "select", "patience")))
        return {
            "(code)": TRAINING_REVISION,
            "model": self.model.fingerprint,
            "task": self.task.fingerprint,
            "train": {key: value for key, value in recipe.items() if key not in unused},
            "loss": {spec.name: spec.fingerprint | {"weight": weight} for weight, spec in self.losses},
            "task loss": {spec.name: spec.fingerprint for _, spec in self.task_losses},
            "training data": self.images.content_digest,
            "validation": self.val and {"data": self.val.digest, "metric": self.val_metric.fingerprint},
            "seed": self.seed,
        }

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
    on_training_data: bool = False


@dataclass(frozen=True, eq=False)
class Run:
    """One model at one sweep point, seed and fold."""

    label: str
    point: Mapping[str, Coordinate]
    seed: int
    fold: int | None
    model: Spec
    task: Spec
    origin: str
    """`trained`, `pretrained` or `fixed`; empty if the model cannot be built."""
    training: Training | None = None
    weights: StoredWeights | None = None
    weights_digest: str = ""
    trials: Sequence[Trial] = ()
    excuse: tuple[str, str] | None = None
    """The status and reason of a run that will not take place."""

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
        perturbation = trial.perturbation and trial.perturbation[1].fingerprint
        return digest([self.key, trial.images.digest, trial.task.fingerprint, perturbation])

    def evaluation_key(self, trial: Trial, metric: Spec) -> str:
        return digest([self.trial_key(trial), metric.fingerprint])

    def preview_key(self, trial: Trial) -> str | None:
        return None if trial.perturbation or trial.on_training_data else self.trial_key(trial)


def as_trained(spec: Spec) -> Spec:
    return spec.without(TEST_TIME)


@dataclass(frozen=True)
class Plan:
    suite: Suite
    runs: Sequence[Run]
    divisions: Sequence[Division]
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
        spec = run.model if run.origin == "fixed" else run.model.without(INITIALISATION)
        model: nn.Module = spec.build(**self.task_of(run).model_arguments)
        return model

    @cached_property
    def jobs(self) -> dict[str, list[Run]]:
        jobs: dict[str, list[Run]] = {}
        for run in self.runs:
            if not run.excuse:
                jobs.setdefault(run.job_key, []).append(run)
        return jobs

    @cached_property
    def seen(self) -> dict[str, str]:
        """Where any model met an image before the test, by the digest of its pixels."""
        trained_on = {it.pixels: it.label for division in self.divisions for it in division.images("train")}
        return self.seen_outside_folds | trained_on

    @cached_property
    def seen_outside_folds(self) -> dict[str, str]:
        weights = {run.weights.name: run.weights for run in self.runs if run.weights}
        seen = {pixels: f"a training image of {name}" for name, each in weights.items() for pixels in each.seen}
        return seen | {it.pixels: it.label for each in self.divisions if each.val for it in each.val.images}
