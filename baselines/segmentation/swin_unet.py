"""Swin-UNet (Cao et al., ECCV Workshops 2022): Swin blocks on both sides, with patch expansion on the way up."""

from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

import harness

from ..timm_networks import configuration, weights_file
from .inputs import Standardise, fitted

SWIN_TINY = "swin_tiny_patch4_window7_224.ms_in1k"
SWIN_TINY_WIDTH = 96


class PatchExpansion(nn.Module):
    """Splits each token of (N, H, W, C) into `factor` × `factor` tokens."""

    def __init__(self, in_width: int, out_width: int, factor: int) -> None:
        super().__init__()
        self.factor = factor
        self.project = nn.Linear(in_width, factor**2 * out_width, bias=False)
        self.norm = nn.LayerNorm(out_width)

    def forward(self, x: Tensor) -> Tensor:
        split = self.project(x).unflatten(-1, (self.factor, self.factor, -1)).transpose(2, 3)
        expanded: Tensor = self.norm(split.flatten(3, 4).flatten(1, 2))
        return expanded


class DecoderStage(nn.Module):
    def __init__(self, width: int, blocks: nn.Module) -> None:
        super().__init__()
        self.expand = PatchExpansion(2 * width, width, 2)
        self.merge = nn.Linear(2 * width, width)
        self.blocks = blocks

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        decoded: Tensor = self.blocks(self.merge(torch.cat([self.expand(x), skip], -1)))
        return decoded


class SwinUNet(nn.Module):
    """Swin-UNet: a Swin encoder and a mirrored Swin decoder, with 27 million parameters.

    Windows tile the image exactly at a size of 32 × `window`; the published model has window 7 at 224. `pretrained`
    starts the blocks on both sides from Swin-T's ImageNet weights, or from a safetensors file of them.
    """

    revision = 1

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        width: Annotated[int, Field(ge=32, le=192, multiple_of=32)] = SWIN_TINY_WIDTH,
        window: Annotated[int, Field(ge=2, le=16)] = 8,
        pretrained: Annotated[bool | Path, harness.INITIALISATION] = False,
    ) -> None:
        super().__init__()
        if pretrained and width != SWIN_TINY_WIDTH:
            raise harness.InputError(f"width = {width}: pretrained weights exist only for width = {SWIN_TINY_WIDTH}.")
        config = configuration(SWIN_TINY)
        self.standardise = Standardise(in_channels, config.mean, config.std)
        file = weights_file(SWIN_TINY, pretrained) if pretrained else None
        down, up = (_swin(self.standardise.out_channels, width, window, file) for _ in range(2))
        self.embed, self.down, self.bottom_norm = down.patch_embed, down.layers, down.norm
        self.up = nn.ModuleList(DecoderStage(width * 2**stage, up.layers[stage].blocks) for stage in (2, 1, 0))
        self.head = nn.Sequential(
            nn.LayerNorm(width), PatchExpansion(width, width, 4), nn.Linear(width, out_channels, bias=False)
        )

    def forward(self, x: Tensor) -> Tensor:
        tokens = self.embed(fitted(self.standardise(x), 32))
        skips = []
        for stage in self.down:
            tokens = stage(tokens)
            skips.append(tokens)
        tokens = self.bottom_norm(skips.pop())
        for stage in self.up:
            tokens = stage(tokens, skips.pop())
        output: Tensor = self.head(tokens).permute(0, 3, 1, 2)
        return output[..., : x.shape[-2], : x.shape[-1]]


def _swin(in_channels: int, width: int, window: int, weights: Path | None) -> Any:
    from timm.models import adapt_input_conv
    from timm.models.swin_transformer import SwinTransformer, checkpoint_filter_fn

    swin = SwinTransformer(
        img_size=32 * window,
        strict_img_size=False,
        in_chans=in_channels,
        num_classes=0,
        embed_dim=width,
        depths=(2, 2, 2, 2),
        num_heads=tuple(width // 32 * 2**stage for stage in range(4)),
        window_size=window,
        drop_path_rate=0.2,
    )
    if weights:
        try:
            # Swin-T's third stage has four more blocks, which have no place here.
            spare = ("head.", *(f"layers.2.blocks.{block}." for block in range(2, 6)))
            state = checkpoint_filter_fn({k: v for k, v in load_file(weights).items() if not k.startswith(spare)}, swin)
            state["patch_embed.proj.weight"] = adapt_input_conv(in_channels, state["patch_embed.proj.weight"])
            swin.load_state_dict(state)
        except (SafetensorError, AttributeError, KeyError, RuntimeError) as error:
            raise harness.InputError(f"{weights}: not the weights of {SWIN_TINY} ({error!r:.200}).") from error
    return swin
