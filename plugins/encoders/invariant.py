"""The classical scattering transform, which trades position for invariance."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from ..memory import allocate_channels_last
from . import filters
from .bank import Bank
from .blocks import PIECE_PIXELS, fitting, spans
from .borders import mirror_of, reflect
from .constants import constant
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
        margin = filters.gaussian_radius(self.J - 1) // step * step
        samples = (math.ceil((side + 2 * margin) / step) for side in first.shape[2:])
        moduli = allocate_channels_last(first, len(first), self.L**2, *samples)
        bank.write_moduli(reflect(first, bank.radius + margin, mirror_of(self.L, 1, first.device)), moduli, step)
        return self._cells(moduli, first, margin, step)

    def _cells(self, maps: Tensor, image: Tensor, margin: int, step: int) -> Tensor:
        """Smooths and decimates maps whose sample i lies at pixel i·step − margin of the image."""
        rows, columns = (
            _sampling(self.J, image.shape[dim], maps.shape[dim], margin, step, maps.device).to(maps.dtype)
            for dim in (2, 3)
        )
        if maps.is_contiguous():
            return rows @ maps @ columns.T
        pixels = maps.permute(0, 2, 3, 1)
        return torch.matmul(columns, (rows @ pixels.flatten(2)).unflatten(2, pixels.shape[2:])).permute(0, 3, 1, 2)

    def _enlarged(self, cells: Tensor, channels: Channels, image: Tensor) -> Iterator[Piece]:
        batch, _, height, width = image.shape
        lines = cells.contiguous().repeat_interleave(self.stride, 3)[..., :width]
        for some in spans(cells.shape[2], fitting(PIECE_PIXELS, batch * width * self.stride, cells)):
            rows = slice(some.start * self.stride, min(some.stop * self.stride, height))
            maps = lines[:, :, some].repeat_interleave(self.stride, 2)
            yield Piece(maps[:, :, : rows.stop - rows.start], channels, rows)


@constant
def _sampling(J: int, pixels: int, samples: int, margin: int, step: int, device: torch.device) -> Tensor:
    """The matrix that gives φ_(J−1)'s average around every 2^J-th pixel."""
    distance = torch.arange(samples) * step - margin - torch.arange(0, pixels, 1 << J)[:, None]
    weights = torch.exp(-0.5 * (distance / filters.width(J - 1)) ** 2)
    weights = weights * (distance.abs() <= filters.gaussian_radius(J - 1))
    return (weights / weights.sum(1, keepdim=True)).to(device)
