"""M6 written the plain way, with one FFT pair per convolution: the baseline for speed and the reference for values.

It pads once, by the 15 pixels that the paper's authors use, so it is right only away from the borders.
"""

import math
from functools import cache
from itertools import product

import numpy as np
import torch
import torch.nn.functional as F
from kymatio.scattering2d.filter_bank import gabor_2d, morlet_2d
from torch import Tensor, nn

MARGIN = 15


@cache
def _kernels(J: int, L: int, slant: float) -> tuple[Tensor, Tensor]:
    """Wavelets (J, L, n, n) and Gaussians (J + 1, n, n), with the origin at [0, 0]."""
    n = 2 ** (J + 4) + 1
    thetas = [(int(L / 2 - 1) - index) * math.pi / L for index in range(L)]
    wavelets = [[morlet_2d(n, n, 0.8 * 2**j, a, 0.75 * math.pi / 2**j, slant) for a in thetas] for j in range(J)]
    gaussians = [gabor_2d(n, n, 0.8 * 2**j, 0, 0) for j in range(J + 1)]
    return torch.tensor(np.array(wavelets), dtype=torch.cfloat), torch.tensor(np.array(gaussians), dtype=torch.cfloat)


@cache
def _spectra(height: int, width: int, J: int, L: int, slant: float, device: torch.device) -> list[Tensor]:
    def fourier_matrix(size: int, taps: int) -> Tensor:
        offsets = torch.fft.fftfreq(taps, 1 / taps, dtype=torch.float64)
        return torch.exp(-2j * math.pi * torch.arange(size).double()[:, None] * offsets / size).cfloat()

    return [
        (fourier_matrix(height, k.shape[-1]) @ k @ fourier_matrix(width, k.shape[-1]).T).real.contiguous().to(device)
        for k in _kernels(J, L, slant)
    ]


def scatter(
    x: Tensor, J: int = 3, L: int = 8, slant: float = 0.5, normalize: bool = True, margin: int = MARGIN
) -> tuple[Tensor, list[Tensor]]:
    """The features and the bands of images (N, C, H, W)."""
    batch, _, height, width = x.shape
    image = torch.fft.fft2(F.pad(x, [margin] * 4, "reflect").flatten(0, 1)[:, None])
    psi, phi = _spectra(*image.shape[2:], J, L, slant, x.device)
    inside = (..., slice(margin, margin + height), slice(margin, margin + width))

    def smoothed(spectrum: Tensor, j: int) -> Tensor:
        return torch.fft.ifft2(spectrum * phi[j]).real[inside]

    waves = [torch.fft.ifft2(image * psi[j]) for j in range(J)]
    moduli = [torch.fft.fft2(wave.abs()) for wave in waves]
    orders = [smoothed(image, J), *(smoothed(first, j) for j, first in enumerate(moduli))]
    orders += [
        smoothed(torch.fft.fft2(torch.fft.ifft2(first[:, angle, None] * psi[j2]).abs()), j2)
        for first, angle, j2 in product(moduli, range(L), range(J))
    ]
    features = torch.cat(orders, 1)
    if normalize:
        energy = features.norm(dim=3).square().sum(2).view(batch, -1, features.shape[1])
        gain = (energy[..., 0].sum(1) / energy.sum((1, 2)).clamp_min(1e-24)).sqrt()
        features = features.view(batch, -1) * gain[:, None]
    return features.view(batch, -1, height, width), [w[inside].reshape(batch, -1, height, width) for w in waves]


def _conv(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)


def _stage(inputs: int, outputs: int) -> list[nn.Module]:
    return [_conv(inputs, outputs), nn.BatchNorm2d(outputs), nn.ReLU()]


class PlainM6(nn.Module):
    """Its state dict lists the same tensors in the same order as that of the model `m6`."""

    def __init__(self, channels: int = 1, J: int = 3, L: int = 8, margin: int = MARGIN) -> None:
        super().__init__()
        self.J, self.L, self.margin = J, L, margin
        skip = 2 * channels * L
        self.bottleneck = _conv(channels * (1 + J * L + (J * L) ** 2), 32)
        self.gates = nn.ModuleList(nn.Sequential(*_stage(skip, 16), _conv(16, 32), nn.Sigmoid()) for _ in range(J))
        self.fusions = nn.ModuleList(nn.Sequential(*_stage(32 + skip, 32), *_stage(32, 32)) for _ in range(J))
        self.head = nn.Conv2d(32, channels, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        features, bands = scatter(x, self.J, self.L, margin=self.margin)
        u = self.bottleneck(features)
        for j in reversed(range(self.J)):
            parts = torch.view_as_real(bands[j])
            clean = parts.masked_fill(parts.abs() < 1e-5, 0)
            amplitude = (bands[j].real.square() + bands[j].imag.square() + 1e-6).sqrt()
            skip = torch.cat([amplitude, clean[..., 1].atan2(clean[..., 0])], 1)
            u = self.fusions[j](torch.cat([u * self.gates[j](skip), skip], 1))
        return self.head(u)
