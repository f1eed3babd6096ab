"""Fits any image to a network: its size, its channels and its range."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..padding import padded
from ..timm_networks import per_channel


def fitted(x: Tensor, multiple: int, smallest: int = 1) -> Tensor:
    """Padded, and channels-last: convolutions keep that layout, and are faster in it."""
    return padded(x, multiple, smallest).contiguous(memory_format=torch.channels_last)


class Standardise(nn.Module):
    """The input that RGB weights expect. Grey becomes RGB; any other channel count takes the average statistics."""

    def __init__(self, in_channels: int, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.out_channels = len(mean) if in_channels == 1 else in_channels
        self.mean, self.std = (nn.Buffer(per_channel(values, self.out_channels)) for values in (mean, std))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.std
