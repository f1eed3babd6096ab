"""Wavelet moduli as dense products, which a CPU runs at several times the rate of its FFTs.

Rows are cut into overlapping tiles. Each tile is taken to cosines and sines, filtered down the columns one frequency
at a time, and brought back. Only the frequencies that the wavelets pass are kept, so the cost per pixel is about the
same at every scale, and small images pay little for their margins.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

import harness

from ..memory import channels_last
from .blocks import spans

STOP_BAND = 4e-4
"""The highest frequencies are dropped, up to this share of the wavelets' norm."""
BLOCK_COLUMNS = 16
"""Tiles × maps that are filtered side by side."""
BLOCK_VALUES = 2**18
"""Moduli per thread and step."""
TILE_WIDTHS = range(16, 257, 16)


def suits(maps: Tensor) -> bool:
    """The products rely on oneDNN's x86 kernels. Operation counts are those of the FFTs, on every machine."""
    quick = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return quick and maps.is_cpu and maps.dtype == torch.float32 and not harness.is_being_counted()


def tile_width(width: int, size: int) -> int:
    """The cheapest tile for rows of `width` pixels and kernels of `size` taps."""
    return min(TILE_WIDTHS, key=lambda tile: math.ceil(width / tile) * (tile + size) * (tile + 2 * size + 64))


class TiledBank:
    """Complex kernels (L, size, size), prepared for tiles of `tile` results, taken at every `step`-th pixel."""

    def __init__(self, kernels: Tensor, tile: int, step: int) -> None:
        self.count, self.size, self.tile, self.step = len(kernels), kernels.shape[-1], tile, step
        period = self.period = tile * step + self.size - 1
        turns = torch.arange(period // 2 + 1, dtype=torch.float64) * (2 * math.pi / period)
        waves = torch.exp(-1j * torch.arange(period)[:, None] * turns)
        # Flipped, as torch correlates: (frequency, real filter, row).
        gains = (torch.cat([kernels.real, kernels.imag]).flip(1).to(waves.dtype) @ waves[: self.size]).permute(2, 0, 1)
        from_top = gains.abs().square().sum((1, 2)).flip(0).cumsum(0)
        self.frequencies = int((from_top > STOP_BAND**2 * from_top[-1]).sum())
        gains, waves = gains[: self.frequencies], waves[:, : self.frequencies]

        self.analysis = channels_last(torch.view_as_real(waves).flatten(1).T[:, None, None].float())
        products = torch.stack([torch.stack([gains.real, -gains.imag], 2), torch.stack([gains.imag, gains.real], 2)], 1)
        self.columns = channels_last(products.flatten(0, 2)[..., None].float())
        # All frequencies but the first and Nyquist's stand for their negatives too.
        twins = 2 - (torch.arange(self.frequencies) % (period // 2) == 0).double()
        synthesis = torch.view_as_real(waves[self.size - 1 :: step] * twins / period)
        self.synthesis = channels_last(synthesis.reshape(tile, 1, 1, -1).float())

    def write_moduli(self, maps: Tensor, out: Tensor) -> None:
        """See `Bank.write_moduli`."""
        height, width = out.shape[2:]
        spare = (math.ceil(width / self.tile) - 1) * self.tile * self.step + self.period - maps.shape[3]
        tiles = F.pad(maps, (0, spare)).unfold(3, self.period, self.tile * self.step).permute(0, 2, 3, 1, 4)
        for image, pixels in zip(tiles, out.permute(0, 2, 3, 1), strict=True):
            for some in spans(tiles.shape[2], max(1, BLOCK_COLUMNS // maps.shape[1])):
                spectra = self._spectra(image[:, some])
                block = pixels[:, some.start * self.tile : some.stop * self.tile]
                for rows in spans(height, max(1, BLOCK_VALUES * torch.get_num_threads() // block[0].numel())):
                    context = slice(rows.start * self.step, (rows.stop - 1) * self.step + self.size)
                    _join(self._moduli(spectra[context]), block[rows])

    def _spectra(self, tiles: Tensor) -> Tensor:
        """(row, tile, map, column) → (row, tile, map, frequency). As a convolution, it is twice as quick as `@`."""
        line = tiles.reshape(1, 1, -1, 1).permute(0, 3, 1, 2)
        return F.conv2d(line, self.analysis, stride=(1, self.period)).permute(0, 2, 3, 1).reshape(*tiles.shape[:3], -1)

    def _moduli(self, spectra: Tensor) -> Tensor:
        """(row, tile, map, frequency) → (row, tile, map and angle, column in the tile)."""
        columns = spectra.flatten(1, 2)[None].permute(0, 3, 1, 2)
        filtered = F.conv2d(columns, self.columns, stride=(self.step, 1), groups=self.frequencies)
        # One line per row of a tile, with the real filters innermost: a dilated kernel sums over the frequencies.
        lines = filtered.permute(0, 2, 3, 1).reshape(1, -1, len(self.columns), 1).permute(0, 3, 1, 2)
        parts = F.conv2d(lines, self.synthesis, dilation=(1, 2 * self.count)).permute(0, 2, 3, 1)
        real, imaginary = parts.reshape(-1, 2, self.count * self.tile).unbind(1)
        moduli = real.square().addcmul_(imaginary, imaginary).sqrt_()
        return moduli.view(-1, spectra.shape[1], spectra.shape[2] * self.count, self.tile)


def _join(tiles: Tensor, out: Tensor) -> None:
    """out (row, column, channel) ← tiles (row, tile, channel, column in the tile); the last may be cut short."""
    whole, rest = divmod(out.shape[1], tiles.shape[3])
    out[:, : out.shape[1] - rest].unflatten(1, (whole, tiles.shape[3])).copy_(tiles[:, :whole].transpose(2, 3))
    if rest:
        out[:, -rest:].copy_(tiles[:, -1, :, :rest].transpose(1, 2))
