"""The encoder `old`. The annotated arguments of its constructor are its options in a suite."""

import torch

import harness


class OldEncoder(torch.nn.Module):
    """Differences of growing box blurs."""

    def __init__(self, in_channels: int, levels: int = 3) -> None:
        super().__init__()
        self.radii = [2**level for level in range(levels)]
        self.halo = max(self.radii)  # Optional: how far a pixel's influence reaches. It makes tiling exact.

    def forward(self, x: torch.Tensor) -> harness.Encoding:
        """`x` is (N, C, H, W) in [0, 1]. The decoder gets one level per band, from fine to coarse."""
        blurs = [torch.nn.functional.avg_pool2d(x, 2 * r + 1, 1, r, count_include_pad=False) for r in self.radii]
        bands = [finer - coarser for finer, coarser in zip([x, *blurs], blurs, strict=False)]
        return harness.Encoding(features=torch.cat([x, *blurs], 1), bands=bands)


@harness.hookimpl
def harness_encoders():
    return {"old": OldEncoder}
