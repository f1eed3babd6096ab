"""The gate `old`. The annotated arguments of its constructor are its options in a suite."""

import torch

import harness


class OldGate(torch.nn.Module):
    """One convolution and a sigmoid."""

    def __init__(self, in_channels: int, out_channels: int, radius: int = 0) -> None:
        super().__init__()
        self.conv = torch.nn.Conv2d(in_channels, out_channels, 2 * radius + 1, padding=radius)
        self.halo = radius

    def forward(self, skip: torch.Tensor) -> torch.Tensor:
        """The gains for the decoder's `out_channels` maps."""
        return self.conv(skip).sigmoid()


@harness.hookimpl
def harness_gates():
    return {"old": OldGate}
