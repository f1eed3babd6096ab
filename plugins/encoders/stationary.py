"""The undecimated orthogonal wavelet transform."""

import math
from typing import Annotated, Literal

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

import harness

from .borders import reflect


class StationaryWavelet(nn.Module):
    """Haar or Daubechies wavelets at stride 1: three real bands per scale, and no modulus.

    For each input channel, a band holds the horizontal, vertical and diagonal details. The features are the coarsest
    approximation and then all bands. Away from the borders they keep the image's energy.
    """

    revision = 1
    stride = 1

    def __init__(
        self,
        wavelet: Literal["haar", "db2", "db3", "db4", "db5", "db6", "db7", "db8"] = "haar",
        J: Annotated[int, Field(ge=1, le=6)] = 3,
    ) -> None:
        super().__init__()
        import pywt

        family = pywt.Wavelet(wavelet)
        smoothing, pairs = np.ones(1), []
        for j in range(J):
            pair = [np.convolve(smoothing, _dilated(taps, 2**j)) / math.sqrt(2) for taps in family.filter_bank[:2]]
            smoothing = pair[0]
            pairs.append(_centred(pair))
        self.halo = max(pair.shape[1] // 2 for pair in pairs)
        for j, taps in enumerate(pairs):
            self.register_buffer(f"pair{j}", taps, persistent=False)

    def forward(self, x: Tensor) -> harness.Encoding:
        batch, _, height, width = x.shape
        maps = x.reshape(-1, 1, height, width).to(torch.promote_types(x.dtype, torch.float32))
        bands = []
        with torch.autocast(x.device.type, enabled=False):
            for pair in self.buffers():
                weight = pair.to(maps).flip(1)[:, None, None]
                along_rows = F.conv2d(reflect(maps, pair.shape[1] // 2), weight)
                both = F.conv2d(along_rows, weight.transpose(2, 3).repeat(2, 1, 1, 1), groups=2)
                bands.append(both[:, 1:].reshape(batch, -1, height, width))
        return harness.Encoding(torch.cat([both[:, 0].reshape(x.shape), *bands], 1), bands)


def _dilated(taps: list[float], step: int) -> np.ndarray:
    spread = np.zeros((len(taps) - 1) * step + 1)
    spread[::step] = taps
    return spread


def _centred(filters: list[np.ndarray]) -> Tensor:
    """Puts each filter's centre of energy in the middle. Daubechies' are lopsided, and would shift the bands."""
    size = len(filters[0])
    centres = [math.floor(np.average(np.arange(size), weights=taps**2) + 0.25) for taps in filters]
    radius = max(max(centre, size - 1 - centre) for centre in centres)
    laid = [np.pad(taps, (radius - c, radius - (size - 1 - c))) for taps, c in zip(filters, centres, strict=True)]
    return torch.from_numpy(np.stack(laid))
