"""Morlet wavelets and Gaussians, as small centred kernels."""

import math

import numpy as np
import torch
from torch import Tensor

from .constants import constant

USUAL_SLANT = 0.5
WAVELET_SPAN = 5.0
"""Standard deviations on each side. What lies beyond is under float32's rounding, which the phase needs."""
GAUSSIAN_SPAN = 3.75


def width(j: int) -> float:
    return 0.8 * 2.0**j


def frequency(j: int) -> float:
    return 0.75 * math.pi / 2.0**j


def angles(count: int) -> list[float]:
    """kymatio's angles, measured from the row axis."""
    return [(int(count / 2 - 1) - index) * math.pi / count for index in range(count)]


def wavelet_radius(j: int, slant: float) -> int:
    return math.ceil(WAVELET_SPAN * width(j) / min(slant or USUAL_SLANT, 1))


def gaussian_radius(j: int) -> int:
    return round(GAUSSIAN_SPAN * width(j))


@constant
def gaussian(j: int, device: torch.device) -> Tensor:
    """One factor of the separable low-pass φ_j, with unit sum."""
    taps = torch.exp(-0.5 * (torch.arange(-gaussian_radius(j), gaussian_radius(j) + 1) / width(j)) ** 2)
    return (taps / taps.sum()).to(device)


def morlet(radius: int, sigma: Tensor, theta: Tensor, xi: Tensor, slant: Tensor) -> Tensor:
    """kymatio's formula without its factor `slant`, differentiable. Parameters (L,) give kernels (L, size, size)."""
    sigma, theta, xi, slant = (value[:, None, None] for value in (sigma, theta, xi, slant))
    offsets = torch.arange(-radius, radius + 1, device=sigma.device)
    along = offsets[:, None] * theta.cos() + offsets * theta.sin()
    across = offsets * theta.cos() - offsets[:, None] * theta.sin()
    envelope = torch.exp(-(along**2 + (slant * across) ** 2) / (2 * sigma**2)) / (2 * 3.1415 * sigma**2)
    even, odd = envelope * (xi * along).cos(), envelope * (xi * along).sin()
    offset = even.sum((1, 2), keepdim=True) / envelope.sum((1, 2), keepdim=True)
    return torch.complex(even - offset * envelope, odd)


def wavelets(j: int, count: int, slant: float) -> np.ndarray:
    """kymatio's wavelets ψ(j, θ), complex (L, size, size). Slant 0 is their limit, with the usual peak gain."""
    radius = wavelet_radius(j, slant)
    if slant == 0:
        theta = torch.tensor(angles(count))
        one = torch.ones(count)
        ridges = morlet(radius, width(j) * one, theta, frequency(j) * one, 0 * one).numpy()
        return np.asarray(ridges * _peak_gain(wavelets(j, count, USUAL_SLANT)) / _peak_gain(ridges), np.complex64)

    from kymatio.scattering2d.filter_bank import morlet_2d

    size = 2 * radius + 1
    periodic = [morlet_2d(size, size, width(j), theta, frequency(j), slant) for theta in angles(count)]
    return np.fft.fftshift(np.stack(periodic), axes=(1, 2)).astype(np.complex64)


def _peak_gain(kernels: np.ndarray) -> np.ndarray:
    fine_grid = [8 * kernels.shape[-1]] * 2
    return np.array([np.abs(np.fft.fft2(kernel, fine_grid)).max() for kernel in kernels])[:, None, None]
