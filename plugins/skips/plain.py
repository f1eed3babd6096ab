"""The skips that take no angle."""

import torch
from torch import Tensor, nn

from .parts import amplitude, real_and_imaginary


class NoSkip(nn.Module):
    """No channels: the decoder sees only the bottleneck."""

    revision = 1

    def forward(self, band: Tensor) -> Tensor:
        return band.real[:, :0]


class Modulus(nn.Module):
    """The amplitude A = √(Re² + Im² + 1e-6), without the phase."""

    revision = 1

    def forward(self, band: Tensor) -> Tensor:
        return amplitude(*real_and_imaginary(band))


class Cartesian(nn.Module):
    """The real and imaginary parts [Re; Im]. A real band passes unchanged."""

    revision = 1

    def forward(self, band: Tensor) -> Tensor:
        return torch.cat([band.real, band.imag], 1) if band.is_complex() else band
