"""A tight frame on images of any size."""

import math
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from ...encoders.filters import angles
from .kernels import tight_kernels
from .mirror import adjoint, correlate

Scales = Annotated[int, Field(ge=1, le=3)]
Angles = Annotated[int, Field(ge=3, le=8)]
"""Two angles leave too few kernels to make tight."""


class TightFrame(nn.Module):
    """`synthesise` is the adjoint of `analyse` and undoes it, at the borders too. Bands are ordered as kernels are."""

    kernels: Tensor

    def __init__(self, J: int, L: int) -> None:
        super().__init__()
        self.register_buffer("kernels", tight_kernels(J, L).clone(), persistent=False)
        self.J, self.L, self.wavelet_count = J, L, J * L
        self.radius = self.kernels.shape[-1] // 2

    def analyse(self, x: Tensor) -> Tensor:
        """From (N, 1, H, W) to (N, bands, H, W)."""
        return correlate(x, self.kernels)

    def synthesise(self, bands: Tensor) -> Tensor:
        return adjoint(bands, self.kernels)

    def noise_levels(self) -> Tensor:
        """Each band's standard deviation for white noise of unit variance, pooled over a wavelet's two parts."""
        powers = self.kernels.square().sum((1, 2))
        pairs = powers[:-2].view(2, -1).mean(0)
        return torch.cat([pairs, pairs, powers[-2:]]).sqrt()

    def powers(self, bands: Tensor) -> Tensor:
        """The squared modulus of each wavelet's, the high-pass and the low-pass band."""
        squares = bands * bands
        powers = squares[:, self.wavelet_count :].clone()
        powers[:, : self.wavelet_count] += squares[:, : self.wavelet_count]
        return powers

    def per_band(self, values: Tensor) -> Tensor:
        """From the layout of `powers` to that of the bands: a wavelet's two parts get the same value."""
        return torch.cat([values[:, : self.wavelet_count], values], 1)

    def to_complex(self, bands: Tensor) -> Tensor:
        """From the layout of the bands to that of `powers`."""
        real, imaginary, ends = bands.split([self.wavelet_count, self.wavelet_count, 2], 1)
        return torch.cat([torch.complex(real, imaginary), ends], 1)

    def labelled(self, maps: Tensor) -> dict[str, dict[str, Tensor]]:
        """Maps (…, as `powers`, H, W) by scale, and by the direction of the wave, anticlockwise from the rows."""
        *waves, high, low = maps.unbind(-3)
        directions = [round(math.degrees(theta) - 90) % 180 for theta in angles(self.L)]
        order = sorted(range(self.L), key=directions.__getitem__)
        scales = {f"j = {j}": {f"θ = {directions[k]}°": waves[j * self.L + k] for k in order} for j in range(self.J)}
        return scales | {"the rest": {"high-pass": high, "low-pass": low}}
