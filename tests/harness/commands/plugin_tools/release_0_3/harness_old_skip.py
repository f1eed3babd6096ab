"""The skip `old`. The annotated arguments of its constructor are its options in a suite."""

import torch

import harness


class OldSkip(torch.nn.Module):
    """The band with its amplitude compressed and its phase kept."""

    def __init__(self, power: float = 0.5) -> None:
        super().__init__()
        self.power = power

    def forward(self, band: torch.Tensor) -> torch.Tensor:
        """`band` is (N, C, H, W), real or complex. The result is real, with any number of channels."""
        parts = [band.real, band.imag] if band.is_complex() else [band]
        energy = sum(part**2 for part in parts) + 1e-6
        return torch.cat([part * energy ** ((self.power - 1) / 2) for part in parts], 1)


@harness.hookimpl
def harness_skips():
    return {"old": OldSkip}
