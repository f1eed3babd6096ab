"""The wavelets of one scale, and their application to maps."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from ..memory import allocate
from . import filters, tiled
from .borders import reflect
from .constants import constant
from .convolution import Grid, Place, fast_grid, filtered, transfer_function, write_modulus

MODULUS_SPAN = 0.64
"""The share of the radius that second-order wavelets keep. Only a modulus is taken, and it moves by under 1e-3."""


class Bank:
    """Complex kernels (L, size, size), which may need gradients."""

    def __init__(self, kernels: Tensor) -> None:
        self.kernels = kernels
        self.radius = kernels.shape[-1] // 2

    def trimmed(self) -> "Bank":
        """The same without the far tails, and with zero mean again."""
        cut = self.radius - round(MODULUS_SPAN * self.radius)
        kernels = self.kernels[:, cut:-cut, cut:-cut]
        envelope = kernels.detach().abs()
        return type(self)(kernels - envelope * kernels.sum((1, 2), keepdim=True) / envelope.sum((1, 2), keepdim=True))

    def transfer(self, grid: Grid, device: torch.device) -> Tensor:
        return transfer_function(self.kernels, grid).to(device)

    def tiles(self, tile: int, step: int) -> tiled.TiledBank:
        return tiled.TiledBank(self.kernels, tile, step)

    def coefficients(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """x ∗ ψ and its modulus, (N, L, H, W), for images (N, 1, H, W)."""
        shape = (len(x), len(self.kernels), *x.shape[2:])
        band, moduli = torch.view_as_complex(allocate(x, *shape, 2)), allocate(x, *shape)
        for place, z in self._blocks(reflect(x, self.radius)):
            band[place] = z
            write_modulus(z, moduli[place])
        return band, moduli

    def write_moduli(self, padded: Tensor, out: Tensor, step: int = 1) -> None:
        """out (N, C·L, h, w), channels-last ← |maps ∗ ψ| at every `step`-th pixel inside a margin of `radius`."""
        if tiled.suits(padded) and not (padded.requires_grad or self.kernels.requires_grad):
            self.tiles(tiled.tile_width(out.shape[3], self.kernels.shape[-1] // step), step).write_moduli(padded, out)
            return
        moduli = allocate(padded, len(padded) * padded.shape[1], len(self.kernels), *out.shape[2:])
        for place, z in self._blocks(padded, step):
            write_modulus(z, moduli[place])
        out.copy_(moduli.view(out.shape))

    def _blocks(self, padded: Tensor, step: int = 1) -> Iterator[tuple[Place, Tensor]]:
        if lead := -self.radius % step:  # The first pixel inside the margin must be one of the samples.
            padded = F.pad(padded, (lead, 0, lead, 0))
        height, width = padded.shape[2:]
        rows, columns = (slice(-(-self.radius // step), -(-(end - self.radius) // step)) for end in (height, width))
        grid = fast_grid(height, width, max(step, 4))
        spectra = torch.fft.fft2(padded.flatten(0, 1), grid)
        for place, z in filtered(spectra, self.transfer(grid, padded.device), step):
            yield place, z[..., rows, columns]


class FixedBank(Bank):
    """Keeps what it derives from its kernels."""

    @constant
    def transfer(self, grid: Grid, device: torch.device) -> Tensor:
        return super().transfer(grid, device)

    @constant
    def tiles(self, tile: int, step: int) -> tiled.TiledBank:
        return super().tiles(tile, step)


@constant
def fixed_banks(j: int, count: int, slant: float) -> tuple[Bank, Bank]:
    """kymatio's wavelets at scale j, for the first order and for the second."""
    bank = FixedBank(torch.from_numpy(filters.wavelets(j, count, slant)))
    return bank, bank.trimmed() if slant else bank
