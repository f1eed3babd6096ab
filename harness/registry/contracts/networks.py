"""The parts of a network. Each is a `torch.nn.Module`; images are float tensors (N, C, H, W) in [0, 1]."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from torch import Tensor

from ...errors import InputError
from .files import RemoteFile


class Encoding(NamedTuple):
    """`features` feeds the bottleneck. `bands` runs from fine to coarse: real or complex, at any stride."""

    features: Tensor
    bands: Sequence[Tensor]


class Prediction(NamedTuple):
    """A model's output, with the inner maps that some losses and measurements need, each from fine to coarse."""

    output: Tensor
    bands: Sequence[Tensor] = ()
    skips: Sequence[Tensor] = ()
    gates: Sequence[Tensor] = ()
    levels: Sequence[Tensor] = ()


class Encoder(Protocol):
    """Built with `in_channels`. It may offer `halo`, `stride` and `statistics`, as `NetworkOffers` describes."""

    def __call__(self, x: Tensor, /) -> Encoding: ...


class Skip(Protocol):
    """Turns one band, real or complex, into real channels of the same height and width."""

    def __call__(self, band: Tensor, /) -> Tensor: ...


class Gate(Protocol):
    """Built with `in_channels` (the skip's) and `out_channels`. Its gains broadcast to (N, out_channels, H, W)."""

    def __call__(self, skip: Tensor, /) -> Tensor: ...


class Model(Protocol):
    """Built with `in_channels`, `out_channels` and, in denoising, `noise_level`. Keeps any height and width.

    A `forward` with the keyword `noise_level` gets a tensor (N,) on the 0–255 scale: each crop's own level in training,
    and the task's in test. So do `detailed`, `statistics` and `gain_maps`, if they have it.

    `NetworkOffers` lists what it may offer. Measurements that look inside take its `encoder`, if it has one.
    """

    def __call__(self, x: Tensor, /) -> Tensor | Prediction: ...


class Loss(Protocol):
    """A scalar to minimise. It may own parameters, which are trained with the model's.

    Built with `out_channels`, `example` (a prediction of the model, for its shapes) and `task_loss` (the task's own).
    """

    def __call__(self, prediction: Prediction, target: Tensor, /) -> Tensor: ...


@dataclass(frozen=True)
class Weights:
    """A named checkpoint: the model and options it fits, and the task it was trained for."""

    model: str
    file: RemoteFile
    task: Mapping[str, Any]
    """As a suite writes it, such as `{"name": "denoising", "sigma": 25}`."""
    trained_on: str
    """Free text. The images of each dataset that it names, such as `bsd400`, are left out of the model's test."""
    options: Mapping[str, Any] = field(default_factory=dict)
    convert: Callable[[dict[str, Any]], dict[str, Tensor]] | None = None
    """From the file's content to the model's state dict, where they differ."""


def output_of(result: Tensor | Prediction) -> Tensor:
    return result.output if isinstance(result, Prediction) else result


def require_image_to_image(model: str, in_channels: int, out_channels: int) -> None:
    """Raises `InputError` for a task that a residual denoiser cannot serve.

    Args:
        model: Its name, for the message.
        in_channels: As the constructor got it.
        out_channels: Likewise.
    """
    if in_channels != out_channels:
        raise InputError(
            f"{model} returns as many channels as it takes, but the task has {in_channels} in and {out_channels} out. "
            "Use it in a denoising suite."
        )
