"""The classical scattering transform, which trades position for invariance."""

import math
from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from . import filters
from .bank import Bank
from .blocks import PIECE_PIXELS, fitting, spans
from .borders import mirror_of, reflect
from .constants import constant
from .convolution import fast_grid, filtered, write_modulus
from .pieces import Channels, Piece
from .scattering import Scattering


class InvariantScattering(Scattering):
    """Classical scattering: every path smoothed with φ_(J−1), decimated by 2^J and enlarged by nearest neighbour.

    As in kymatio, a second-order modulus at scale j is taken at every 2^j-th pixel. The bands keep their full size.
    """

    revision = 1

    @property
    def stride(self) -> int:
        return 1 << self.J

    @property
    def halo(self) -> int:
        return super().halo + self.stride

    def _pieces(self, x: Tensor, first: Sequence[Tensor], banks: Sequence[Bank]) -> Iterator[Piece]:
        mirror = mirror_of(self.L, 1, x.device)
        margin = filters.gaussian_radius(self.J - 1)
        low = [reflect(x, margin), *(reflect(maps, margin, mirror) for maps in first)]
        cells = torch.cat([self._cells(maps, x, margin, 1) for maps in low], 1)
        yield from self._enlarged(cells, Channels(0, cells.shape[1]), x)
        for j1, j2 in self.scale_pairs:
            cells = self._second_order(first[j1], banks[j2], 1 << j2)
            yield from self._enlarged(cells, self._channels(j1, j2), x)

    def _second_order(self, first: Tensor, bank: Bank, step: int) -> Tensor:
        margin = step * math.ceil((bank.radius + filters.gaussian_radius(self.J - 1)) / step)
        padded = reflect(first, margin, mirror_of(self.L, 1, first.device)).flatten(0, 1)
        grid = fast_grid(padded.shape[1], padded.shape[2], max(step, 4))
        spectra = torch.fft.fft2(padded, grid)
        moduli = first.new_empty(len(spectra), self.L, grid[0] // step, grid[1] // step)
        for place, z in filtered(spectra, bank.transfer(grid, first.device), step):
            write_modulus(z, moduli[place])
        return self._cells(moduli.view(len(first), -1, *moduli.shape[2:]), first, margin, step)

    def _cells(self, maps: Tensor, image: Tensor, margin: int, step: int) -> Tensor:
        """Smooths and decimates maps whose sample i lies at pixel i·step − margin of the image."""
        rows, columns = (
            _sampling(self.J, image.shape[dim], maps.shape[dim], margin, step, maps.device).to(maps.dtype)
            for dim in (2, 3)
        )
        return rows @ (maps @ columns.T)

    def _enlarged(self, cells: Tensor, channels: Channels, image: Tensor) -> Iterator[Piece]:
        batch, _, height, width = image.shape
        cells = cells.contiguous(memory_format=torch.channels_last)
        for some in spans(cells.shape[2], fitting(PIECE_PIXELS, batch * width * self.stride, cells)):
            rows = slice(some.start * self.stride, min(some.stop * self.stride, height))
            maps = F.interpolate(cells[:, :, some], scale_factor=self.stride)
            yield Piece(maps[:, :, : rows.stop - rows.start, :width], channels, rows)


@constant
def _sampling(J: int, pixels: int, samples: int, margin: int, step: int, device: torch.device) -> Tensor:
    """The matrix that gives φ_(J−1)'s average around every 2^J-th pixel."""
    distance = torch.arange(samples) * step - margin - torch.arange(0, pixels, 1 << J)[:, None]
    weights = torch.exp(-0.5 * (distance / filters.width(J - 1)) ** 2)
    weights = weights * (distance.abs() <= filters.gaussian_radius(J - 1))
    return (weights / weights.sum(1, keepdim=True)).to(device)
