"""SwinIR (Liang et al., 2021), built by spandrel."""

import warnings
from functools import partial
from typing import Annotated

from pydantic import Field
from torch import Tensor, nn

import harness

from ..extras import needing_extra
from ..padding import padded
from .published import adopt_published

RELEASE = "https://github.com/JingyunLiang/SwinIR/releases/download/v0.0"
WINDOW_MASK = "attn_mask"


class SwinIR(nn.Module):
    """Residual groups of Swin transformer blocks at full size. The defaults are the published SwinIR-M."""

    revision = 1
    stride = 8

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        width: Annotated[int, Field(ge=2, le=360)] = 180,
        groups: Annotated[int, Field(ge=1, le=12)] = 6,
        blocks: Annotated[int, Field(ge=1, le=12)] = 6,
        heads: Annotated[int, Field(ge=1, le=12)] = 6,
    ) -> None:
        super().__init__()
        harness.require_image_to_image("swinir", in_channels, out_channels)
        if width % heads:
            raise harness.InputError(f"swinir: width = {width} must be a multiple of heads = {heads}. Change either.")
        with needing_extra("swinir", "spandrel"):
            from spandrel.architectures.SwinIR import SwinIR as Network
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "torch.meshgrid")  # Addressed to spandrel, not to our users.
            self.network = Network(
                img_size=128,
                in_chans=in_channels,
                embed_dim=width,
                depths=[blocks] * groups,
                num_heads=[heads] * groups,
                window_size=self.stride,
                mlp_ratio=2.0,
            )
        # The masks follow from the sizes, and would more than double each checkpoint.
        for module in self.network.modules():
            if hasattr(module, WINDOW_MASK):
                module.register_buffer(WINDOW_MASK, getattr(module, WINDOW_MASK), persistent=False)
        self.register_load_state_dict_pre_hook(partial(adopt_published, ignored=(WINDOW_MASK,)))  # type: ignore[no-untyped-call]

    def forward(self, x: Tensor) -> Tensor:
        # The network reflects an image out to whole windows, which needs one window to start from.
        output: Tensor = self.network(padded(x, smallest=self.stride))
        return output[..., : x.shape[-2], : x.shape[-1]]


def _published(series: str, sigma: int, channels: int) -> harness.Weights:
    file = f"{series}_DFWB_s128w8_SwinIR-M_noise{sigma}.pth"
    return harness.Weights(
        model="swinir",
        file=harness.RemoteFile(f"weights/{file}", f"{RELEASE}/{file}", hash=None, size=123 * 10**6),
        task={"name": "denoising", "sigma": sigma, "channels": channels},
        trained_on="DIV2K, Flickr2K, BSD500 (which holds BSD400) and WED",
    )


WEIGHTS = {
    f"{name}_{sigma}": _published(series, sigma, channels)
    for name, series, channels in [("swinir", "004_grayDN", 1), ("swinir_colour", "005_colorDN", 3)]
    for sigma in (15, 25, 50)
}
