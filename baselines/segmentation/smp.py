"""The architectures of segmentation-models-pytorch, on timm's encoders."""

import inspect
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from torch import Tensor, nn

import harness

from ..timm_networks import ANY_SIZE_SWITCHES, configuration, from_file
from .inputs import Standardise, fitted

Architecture = Literal[
    "unet", "unetplusplus", "manet", "linknet", "fpn", "pspnet", "deeplabv3", "deeplabv3plus", "pan", "upernet",
    "segformer", "dpt",
]  # fmt: skip


class Smp(nn.Module):
    """Any architecture of segmentation-models-pytorch, on an encoder from timm.

    `pretrained` starts the encoder from its published weights, or from a safetensors file of them. As a denoiser, the
    network predicts a correction to its input.
    """

    revision = 1
    blind = True
    """It takes `noise_level` only as the sign that the task is denoising."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        noise_level: float | None = None,
        architecture: Architecture = "unet",
        encoder: str = "resnet18",
        pretrained: Annotated[bool | Path, harness.INITIALISATION] = False,
    ) -> None:
        import segmentation_models_pytorch as smp
        import timm

        super().__init__()
        config = configuration(encoder)
        self.standardise = Standardise(in_channels, config.mean, config.std)
        self.residual = noise_level is not None and in_channels == out_channels
        # The deepest map needs two pixels for BatchNorm, and PAN pools it three times more.
        self.smallest = 128 if architecture == "pan" else 64

        options = _any_size_options(encoder) if config.fixed_input_size else {}
        self.only_size = tuple(config.input_size[1:]) if config.fixed_input_size and not options else None
        if self.only_size and self.residual:
            raise harness.InputError(f"encoder = {encoder!r} takes only one image size, so it cannot denoise.")
        if pretrained:
            options |= from_file(encoder, pretrained)
        try:
            if isinstance(pretrained, Path):
                # As a feature extractor, some networks would skip the weights that do not fit, and say nothing.
                timm.create_model(encoder, pretrained=True, **options)
            self.network = smp.create_model(
                architecture,
                encoder_name=f"tu-{encoder}",
                encoder_weights=True if pretrained else None,
                in_channels=self.standardise.out_channels,
                classes=out_channels,
                **options,
            )
            with torch.no_grad():
                self.eval()(torch.zeros(1, in_channels, 1, 1))
        except Exception as error:  # smp and timm refuse a pairing with errors of many kinds.
            weights = f" with the weights {pretrained}" if isinstance(pretrained, Path) else ""
            raise harness.InputError(
                f"architecture = {architecture!r} cannot be built on encoder = {encoder!r}{weights} ({error!r:.200}). "
                "Plain vision transformers need dpt, and a patch size that is a power of two; deeplabv3, deeplabv3plus "
                "and pan need an encoder that can be dilated, such as a ResNet."
            ) from error
        self.train()

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[-2:]
        seen = self.standardise(x)
        if self.only_size:
            return _resized(self.network(_resized(seen, self.only_size)), (height, width))
        seen = fitted(seen, 32, self.smallest)
        output = _resized(self.network(seen), tuple(seen.shape[-2:]))[..., :height, :width]
        return x + output if self.residual else output


def _resized(x: Tensor, size: tuple[int, ...]) -> Tensor:
    return x if x.shape[-2:] == size else nn.functional.interpolate(x, size, mode="bilinear")


def _any_size_options(encoder: str) -> dict[str, Any]:
    """What frees a transformer from the size that it was trained at, if anything does."""
    import timm

    with torch.device("meta"):
        accepted = inspect.signature(type(timm.create_model(encoder))).parameters
    return next(({name: value} for name, value in ANY_SIZE_SWITCHES.items() if name in accepted), {})
