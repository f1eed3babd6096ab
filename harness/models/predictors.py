"""What turns a test case into an output. A model is one kind of predictor."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from .devices import is_out_of_memory
from .tiling import TILE, apply_tiled, apply_whole, tiles_exactly

SMALLEST_TILE = 32
LARGEST_WHOLE = 2**20
"""Pixels. A larger image goes in tiles if those give the same result, so that memory does not grow with it."""


class Predictor(Protocol):
    note: str
    """What a reader of its scores must know so far."""

    def __call__(self, x: Tensor, label: str, /) -> Tensor:
        """The raw output (C', H, W) for the input (C, H, W) of the test image with this label, both on the CPU."""


@dataclass
class ModelPredictor:
    """Gives the model the whole image if that fits in memory, else ever smaller tiles."""

    model: torch.nn.Module
    device: torch.device
    note: str = ""

    def __call__(self, x: Tensor, label: str, /) -> Tensor:
        tile = TILE if goes_in_tiles(self.model, x) else None
        while True:
            try:
                if tile:
                    return apply_tiled(self.model, x, self.device, tile)
                return apply_whole(self.model, x, self.device)
            except (MemoryError, RuntimeError) as error:
                tile = tile // 2 if tile else TILE
                if not is_out_of_memory(error) or tile < SMALLEST_TILE:
                    raise
            if not tiles_exactly(self.model):
                self.note = "memory ran out, so some images were scored in blended tiles"


def goes_in_tiles(model: torch.nn.Module, image: Tensor) -> bool:
    return image[0].numel() > LARGEST_WHOLE and tiles_exactly(model)
