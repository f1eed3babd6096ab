"""DRUNet (Zhang et al., 2021), built by spandrel."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

import harness

from ..extras import needing_extra
from ..padding import padded
from .published import adopt_published

RELEASE = "https://github.com/cszn/KAIR/releases/download/v1.0"


class DRUNet(nn.Module):
    """A residual U-Net without biases that is told the noise level. The defaults are the published network."""

    revision = 1
    stride = 8

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        noise_level: float,
        width: Annotated[int, Field(ge=1, le=128)] = 64,
        blocks: Annotated[int, Field(ge=2, le=8)] = 4,
    ) -> None:
        super().__init__()
        with needing_extra("drunet", "spandrel"):
            from spandrel.architectures.DRUNet import DRUNet as Network
        widths = [width * 2**level for level in range(4)]
        self.network = Network(in_nc=in_channels + 1, out_nc=out_channels, nc=widths, nb=blocks)
        self.register_load_state_dict_pre_hook(adopt_published)  # type: ignore[no-untyped-call]
        self.noise_level = noise_level
        # Two convolutions per block at strides 1, 2, 4, 8, 4, 2, 1; then the head, the tail and the coarsest cell.
        self.halo = 44 * blocks + 2 * self.stride

    def forward(self, x: Tensor, noise_level: Tensor | float | None = None) -> Tensor:
        image = padded(x, self.stride)
        levels = torch.as_tensor(self.noise_level if noise_level is None else noise_level).to(x) / 255
        output: Tensor = self.network(torch.cat([image, levels.view(-1, 1, 1, 1).expand_as(image[:, :1])], 1))
        return output[..., : x.shape[-2], : x.shape[-1]]


# One published file serves every level up to 50. The names differ in the level that `harness predict` assumes
# without --sigma.
WEIGHTS = {
    f"{name}_{sigma}": harness.Weights(
        model="drunet",
        file=harness.RemoteFile(f"weights/{file}", f"{RELEASE}/{file}", hash=None, size=131 * 10**6),
        task={"name": "denoising", "sigma": sigma, "channels": channels},
        trained_on="BSD400, WED, DIV2K and Flickr2K",
    )
    for name, file, channels in [("drunet", "drunet_gray.pth", 1), ("drunet_colour", "drunet_color.pth", 3)]
    for sigma in (15, 25, 50)
}
