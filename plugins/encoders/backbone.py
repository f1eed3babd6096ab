"""Any timm network as an encoder."""

import difflib
import math
import os
from contextlib import suppress
from typing import Annotated, Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import harness

ANY_SIZE_OPTIONS = ({"dynamic_img_size": True}, {"strict_img_size": False})
"""How timm's transformers are freed from their training size. Each family has its own word for it."""


class Backbone(nn.Module):
    """A timm backbone through `features_only`. Its deepest map gives the features; the image and the rest, the bands.

    The image is the finest band because no backbone has a map at full size. A backbone that is bound to one input size
    sees the image in windows of that size.
    """

    revision = 1

    def __init__(
        self, in_channels: int, backbone: str = "resnet18", pretrained: Annotated[bool, harness.INITIALISATION] = False
    ) -> None:
        super().__init__()
        import timm

        if ":" in backbone or not timm.is_model(backbone):
            nearest = difflib.get_close_matches(backbone, timm.list_models(), n=1)
            hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
            raise harness.InputError(f"backbone = {backbone!r}: not in timm. {hint}timm.list_models() names them all.")
        self.net, options = _create(backbone, in_channels)
        if pretrained:
            self.net = _download(backbone, in_channels, options)
        config = self.net.pretrained_cfg
        self.window = config["input_size"][-1] if config.get("fixed_input_size") and not options else None
        self.multiple = self.window or max(self.net.feature_info.reduction())
        self.channels_last = getattr(self.net, "output_fmt", None) == "NHWC"
        self.least = self.window or self._least_size(backbone, in_channels)
        # Saved with the weights, which are later loaded into a backbone that is not pretrained.
        self.mean = nn.Buffer(_per_channel(config["mean"] if pretrained else (0.0,), in_channels))
        self.std = nn.Buffer(_per_channel(config["std"] if pretrained else (1.0,), in_channels))

    def _least_size(self, name: str, in_channels: int) -> int:
        """The smallest image that leaves 2×2 cells, which BatchNorm needs to train on one image."""
        for size in range(2 * self.multiple, 9 * self.multiple, self.multiple):
            with suppress(RuntimeError, AssertionError), torch.no_grad():
                if self.eval()._maps(torch.zeros(1, in_channels, size, size))[-1].shape[-1] > 1:
                    self.train()
                    return size
        raise harness.InputError(
            f"backbone = {name!r}: it accepts no square image up to {size} pixels. Choose another."
        )

    def forward(self, x: Tensor) -> harness.Encoding:
        height, width = x.shape[2:]
        rows, columns = (math.ceil(max(side, self.least) / self.multiple) * self.multiple for side in (height, width))
        padded = F.pad((x - self.mean) / self.std, (0, columns - width, 0, rows - height), "replicate")
        maps = self._windowed(padded, self.window) if self.window else self._maps(padded)
        maps = [m[..., : -(-m.shape[2] * height // rows), : -(-m.shape[3] * width // columns)] for m in maps]
        return harness.Encoding(maps[-1], [x, *maps[:-1]])

    def _maps(self, x: Tensor) -> list[Tensor]:
        return [maps.permute(0, 3, 1, 2) if self.channels_last else maps for maps in self.net(x)]

    def _windowed(self, x: Tensor, size: int) -> list[Tensor]:
        windows = x.unfold(2, size, size).unfold(3, size, size).permute(0, 2, 3, 1, 4, 5)
        grids = [maps.unflatten(0, windows.shape[:3]) for maps in self._maps(windows.flatten(0, 2))]
        return [grid.permute(0, 3, 1, 4, 2, 5).flatten(4).flatten(2, 3) for grid in grids]


def _create(name: str, in_channels: int) -> tuple[Any, dict[str, bool]]:
    """The backbone with random weights, and the options that let it take any size, if it needs and has any."""
    import timm

    try:
        net = timm.create_model(name, features_only=True, in_chans=in_channels)
    except (RuntimeError, AssertionError, AttributeError, TypeError) as error:
        raise harness.InputError(
            f"backbone = {name!r}: timm cannot build it with features_only ({error}). Choose another."
        ) from None
    if net.pretrained_cfg.get("fixed_input_size"):
        for options in ANY_SIZE_OPTIONS:
            with suppress(TypeError, AssertionError, RuntimeError), torch.no_grad():
                free = timm.create_model(name, features_only=True, in_chans=in_channels, **options)
                cell = max(free.feature_info.reduction())
                free.eval()(torch.zeros(1, in_channels, 2 * cell, 3 * cell))
                return free.train(), options
    return net, {}


def _download(name: str, in_channels: int, options: dict[str, bool]) -> Any:
    import timm
    from huggingface_hub import hf_hub_download

    try:
        repository = timm.models.get_pretrained_cfg(name).hf_hub_id
        file = hf_hub_download(repository, "model.safetensors", local_files_only=bool(os.getenv("HARNESS_OFFLINE")))
    except Exception as error:  # The hub's client raises many kinds.
        raise harness.Unavailable(
            f"The pretrained weights of {name!r} could not be fetched ({type(error).__name__}). If "
            "timm.list_pretrained() names them, run once with a network connection; or set pretrained = false."
        ) from error
    source = {"file": file, "custom_load": False}
    return timm.create_model(
        name, pretrained=True, pretrained_cfg_overlay=source, features_only=True, in_chans=in_channels, **options
    )


def _per_channel(values: tuple[float, ...], channels: int) -> Tensor:
    given = torch.tensor(values)
    return (given if len(given) == channels else given.mean().repeat(channels)).view(1, -1, 1, 1)
