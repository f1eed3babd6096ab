"""The dense scattering transform."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

import harness

from ..memory import allocate_channels_last
from . import filters
from .bank import Bank, fixed_banks
from .blocks import PIECE_PIXELS, fitting, spans
from .borders import fill_margins, interior, mirror_of, reflect
from .convolution import blur
from .pieces import Channels, Collector, Features, Piece

MOST_CHANNELS = 10_000
WIDEST_RADIUS = 256
NEGLIGIBLE_ENERGY = 1e-12
EVERYWHERE = slice(None)


class Scattering(nn.Module):
    """Morlet scattering at stride 1, each path smoothed at its own scale.

    For each input channel in turn, the features are S0 = x∗φ_J; S1 = |x∗ψ(j,θ)|∗φ_j by (j, θ); and
    S2 = ||x∗ψ(j1,θ1)|∗ψ(j2,θ2)|∗φ_j2 by (j1, θ1, j2, θ2). `normalize` multiplies them by ‖S0‖/‖features‖, per image.
    The bands are x∗ψ(j,θ), one tensor per scale.
    """

    revision = 1
    takes_collector = True

    def __init__(
        self,
        in_channels: int,
        J: Annotated[int, Field(ge=1, le=6)] = 3,
        L: Annotated[int, Field(ge=1, le=32)] = 8,
        slant: Annotated[float, Field(ge=0, le=2)] = 0.5,
        order: Annotated[int, Field(ge=1, le=2)] = 2,
        paths: Literal["all", "increasing"] = "all",
        normalize: bool = True,
    ) -> None:
        super().__init__()
        self.J, self.L, self.slant, self.normalize = J, L, slant, normalize
        self.scale_pairs = [(a, b) for b in range(J) for a in range(J if paths == "all" else b) if order == 2]
        self.path_count = 1 + J * L + len(self.scale_pairs) * L**2
        self._check_cost(in_channels * self.path_count)
        starts = [0, 1, 1 + J * L, self.path_count]
        self.order_channels = [
            [colour * self.path_count + path for colour in range(in_channels) for path in range(*starts[m : m + 2])]
            for m in range(order + 1)
        ]
        self._add_parameters()

    def _add_parameters(self) -> None:
        """Fixed wavelets have none."""

    def _check_cost(self, channels: int) -> None:
        if channels > MOST_CHANNELS:
            raise harness.InputError(
                f"J = {self.J} and L = {self.L} give {channels:,} feature channels; the limit is {MOST_CHANNELS:,}. "
                'Lower J or L, or set paths = "increasing" or order = 1.'
            )
        if 0 < self.slant < filters.WAVELET_SPAN * filters.width(self.J - 1) / WIDEST_RADIUS:
            raise harness.InputError(
                f"slant = {self.slant} with J = {self.J} gives wavelets that reach beyond the limit of {WIDEST_RADIUS} "
                "pixels. Raise slant or lower J; slant = 0 is the limit case, on the support of slant = 0.5."
            )

    @property
    def stride(self) -> int:
        return 1

    @property
    def halo(self) -> int:
        """Gaussian widths add in squares along a path. The flat ridges of slant 0 add in full."""
        wavelet, smoothing = filters.wavelet_radius(self.J - 1, self.slant), filters.gaussian_radius(self.J)
        return math.ceil(math.hypot(wavelet, wavelet, smoothing)) if self.slant else 2 * wavelet + smoothing

    def forward(
        self, x: Tensor, statistics: Tensor | None = None, collector: Collector | None = None
    ) -> harness.Encoding:
        x = _full_precision(x)
        collector = collector or Features(x, x.shape[1] * self.path_count)
        region = (EVERYWHERE, EVERYWHERE) if self.normalize and statistics is None else None
        bands, energies = self._scatter(x, collector, region)
        if not self.normalize:
            return harness.Encoding(collector.result(None), bands)
        energies = (energies if statistics is None else statistics) + NEGLIGIBLE_ENERGY
        gain = (energies[:, 0] / energies[:, 1]).sqrt().to(x)
        return harness.Encoding(collector.result(gain.view(-1, 1, 1, 1)), bands)

    def statistics(self, x: Tensor, rows: slice, columns: slice) -> Tensor | None:
        """(N, 2): the sums of squares of S0 and of all features, over a region of the tile `x`."""
        return self._scatter(_full_precision(x), None, (rows, columns))[1] if self.normalize else None

    def _scatter(
        self, x: Tensor, collector: Collector | None, region: tuple[slice, slice] | None
    ) -> tuple[list[Tensor], Tensor]:
        """Hands the features to the collector. Returns the bands, and the two energies within `region`."""
        batch, colours, height, width = x.shape
        energies = x.new_zeros(batch, 2)
        with torch.autocast(x.device.type, enabled=False):
            first_banks, second_banks = zip(*self._banks(), strict=True)
            # The wavelets ignore the mean, but its rounding error would blur the phase of faint coefficients.
            centred = (x - x.detach().mean((2, 3), keepdim=True)).reshape(-1, 1, height, width)
            bands, moduli = zip(*(bank.coefficients(centred) for bank in first_banks), strict=True)
            for images in spans(batch, fitting(PIECE_PIXELS, height * width, bands[0])):
                for colour in range(colours):
                    first = [maps.unflatten(0, (batch, colours))[images, colour] for maps in moduli]
                    for piece in self._pieces(x[images, colour, None], first, second_banks):
                        if region:
                            energies[images] += _energies(piece, range(height)[region[0]], region[1])
                        if collector:
                            channels = piece.channels._replace(start=piece.channels.start + colour * self.path_count)
                            collector.add(piece.maps, images, channels.of, piece.rows)
        return [band.view(batch, -1, height, width) for band in bands], energies

    def _banks(self) -> list[tuple[Bank, Bank]]:
        return [fixed_banks(j, self.L, self.slant) for j in range(self.J)]

    def _channels(self, j1: int, j2: int) -> Channels:
        """Where the L² paths through two scales lie among one colour's features."""
        earlier = sum(a < j1 for a, _ in self.scale_pairs)
        siblings = [b for a, b in self.scale_pairs if a == j1]
        start = 1 + self.L * (self.J + earlier * self.L + siblings.index(j2))
        return Channels(start, length=self.L, runs=self.L, step=len(siblings) * self.L)

    def _pieces(self, x: Tensor, first: Sequence[Tensor], banks: Sequence[Bank]) -> Iterator[Piece]:
        """The features of images (N, 1, H, W), given their first-order moduli."""
        batch, _, height, width = x.shape
        strips = spans(height, fitting(PIECE_PIXELS, batch * width, first[0]))
        mirror = mirror_of(self.L, 1, x.device)

        def smoothed(padded: Tensor, j: int, rows: slice) -> Tensor:
            return blur(padded[:, :, rows.start : rows.stop + 2 * filters.gaussian_radius(j)], j)

        low = {j: reflect(maps, filters.gaussian_radius(j), mirror) for j, maps in enumerate(first)}
        low = {self.J: reflect(x, filters.gaussian_radius(self.J)), **low}
        for rows in strips:
            maps = torch.cat([smoothed(padded, j, rows).permute(0, 2, 3, 1) for j, padded in low.items()], 3)
            yield Piece(maps.permute(0, 3, 1, 2), Channels(0, maps.shape[3]), rows)
        del low

        for j1, j2 in self.scale_pairs:
            margin = filters.gaussian_radius(j2)
            second = allocate_channels_last(x, batch, self.L**2, height + 2 * margin, width + 2 * margin)
            banks[j2].write_moduli(reflect(first[j1], banks[j2].radius, mirror), interior(second, margin))
            fill_margins(second, margin, mirror_of(self.L, 2, x.device))
            for rows in strips:
                yield Piece(smoothed(second, j2, rows), self._channels(j1, j2), rows)
            del second  # So that the next pair gets its memory.


def _full_precision(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _energies(piece: Piece, rows: range, columns: slice) -> Tensor:
    """(N, 2): the piece's share in the sums of squares of S0 and of all features."""
    top, bottom = (max(0, row - piece.rows.start) for row in (rows.start, rows.stop))
    maps = piece.maps[..., top:bottom, columns]
    low_pass = maps[:, : int(piece.channels.start == 0)]
    return torch.stack([_sum_of_squares(low_pass), _sum_of_squares(maps)], 1)


def _sum_of_squares(maps: Tensor) -> Tensor:
    if maps.requires_grad:  # A norm has no second derivative at zero.
        return maps.square().sum((1, 2, 3))
    by_row: Tensor = torch.linalg.vector_norm(maps, dim=(1, 3))  # One long norm would lose digits.
    return by_row.square().sum(1)
