"""The skips that keep amplitude and phase apart."""

from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

import harness

from .parts import amplitude, phase, real_and_imaginary

Shuffled = Literal["none", "phase", "amplitude", "both"]


class Polar(nn.Module):
    """Amplitude and phase [A; Φ], with options to shuffle either and to drop the phase.

    A shuffle draws one permutation of the pixel positions on each call, for all channels of the parts that it names.
    `shuffle` acts in training and test, `test_shuffle` only in test. In training, `phase_dropout` is the chance that
    one phase map of one image is set to zero; the others are not rescaled, since they are angles.
    """

    revision = 1

    def __init__(
        self,
        shuffle: Shuffled = "none",
        test_shuffle: Annotated[Shuffled, harness.TEST_TIME] = "none",
        phase_dropout: Annotated[float, Field(ge=0, le=1)] = 0.0,
    ) -> None:
        super().__init__()
        self.shuffle, self.test_shuffle, self.phase_dropout = shuffle, test_shuffle, phase_dropout
        self.halo = 0 if shuffle == test_shuffle == "none" else None

    def forward(self, band: Tensor) -> Tensor:
        real, imaginary = real_and_imaginary(band)
        parts = {"amplitude": amplitude(real, imaginary), "phase": phase(real, imaginary)}
        if self.training and self.phase_dropout:
            kept = torch.rand(*band.shape[:2], 1, 1, device=band.device) >= self.phase_dropout
            parts["phase"] = parts["phase"] * kept
        asked = {self.shuffle} if self.training else {self.shuffle, self.test_shuffle}
        if shuffled := [name for name in parts if asked & {name, "both"}]:
            positions = torch.randperm(band.shape[2] * band.shape[3], device=band.device)
            parts |= {name: parts[name].flatten(2)[..., positions].view(band.shape) for name in shuffled}
        return torch.cat(list(parts.values()), 1)


class ContinuousPolar(nn.Module):
    """[A; cos Φ; sin Φ], taken as Re/A and Im/A, so that nothing jumps at ±π or at zero."""

    revision = 1

    def forward(self, band: Tensor) -> Tensor:
        real, imaginary = real_and_imaginary(band)
        size = amplitude(real, imaginary)
        return torch.cat([size, real / size, imaginary / size], 1)
