"""The 2-D network of nnU-Net (Isensee et al., Nature Methods 2021)."""

from typing import Annotated

from pydantic import Field
from torch import Tensor, nn

import harness

from ..extras import needing_extra
from .inputs import fitted

WIDEST = 512


class NnUNet(nn.Module):
    """nnU-Net's 2-D network, without its self-configuring pipeline. Needs the extra `monai`.

    Seven stages take 256 × 256 down to 4 × 4. The `skip` loss adds deep supervision on the decoder's levels.
    """

    revision = 1
    note = "nnU-Net's 2-D network only, not its self-configuring pipeline."

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        width: Annotated[int, Field(ge=1, le=128)] = 32,
        stages: Annotated[int, Field(ge=3, le=8)] = 7,
    ) -> None:
        with needing_extra("nnunet", "monai"):
            from monai.networks.nets import DynUNet

        super().__init__()
        network = DynUNet(
            spatial_dims=2,
            in_channels=in_channels,
            out_channels=out_channels,
            kernel_size=[3] * stages,
            strides=[1] + [2] * (stages - 1),
            upsample_kernel_size=[2] * (stages - 1),
            filters=[min(width * 2**stage, WIDEST) for stage in range(stages)],
        )
        # Only its blocks are kept: DynUNet hides its levels, and lists each weight twice, which safetensors refuses.
        self.down = nn.ModuleList([network.input_block, *network.downsamples, network.bottleneck])
        self.up = network.upsamples
        self.head = network.output_block

    def detailed(self, x: Tensor) -> harness.Prediction:
        height, width = x.shape[-2:]
        stride = 2 ** len(self.up)
        x = fitted(x, stride, smallest=2 * stride)  # Instance normalisation needs more than one pixel.
        skips = []
        for block in self.down:
            x = block(x)
            skips.append(x)
        levels: list[Tensor] = []
        for depth, block in zip(reversed(range(len(self.up))), self.up, strict=True):
            x = block(x, skips[depth])
            levels.insert(0, x[..., : -(-height // 2**depth), : -(-width // 2**depth)])
        return harness.Prediction(self.head(levels[0]), levels=levels)

    def forward(self, x: Tensor) -> Tensor:
        return self.detailed(x).output
