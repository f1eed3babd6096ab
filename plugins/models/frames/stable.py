"""A denoiser that cannot move two inputs further apart, whatever its weights."""

import math
from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

import harness

from .frame import Angles, Scales, TightFrame
from .mirror import adjoint, correlate

MIXING_SIZE = 5
SYMMETRIES = 8
FIRST_THRESHOLD = 0.0025
THRESHOLD_PACE = 3
"""Thresholds have further to go than the other weights, at the same learning rate."""
FREQUENCIES = 512
LEAST_GAIN = 1e-12


class Stage(nn.Module):
    """x − 2·Aᵀclip(A·x): a gradient step on a convex penalty, as long as it can be without expanding.

    A takes the frame's bands, mixes them with learned filters, each in all its flips and turns, and has norm ≤ 1.
    """

    def __init__(self, bands: int, filters: int) -> None:
        super().__init__()
        self.mixing = nn.Parameter(0.1 * torch.randn(filters, bands, MIXING_SIZE, MIXING_SIZE))
        self.levels = nn.Parameter(torch.zeros(filters))

    def kernels(self, bands: Tensor) -> Tensor:
        """The kernels of A, given those of the bands. One pass with them replaces the frame's and the mixing's."""
        mixed = F.conv2d(bands[None], self.mixing, padding=MIXING_SIZE - 1)[0]
        bank = torch.cat([mixed, mixed.flip(1), mixed.flip(2), mixed.flip(1, 2)])
        bank = torch.cat([bank, bank.mT])
        return bank / peak_gain(bank)

    def forward(self, x: Tensor, bands: Tensor) -> Tensor:
        kernels = self.kernels(bands)
        thresholds = FIRST_THRESHOLD * (THRESHOLD_PACE * self.levels).exp().repeat(SYMMETRIES).view(-1, 1, 1)
        # The thresholds go into the kernels, which are far smaller than the maps.
        return x - adjoint(F.hardtanh(correlate(x, kernels / thresholds)), 2 * thresholds * kernels)


class StableFrame(nn.Module):
    """Non-expansive by construction: `stages` gradient steps on learned convex penalties of a tight frame's bands.

    The low-pass band goes unpenalised, so brightness is kept. Colour channels are treated one by one.
    """

    revision = 1

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        J: Scales = 2,
        L: Angles = 4,
        stages: Annotated[int, Field(ge=1, le=64)] = 12,
        filters: Annotated[int, Field(ge=1, le=256)] = 4,
    ) -> None:
        super().__init__()
        harness.require_image_to_image("stable_frame", in_channels, out_channels)
        self.frame = TightFrame(J, L)
        self.stages = nn.ModuleList(Stage(len(self.frame.kernels) - 1, filters) for _ in range(stages))
        self.halo = 2 * stages * (self.frame.radius + MIXING_SIZE // 2)

    def forward(self, x: Tensor) -> Tensor:
        # bfloat16's rounding is as large as the thresholds.
        with torch.autocast(x.device.type, enabled=False):
            image = x.flatten(0, 1)[:, None]
            for stage in self.stages:
                image = stage(image, self.frame.kernels[:-1])
        return image.reshape(x.shape)


def peak_gain(bank: Tensor) -> Tensor:
    """An upper bound on the gain, at any frequency, of a bank (K, size, size) that is its own mirror image."""
    size = bank.shape[-1]
    period = (2 * size - 1, 2 * size - 1)
    spectra = torch.view_as_real(torch.fft.rfft2(bank, period))
    autocorrelation = torch.fft.fftshift(torch.fft.irfft2(spectra.square().sum((0, 3)), period))
    frequencies = torch.linspace(0, math.pi, FREQUENCIES // 2 + 1, device=bank.device).to(bank.dtype)
    waves = frequencies.outer(torch.arange(1 - size, size, device=bank.device, dtype=bank.dtype)).cos()
    on_grid: Tensor = (waves @ autocorrelation @ waves.T).max().clamp(min=LEAST_GAIN).sqrt()
    # Within δ of its peak, a trigonometric polynomial of degree n falls by no more than cos(n·δ), along each axis.
    return on_grid / math.cos(size // 2 * math.pi / FREQUENCIES) ** 2
