"""The convolution that takes the encoder's features down to the decoder's width."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..memory import allocate_channels_last

Channels = Callable[[Tensor], Tensor]


class Bottleneck(nn.Conv2d):
    """One 3×3 convolution, which can also be applied to a piece of its input."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(in_channels, out_channels, 3, padding=1, bias=False)

    def forward(self, input: Tensor, channels: Channels | None = None, spill: int = 0) -> Tensor:
        """With `spill` = 1, the result has the row above and the row below the piece too."""
        weight = self.weight if channels is None else channels(self.weight).flatten(1, 2)
        return F.conv2d(input.contiguous(memory_format=torch.channels_last), weight, padding=(1 + spill, 1))


class Projection:
    """Collects an encoder's pieces into the bottleneck's output. It is linear, so the pieces' results add up."""

    def __init__(self, bottleneck: Bottleneck, x: Tensor) -> None:
        self.bottleneck = bottleneck
        self.batch, _, self.height, self.width = x.shape
        # The encoder turns mixed precision off for its own work.
        kind = x.device.type
        self.precision = (kind, torch.get_autocast_dtype(kind), torch.is_autocast_enabled(kind))
        self.sums: dict[tuple[range, range], Tensor] = {}

    def add(self, maps: Tensor, images: slice, channels: Channels, rows: slice) -> None:
        place = (range(self.batch)[images], range(self.height)[rows])
        with torch.autocast(*self.precision):
            part = self.bottleneck(maps, channels, spill=int(len(place[1]) < self.height))
        if place in self.sums:
            self.sums[place].add_(part)
        else:
            self.sums[place] = part.to(maps.dtype)

    def result(self, gain: Tensor | None) -> Tensor:
        like = next(iter(self.sums.values()))
        total = allocate_channels_last(like, self.batch, self.bottleneck.out_channels, self.height, self.width).zero_()
        while self.sums:
            (images, rows), part = self.sums.popitem()
            first = rows.start - (part.shape[2] - len(rows)) // 2
            top, bottom = max(first, 0), min(first + part.shape[2], self.height)
            total[images.start : images.stop, :, top:bottom].add_(part[:, :, top - first : bottom - first])
        return total if gain is None else total.mul_(gain)
