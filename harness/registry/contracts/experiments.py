"""The parts of an experiment. Tensors here are single images (C, H, W) on the CPU, unless said otherwise."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import torch
from torch import Tensor


@dataclass(frozen=True)
class Sample:
    """One image of a dataset, as files."""

    name: str
    """Its path within the dataset, with forward slashes."""
    image: Path
    mask: Path | None = None
    noisy: Path | None = None
    """A real noisy shot of `image`, used in place of synthetic noise."""
    group: str | None = None
    """Samples of one group, such as a patient, never lie on both sides of a split."""


class Dataset(Protocol):
    """Built with `files`, a `DataFiles`. Building does no work. See `DatasetOffers` too."""

    def samples(self) -> Sequence[Sample]: ...


@dataclass(frozen=True)
class Case:
    """What a model is given for one sample, and what it is scored against."""

    input: Tensor
    target: Tensor
    """A float image, or class indices (1, H, W) of type int64. Its size may differ from the input's."""
    valid: Tensor | None = None
    """Booleans (H, W) over the target: the pixels that count. None means all."""
    levels: int | None = None
    """The largest stored value of the source file (255, 65535), or None for float data."""


@dataclass(frozen=True)
class Batch:
    """What one training step sees. It unpacks as `input, target`, and such a pair serves as a batch too."""

    input: Tensor
    target: Tensor
    context: Mapping[str, Tensor] = field(default_factory=dict)
    """One value (N,) per image, such as its `noise_level`, for the models whose `forward` has that keyword."""

    def __iter__(self) -> Iterator[Tensor]:
        return iter((self.input, self.target))

    def __getitem__(self, index: int) -> Tensor:
        return (self.input, self.target)[index]


class Batches(Protocol):
    """The batch, on the training device, for the samples at these positions.

    All chance comes from `generator`, which lives on the CPU.
    """

    def __call__(self, positions: Sequence[int], generator: torch.Generator, /) -> Batch | tuple[Tensor, Tensor]: ...


@dataclass(frozen=True)
class Truth:
    """What a task notes of a sample's truth when it checks it."""

    empty: bool = False
    """There is nothing to find, as in a mask without an object. Such an image never picks a checkpoint."""
    shares: Sequence[float] = ()
    """The share of the pixels that each class has, if there are classes."""


class Task(Protocol):
    """Built with `cache`, a folder in the store for derived files. Building does no work. See `TaskOffers` too."""

    @property
    def model_arguments(self) -> Mapping[str, Any]:
        """What models, losses and metrics are built with: `in_channels`, `out_channels`, and any other names.

        A constructor's argument of such a name is no option, unless the suite writes it.
        """

    @property
    def conditions(self) -> Mapping[str, str | float]:
        """Scores are comparable only where all of these agree. One of them is `protocol`."""

    @property
    def metrics(self) -> Sequence[str]:
        """The default metrics. The first one draws the validation curve and picks checkpoints."""

    @property
    def pooled_metrics(self) -> Collection[str]:
        """Metrics in decibels that tables take from the error pooled over images, not as a mean."""

    @property
    def recipe(self) -> Mapping[str, Any]:
        """Defaults for a suite's `[train]`: at least `steps` or `epochs`, `batch`, `lr` and `loss`."""

    @property
    def training_images_scored(self) -> int:
        """On how many training images the first metric is also given, as `train_METRIC`."""

    def check(self, sample: Sample) -> Truth | None:
        """Raises `InputError` if the sample does not suit the task. Called before any work."""

    def batches(self, samples: Sequence[Sample], crop: int | None, device: torch.device) -> Batches: ...

    def case(self, sample: Sample, generator: torch.Generator) -> Case: ...

    def finish(self, output: Tensor, case: Case) -> Tensor:
        """Turns a model's raw output into what is scored, with the target's shape and type."""

    def predict(self, model: Callable[[Tensor], Tensor], image: Tensor) -> Tensor:
        """Applies a model, from (C, H, W) to (C', H, W), to a user's grey or RGB image.

        Returns a float image of the same shape, or class indices (1, H, W).
        """


class Metric(Protocol):
    """A finite score for one image. Built with `out_channels`. See `MetricOffers` too."""

    @property
    def higher_is_better(self) -> bool: ...

    def __call__(self, output: Tensor, target: Tensor, valid: Tensor | None, /) -> float: ...


@runtime_checkable
class Measurement(Protocol):
    """A plugin of kind `metric` that describes a whole trained model, not one image."""

    def measure(self, model: torch.nn.Module, inputs: Sequence[Tensor]) -> Mapping[str, float]:
        """`inputs` are the test inputs as (1, C, H, W) on the model's device, each made when it is asked for.

        Each key becomes a variable of the cube. Leave out what does not apply to this model.
        """


@dataclass(frozen=True)
class Perturbed:
    """A changed input, and for each of the perturbation's `targets` the truth with its valid pixels."""

    input: Tensor
    targets: Mapping[str, tuple[Tensor, Tensor | None]]


class Perturbation(Protocol):
    """A change at test time. See `PerturbationOffers` too."""

    @property
    def strength(self) -> float: ...

    @property
    def targets(self) -> Sequence[str]:
        """("unmoved",), or ("unmoved", "moved") where the image moves."""

    def __call__(self, case: Case, generator: torch.Generator, /) -> Perturbed: ...
