"""Features are made piece by piece, so that a model can consume each while it is in cache, and never hold them all."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from torch import Tensor

from ..memory import allocate


class Channels(NamedTuple):
    """`runs` runs of `length` channels, which begin at `start` and then every `step` channels."""

    start: int
    length: int
    runs: int = 1
    step: int = 1

    def of(self, maps: Tensor) -> Tensor:
        """These channels of (N, C, H, W), as a view (N, runs, length, H, W)."""
        span = maps.narrow(1, self.start, (self.runs - 1) * self.step + self.length)
        return span.unfold(1, self.length, self.step).movedim(-1, 2)


class Piece(NamedTuple):
    maps: Tensor
    channels: Channels
    rows: slice


class Collector(Protocol):
    """Receives every feature once, before normalisation. What `result` returns stands for the features."""

    def add(self, maps: Tensor, images: slice, channels: Callable[[Tensor], Tensor], rows: slice) -> None:
        """`maps` is `channels(features[images, :, rows]).flatten(1, 2)`."""

    def result(self, gain: Tensor | None) -> Tensor:
        """`gain` (N, 1, 1, 1) is the factor that the features still lack."""


class Features:
    """The collector that keeps the features themselves."""

    def __init__(self, x: Tensor, channels: int) -> None:
        self.features = allocate(x, len(x), channels, *x.shape[2:])

    def add(self, maps: Tensor, images: slice, channels: Callable[[Tensor], Tensor], rows: slice) -> None:
        place = channels(self.features[images, :, rows])
        place.copy_(maps.view(place.shape))

    def result(self, gain: Tensor | None) -> Tensor:
        if gain is None:
            return self.features
        return self.features * gain if self.features.requires_grad else self.features.mul_(gain)
