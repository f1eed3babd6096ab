"""Fits any image to a network: its size, its channels and its range."""

from collections.abc import Sequence
from statistics import fmean

import torch
from torch import Tensor, nn

from ..padding import padded


def fitted(x: Tensor, multiple: int, smallest: int = 1) -> Tensor:
    """Padded, and channels-last: convolutions keep that layout, and are faster in it."""
    return padded(x, multiple, smallest).contiguous(memory_format=torch.channels_last)


class Standardise(nn.Module):
    """The input that RGB weights expect. Grey becomes RGB; any other channel count takes the average statistics."""

    mean: Tensor
    std: Tensor

    def __init__(self, in_channels: int, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.out_channels = len(mean) if in_channels == 1 else in_channels
        for name, values in (("mean", mean), ("std", std)):
            per_channel = values if len(values) == self.out_channels else [fmean(values)] * self.out_channels
            self.register_buffer(name, torch.tensor(per_channel, dtype=torch.float32)[:, None, None])

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.std
