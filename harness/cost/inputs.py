"""The input that cost is measured on."""

from collections.abc import Sequence

import torch


def example_input(channels: int, size: Sequence[int], device: torch.device) -> torch.Tensor:
    return torch.rand(1, channels, *size, generator=torch.Generator().manual_seed(0)).to(device)


def input_size(channels: int, size: Sequence[int]) -> str:
    return "x".join(map(str, (channels, *size)))
