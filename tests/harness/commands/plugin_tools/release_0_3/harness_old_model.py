"""The model `old`. The annotated arguments of its constructor are its options in a suite."""

import torch

import harness


class OldModel(torch.nn.Module):
    """Three convolutions beside a shortcut."""

    def __init__(self, in_channels: int, out_channels: int, width: int = 32) -> None:
        super().__init__()
        self.shortcut = torch.nn.Conv2d(in_channels, out_channels, 1)
        torch.nn.init.dirac_(self.shortcut.weight)
        self.layers = torch.nn.Sequential(
            torch.nn.Conv2d(in_channels, width, 3, padding=1),
            torch.nn.ReLU(),
            torch.nn.Conv2d(width, width, 3, padding=1),
            torch.nn.ReLU(),
            torch.nn.Conv2d(width, out_channels, 3, padding=1),
        )
        self.halo = 3  # Optional: how far a pixel's influence reaches. It makes tiling exact.

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """From (N, in_channels, H, W) to (N, out_channels, H, W), for any H and W."""
        return self.shortcut(x) + self.layers(x)


@harness.hookimpl
def harness_models():
    return {"old": OldModel}
