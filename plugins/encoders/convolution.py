"""Convolutions of (N, C, H, W) maps that keep only the pixels with full context, and the borders that give it."""

import itertools

import torch
import torch.nn.functional as F
from torch import Tensor

NEGLIGIBLE_POWER = 1e-24


def reflect(maps: Tensor, margin: int, mirror: Tensor | None = None) -> Tensor:
    """Extends maps of any size as if the image behind them were reflected without end.

    A reflection turns the angle θ into −θ: `mirror` gives, for each channel, the one that continues it.
    """
    for dim in (2, 3):
        size = maps.shape[dim]
        if size == 1:
            maps = maps.repeat_interleave(2 * margin + 1, dim)
            continue
        for done in range(0, margin, size - 1):
            step = min(size - 1, margin - done)
            edges = [maps.narrow(dim, start, step).flip(dim) for start in (1, maps.shape[dim] - 1 - step)]
            before, after = edges if mirror is None else (edge[:, mirror] for edge in edges)
            maps = torch.cat([before, maps, after], dim)
    return maps


def fast_length(least: int) -> int:
    """The next length at which FFTs are quick: a multiple of 8 with no prime factor above 5."""
    return next(n for n in itertools.count(-(-least // 8) * 8, 8) if 30**20 % n == 0)


def convolve(maps: Tensor, kernels: Tensor) -> Tensor:
    """Each real map with each complex kernel (L, size, size), by FFT: (N, C·L, H − size + 1, W − size + 1)."""
    height, width = (int(side) for side in maps.shape[2:])
    grid = (fast_length(height), fast_length(width))
    lost = int(kernels.shape[-1]) - 1
    product = torch.fft.fft2(maps, grid)[:, :, None] * torch.fft.fft2(kernels, grid, norm="forward")
    result: Tensor = torch.fft.ifft2(product, norm="forward")
    return result.flatten(1, 2)[..., lost:height, lost:width]


def modulus(z: Tensor) -> Tensor:
    """|z|, with first and second derivatives that stay finite at zero."""
    power = z.real.square() + z.imag.square()
    return torch.where(power > NEGLIGIBLE_POWER, power.clamp_min(NEGLIGIBLE_POWER).sqrt(), 0.0)


def blur(maps: Tensor, taps: Tensor, stride: int = 1) -> Tensor:
    """Each map with the separable kernel whose factor is `taps`."""
    channels = int(maps.shape[1])
    weight = taps.expand(channels, 1, 1, -1)
    maps = maps.contiguous(memory_format=torch.channels_last)
    maps = F.conv2d(maps, weight.transpose(2, 3), stride=(stride, 1), groups=channels)
    return F.conv2d(maps, weight, stride=(1, stride), groups=channels)
