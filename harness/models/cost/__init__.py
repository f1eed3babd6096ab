"""What one forward pass costs: parameters, operations, time and memory."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from ...registry.options import INITIALISATION
from ...registry.spec import Spec
from .timing import Timing, measure

with warnings.catch_warnings():
    # Importing fvcore scripts a loss that we never use, and torch warns that scripting is deprecated.
    warnings.filterwarnings("ignore", message=".*torch.jit.script.*")
    from .counting import Count, PartCount, count

__all__ = ["REVISION", "Count", "PartCount", "Timing", "count", "input_size", "measure", "specimen"]
REVISION = 2


def specimen(
    where: str, spec: Spec, arguments: Mapping[str, Any], size: Sequence[int], device: torch.device
) -> tuple[torch.nn.Module, torch.Tensor]:
    """The model and the input that its cost is taken on."""
    example = torch.rand(1, arguments["in_channels"], *size, generator=torch.Generator().manual_seed(0))
    return spec.without(INITIALISATION).trial(where, **arguments).to(device).eval(), example.to(device)


def input_size(arguments: Mapping[str, Any], size: Sequence[int]) -> str:
    return "x".join(map(str, (arguments["in_channels"], *size)))
