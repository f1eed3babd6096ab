"""The small network that reads the bands."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

import harness

from .mirror import extended

Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=1024)], ...], Field(min_length=1, max_length=6)]
Blocks = Annotated[tuple[Annotated[int, Field(ge=0, le=32)], ...], Field(min_length=1, max_length=6)]
WIDTHS, BLOCKS = (32, 64, 96), (1, 2, 3)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = nn.Conv2d(width, width, 3, padding=1), nn.Conv2d(width, width, 3, padding=1)
        self.second.weight.detach().mul_(0.1)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.second(F.silu(self.first(x), inplace=not torch.is_grad_enabled()))
        return change.add_(x)


class UNet(nn.Module):
    """Keeps `widths[0]` channels. Level k has `blocks[k]` residual blocks on the way down, and again on the way up."""

    def __init__(self, widths: Sequence[int], blocks: Sequence[int]) -> None:
        super().__init__()
        if len(widths) != len(blocks):
            raise harness.InputError(f"widths = {list(widths)} and blocks = {list(blocks)} need one entry per level.")

        def levels(count: int) -> nn.ModuleList:
            return nn.ModuleList(nn.Sequential(*(Residual(widths[k]) for _ in range(blocks[k]))) for k in range(count))

        self.descent, self.ascent = levels(len(widths)), levels(len(widths) - 1)
        self.down = nn.ModuleList(nn.Conv2d(fine, coarse, 2, 2) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(nn.ConvTranspose2d(coarse, fine, 2, 2, bias=False) for fine, coarse in pairwise(widths))
        self.stride: int = 2 ** (len(widths) - 1)
        reaches = [2 * count * 2**k for k, count in enumerate(blocks)]
        self.halo: int = 2 * sum(reaches) - reaches[-1] + self.stride - 1
        self.to(memory_format=torch.channels_last)

    def fitted(self, image: Tensor) -> Tensor:
        """The image, extended to sides that the network can halve."""
        return extended(image, 0, -image.shape[2] % self.stride, 0, -image.shape[3] % self.stride)

    def forward(self, x: Tensor, level: int = 0) -> Tensor:
        maps: Tensor = self.descent[level](x)
        if level < len(self.down):
            coarse = self.forward(self.down[level](maps), level + 1)
            maps = self.ascent[level](self.up[level](coarse).add_(maps))
        return maps
