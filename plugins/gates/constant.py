"""The gates that do not look at the skip."""

import torch
from torch import Tensor, nn


class NoGate(nn.Module):
    """A gain of one."""

    revision = 1
    halo = 0

    def forward(self, skip: Tensor) -> Tensor:
        return skip.new_ones(1, 1, 1, 1)


class PerScaleGate(nn.Module):
    """One learned gain in (0, 1) for the whole level."""

    revision = 1
    halo = 0

    def __init__(self) -> None:
        super().__init__()
        self.logit = nn.Parameter(torch.zeros(1))

    def forward(self, skip: Tensor) -> Tensor:
        return self.logit.sigmoid().view(1, 1, 1, 1)
