"""The dense scattering transform."""

import math
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

import harness

from . import filters
from .convolution import NEGLIGIBLE_POWER, blur, convolve, modulus, reflect


class Scattering(nn.Module):
    """Morlet scattering at stride 1, each path smoothed at its own scale."""

    revision = 1
    stride = 1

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
        self.J, self.L, self.normalize = J, L, normalize
        self.kernels = [torch.from_numpy(filters.wavelets(j, L, slant)) for j in range(J)]
        self.parents = [0 if order == 1 else J * L if paths == "all" else j * L for j in range(J)]
        names = [(0,), *((1, n) for n in range(J * L))]
        names += [(2, n, j, t) for j in range(J) for n in range(self.parents[j]) for t in range(L)]
        self.sorting = sorted(range(len(names)), key=names.__getitem__)
        orders = sorted(name[0] for name in names) * in_channels
        self.order_channels = [[c for c, o in enumerate(orders) if o == m] for m in range(order + 1)]
        self.halo = math.ceil(2 * filters.wavelet_radius(J - 1, slant) + filters.width(J) * 2)

    def _scatter(self, x: Tensor) -> harness.Encoding:
        batch, _, height, width = x.shape
        x = x.float().reshape(-1, 1, height, width)
        turn = torch.tensor(filters.mirrored_angles(self.L), device=x.device)
        mirror = (self.L * torch.arange(self.J, device=x.device)[:, None] + turn).flatten()

        def smooth(maps: Tensor, j: int, mirror: Tensor | None) -> Tensor:
            taps = filters.gaussian(j).to(x.device)
            return blur(reflect(maps, len(taps) // 2, mirror), taps)

        centred = x - x.detach().mean((2, 3), keepdim=True)
        kernels = [k.to(x.device) for k in self.kernels]
        bands = [convolve(reflect(centred, len(k[0]) // 2), k) for k in kernels]
        first = [modulus(band) for band in bands]
        parts = [smooth(x, self.J, None), *(smooth(u, j, turn) for j, u in enumerate(first))]
        for j, count in enumerate(self.parents):
            if count:
                maps = reflect(torch.cat(first, 1)[:, :count], len(kernels[j][0]) // 2, mirror[:count])
                second = torch.cat([modulus(convolve(one, kernels[j])) for one in maps.split(1, 1)], 1)
                parts.append(smooth(second, j, (self.L * mirror[:count, None] + turn).flatten()))
        features = torch.cat(parts, 1)[:, self.sorting].reshape(batch, -1, height, width)
        return harness.Encoding(features, [band.reshape(batch, -1, height, width) for band in bands])

    def _energies(self, features: Tensor) -> Tensor:
        energy = features.square().sum((2, 3)).double()
        return torch.stack([energy[:, self.order_channels[0]].sum(1), energy.sum(1)], 1)

    def statistics(self, x: Tensor, rows: slice, columns: slice) -> Tensor | None:
        return self._energies(self._scatter(x).features[..., rows, columns]) if self.normalize else None

    def forward(self, x: Tensor, statistics: Tensor | None = None) -> harness.Encoding:
        with torch.autocast(x.device.type, enabled=False):
            features, bands = self._scatter(x)
        if self.normalize:
            energies = (self._energies(features) if statistics is None else statistics) + NEGLIGIBLE_POWER
            features = features * (energies[:, 0] / energies[:, 1]).sqrt().float()[:, None, None, None]
        return harness.Encoding(features, bands)
