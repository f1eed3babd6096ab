"""What several denoisers need."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn
from torch.nn import functional

import harness


@contextmanager
def needing_extra(model: str, extra: str) -> Iterator[None]:
    """Turns a failed import into a "not run" row with its remedy."""
    try:
        yield
    except ImportError as error:
        raise harness.Unavailable(
            f'{model} needs the {extra} extra ({str(error).rstrip(".")}). Run pip install ".[{extra}]" in the checkout.'
        ) from error


def require_image_to_image(model: str, in_channels: int, out_channels: int) -> None:
    if in_channels != out_channels:
        raise harness.InputError(
            f"{model} returns as many channels as it takes, but the task has {in_channels} in and {out_channels} out. "
            "Use it in a denoising suite."
        )


def adopt_published(
    model: nn.Module, state: dict[str, Any], prefix: str, *_: Any, ignored: tuple[str, ...] = ()
) -> None:
    """A hook before loading, so that a checkpoint of the bare `model.network` fits too, by its name or by its path."""
    if not any(key.startswith(f"{prefix}network.") for key in state):
        published = dict(state.get("params", state))
        state.clear()
        state.update({f"{prefix}network.{key}": value for key, value in published.items() if not key.endswith(ignored)})


def padded_to_multiple(x: Tensor, multiple: int) -> Tensor:
    """Repeats the last row and column, which works from 1×1 up."""
    height, width = x.shape[-2:]
    return functional.pad(x, (0, -width % multiple, 0, -height % multiple), mode="replicate")


def padded_to_size(x: Tensor, least: int) -> Tensor:
    height, width = x.shape[-2:]
    return functional.pad(x, (0, max(least - width, 0), 0, max(least - height, 0)), mode="replicate")
