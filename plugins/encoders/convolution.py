"""Convolutions with wavelets, by FFT, and with Gaussians, directly."""

import itertools
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from .blocks import FFT_PIXELS, fitting, spans
from .filters import gaussian

NEGLIGIBLE_POWER = 1e-20

Grid = tuple[int, int]
Place = tuple[slice, slice]


def fast_grid(height: int, width: int, multiple: int = 4) -> Grid:
    """The next size with no prime factor above 5. Rows of 256·k values would evict each other from the cache."""

    def lengths(least: int) -> Iterator[int]:
        return (n for n in itertools.count(-(-least // multiple) * multiple, multiple) if 30**20 % n == 0)

    return next(lengths(height)), next(n for n in lengths(width) if n % 256)


def transfer_function(kernels: Tensor, grid: Grid) -> Tensor:
    """The real spectrum of centred Hermitian kernels (L, size, size), divided by the grid's area."""
    offsets = torch.arange(kernels.shape[-1], device=kernels.device) - kernels.shape[-1] // 2
    rows = kernels.new_zeros(len(kernels), grid[0], len(offsets)).index_add(1, offsets % grid[0], kernels)
    laid = kernels.new_zeros(len(kernels), *grid).index_add(2, offsets % grid[1], rows)
    spectrum: Tensor = torch.fft.fft2(laid, norm="forward")
    return spectrum.real.contiguous()


def filtered(spectra: Tensor, transfer: Tensor, stride: int = 1) -> Iterator[tuple[Place, Tensor]]:
    """Each of M spectra through each of L filters, sampled at `stride`, in blocks that stay in cache.

    Yields the block's place among the spectra and among the filters, and its complex maps (m, l, rows, columns).
    """
    maps = fitting(FFT_PIXELS, transfer[0].numel(), transfer if transfer.requires_grad else spectra)
    maps *= torch.get_num_threads() if spectra.is_cpu else 1
    transfer = transfer.to(spectra.dtype)
    for some in spans(len(spectra), max(1, maps // len(transfer))):
        for angles in spans(len(transfer), maps):
            product = spectra[some, None] * transfer[angles]
            if stride > 1:  # Sampling a map folds its spectrum.
                parts = torch.view_as_real(product).unflatten(2, (stride, -1)).sum(2)
                product = torch.view_as_complex(parts.unflatten(3, (stride, -1)).sum(3))
            yield (some, angles), torch.fft.ifft2(product, norm="forward")


def write_modulus(z: Tensor, out: Tensor) -> None:
    """out ← |z|, several times quicker than `abs`, and with derivatives that stay finite at zero. May overwrite z."""
    if z.requires_grad:
        power = z.real.square() + z.imag.square()
        out.copy_(torch.where(power > NEGLIGIBLE_POWER, power.clamp_min(NEGLIGIBLE_POWER).sqrt(), 0.0))
    else:
        torch.view_as_real(z).square_()
        torch.add(z.real, z.imag, out=out).sqrt_()


def blur(maps: Tensor, j: int) -> Tensor:
    """Each map with φ_j, where that fits whole."""
    channels = maps.shape[1]
    weight = gaussian(j, maps.device).to(maps.dtype).expand(channels, 1, 1, -1)
    maps = maps.contiguous(memory_format=torch.channels_last)
    return F.conv2d(F.conv2d(maps, weight.transpose(2, 3), groups=channels), weight, groups=channels)
