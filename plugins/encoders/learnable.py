"""Scattering whose wavelets are trained with the model."""

import torch
from torch import Tensor, nn

from . import filters
from .bank import Bank, fixed_banks
from .scattering import Scattering


class LearnableScattering(Scattering):
    """Scattering with a learned width, frequency, slant and angle for each wavelet. It starts equal to `scattering`.

    `changes` (4, J, L) holds the logarithms of the factors on the first three, and the turn in radians.
    The supports and the smoothing stay fixed, and the wavelets keep a zero mean.
    """

    revision = 1

    def _add_parameters(self) -> None:
        self.changes = nn.Parameter(torch.zeros(4, self.J, self.L))
        self.angles = nn.Buffer(torch.tensor(filters.angles(self.L)), persistent=False)
        with torch.no_grad():
            fixed = [fixed_banks(j, self.L, self.slant)[0].kernels for j in range(self.J)]
            gains = [k.abs().sum((1, 2)) / self._morlet(j).abs().sum((1, 2)) for j, k in enumerate(fixed)]
        self.gains = nn.Buffer(torch.stack(gains)[..., None, None], persistent=False)

    @property
    def halo(self) -> int:
        """Learned wavelets may fill their supports."""
        return 2 * filters.wavelet_radius(self.J - 1, self.slant) + filters.gaussian_radius(self.J)

    def _morlet(self, j: int) -> Tensor:
        width, frequency, slant = self.changes[:3, j].exp().unbind()
        return slant[:, None, None] * filters.morlet(
            filters.wavelet_radius(j, self.slant),
            sigma=filters.width(j) * width,
            theta=self.angles + self.changes[3, j],
            xi=filters.frequency(j) * frequency,
            slant=self.slant * slant,
        )

    def _banks(self) -> list[tuple[Bank, Bank]]:
        banks = [Bank(self.gains[j] * self._morlet(j)) for j in range(self.J)]
        return [(bank, bank.trimmed() if self.slant else bank) for bank in banks]
