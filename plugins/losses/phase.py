"""Penalties on the phase of an encoder's complex bands, with ρ(Δ) = 2 − 2 cos Δ.

They depend on the encoder alone, so they teach nothing unless it has parameters.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn

import harness

FAINTEST = 1e-5


def _phasors(band: Tensor) -> Tensor:
    """(cos Φ, sin Φ) as channels. They fade to 0 under `FAINTEST`, where the phase is rounding noise."""
    parts = torch.stack([band.real, band.imag], 1).float()
    return (parts * parts.square().sum(1, keepdim=True).clamp(min=FAINTEST**2).rsqrt()).flatten(1, 2)


def _mean_rho(difference: Tensor) -> Tensor:
    """2 − 2 cos Δ is the squared distance between two phasors. A side of one pixel has no differences."""
    return 2 * difference.square().sum() / max(difference.numel(), 1)


def _require_complex_bands(loss: str, example: harness.Prediction, count: int) -> None:
    if len(example.bands) < count or not all(band.is_complex() for band in example.bands):
        raise harness.InputError(
            f"The loss {loss!r} needs a model with complex bands at {count} or more scales, such as m6 with a "
            "scattering encoder. Give this model a `train.loss` without it."
        )


class PhaseTotalVariation(nn.Module):
    """Mean ρ between the phases of neighbouring pixels, over both directions and all scales (equation 17)."""

    revision = 1

    def __init__(self, example: harness.Prediction | None = None) -> None:
        super().__init__()
        if example is not None:
            _require_complex_bands("phase_tv", example, 1)

    def forward(self, prediction: harness.Prediction, target: Tensor) -> Tensor:
        phasors = map(_phasors, prediction.bands)
        return torch.stack([_mean_rho(scale.diff(dim=axis)) for scale in phasors for axis in (2, 3)]).mean()


class PhaseAlignment(nn.Module):
    """Mean ρ between the phases of adjacent scales, the finer one sampled on the coarser one's grid (equation 18)."""

    revision = 1

    def __init__(self, example: harness.Prediction | None = None) -> None:
        super().__init__()
        if example is not None:
            _require_complex_bands("phase_alignment", example, 2)
            if len(counts := {band.shape[1] for band in example.bands}) > 1:
                raise harness.InputError(
                    f"The loss 'phase_alignment' compares scales channel by channel, but the bands have "
                    f"{sorted(counts)} channels. Use an encoder with the same angles at every scale."
                )

    def forward(self, prediction: harness.Prediction, target: Tensor) -> Tensor:
        pairs = pairwise(map(_phasors, prediction.bands))
        gaps = [nn.functional.interpolate(fine, coarse.shape[2:]) - coarse for fine, coarse in pairs]
        return torch.stack([_mean_rho(gap) for gap in gaps]).mean()
