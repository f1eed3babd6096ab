"""Any timm network as an encoder."""

import math
from contextlib import suppress
from typing import Annotated, Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import harness

from .timm_networks import ANY_SIZE_SWITCHES, configuration, from_file, per_channel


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

        configuration(backbone, "backbone")
        self.net, options = _create(backbone, in_channels)
        if pretrained:
            source = options | from_file(backbone, pretrained)
            self.net = timm.create_model(backbone, pretrained=True, features_only=True, in_chans=in_channels, **source)
        config = self.net.pretrained_cfg
        self.window = config["input_size"][-1] if config.get("fixed_input_size") and not options else None
        self.multiple = self.window or max(self.net.feature_info.reduction())
        self.channels_last = getattr(self.net, "output_fmt", None) == "NHWC"
        self.least = self.window or self._least_size(backbone, in_channels)
        # Saved with the weights, which are later loaded into a backbone that is not pretrained.
        self.mean = nn.Buffer(per_channel(config["mean"] if pretrained else (0.0,), in_channels)[None])
        self.std = nn.Buffer(per_channel(config["std"] if pretrained else (1.0,), in_channels)[None])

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
        for options in ({switch: value} for switch, value in reversed(ANY_SIZE_SWITCHES.items())):
            with suppress(TypeError, AssertionError, RuntimeError), torch.no_grad():
                free = timm.create_model(name, features_only=True, in_chans=in_channels, **options)
                cell = max(free.feature_info.reduction())
                free.eval()(torch.zeros(1, in_channels, 2 * cell, 3 * cell))
                return free.train(), options
    return net, {}
