"""The hooks by which a module offers plugins. Each returns a dict by name, and takes no arguments."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import pluggy

from .contracts.experiments import Dataset, Measurement, Metric, Perturbation, Task
from .contracts.networks import Encoder, Gate, Loss, Model, Skip, Weights

hookimpl = pluggy.HookimplMarker("harness")
"""Marks a function as a hook: `@harness.hookimpl` above `def harness_encoders(): return {"blur": Blur}`."""
_specification = pluggy.HookspecMarker("harness")


class Specifications(Protocol):
    @_specification
    def harness_encoders(self) -> Mapping[str, type[Encoder]]:
        """Modules that turn images into the features and bands of an encoder-decoder, chosen as a model's `encoder`."""

    @_specification
    def harness_skips(self) -> Mapping[str, type[Skip]]:
        """Modules that turn one band into the real channels that a decoder level gets, chosen as a model's `skip`."""

    @_specification
    def harness_gates(self) -> Mapping[str, type[Gate]]:
        """Modules that weigh a decoder level's maps by its skip, chosen as a model's `gate`."""

    @_specification
    def harness_models(self) -> Mapping[str, type[Model]]:
        """Whole networks or fixed methods, chosen under `[models]`. One with parameters is trained."""

    @_specification
    def harness_weights(self) -> Mapping[str, Weights | Path]:
        """Published checkpoints, or the folders of trained models within a package, chosen as a model's `weights`."""

    @_specification
    def harness_losses(self) -> Mapping[str, type[Loss]]:
        """The terms of `train.loss`."""

    @_specification
    def harness_metrics(self) -> Mapping[str, type[Metric | Measurement]]:
        """Scores of one image, or measurements of a whole model, chosen under `metrics`."""

    @_specification
    def harness_perturbations(self) -> Mapping[str, type[Perturbation]]:
        """Changes to the test cases, chosen under `perturbations`."""

    @_specification
    def harness_datasets(self) -> Mapping[str, type[Dataset]]:
        """Lists of image files, chosen under `[data]`."""

    @_specification
    def harness_tasks(self) -> Mapping[str, type[Task]]:
        """What turns a dataset's files into training batches and test cases, chosen as `task`."""


SUPPLIED: Mapping[str, tuple[str, ...]] = {
    "encoder": ("in_channels",),
    "skip": (),
    "gate": ("in_channels", "out_channels"),
    "loss": ("out_channels", "example", "task_loss"),
    "dataset": ("files",),
    "perturbation": (),
    "model": ("in_channels", "out_channels", "noise_level"),
    "metric": ("out_channels",),
    "task": ("cache",),
}
"""For each kind, the constructor arguments that are never options, since the core passes them."""
SUPPLIED_BY_TASK = ("model", "loss", "metric")
"""These kinds get all of a task's `model_arguments` too."""

KINDS = tuple(SUPPLIED)
PLURALS = {kind: f"{kind}s" for kind in KINDS} | {"loss": "losses", "weights": "weights"}


def hook_name(kind: str) -> str:
    return f"harness_{PLURALS[kind]}"
