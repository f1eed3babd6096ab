"""Decoded images on disk, so that a crop of a large photo does not take decoding all of it."""

import shutil
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor

import harness

from ..copies import copy_path, is_whole, save_copy

LARGE_PIXELS = 2**20
DISK_LEFT_FREE = 2**32
_STORED_TYPES = {255: torch.uint8, 65535: torch.uint16}


class DecodedImage:
    """Has a `shape`, and gives the pixels of a slice as `read_image` would."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with safe_open(path, "pt") as file:
            self.shape, self.levels = file.get_slice("pixels").get_shape(), int(file.get_tensor("levels"))

    def __getitem__(self, region: tuple[slice, slice, slice]) -> Tensor:
        stored: Tensor = _mapped(self.path).get_slice("pixels")[region]
        return stored.float() / self.levels


@lru_cache(maxsize=256)
def _mapped(path: Path) -> Any:
    return safe_open(path, "pt")


@dataclass(frozen=True)
class DecodedImages:
    folder: Path

    def find(self, sample: harness.Sample) -> DecodedImage | None:
        return DecodedImage(path) if self.folder.is_dir() and is_whole(path := self._path(sample)) else None

    def add(self, sample: harness.Sample, picture: harness.Picture) -> DecodedImage | None:
        """None if the disk is nearly full."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(self.folder).free < DISK_LEFT_FREE + picture.pixels.nbytes:
            return None
        stored, levels = picture.pixels.contiguous(), 1
        if picture.levels in _STORED_TYPES:
            whole = stored.mul(picture.levels).round_().to(_STORED_TYPES[picture.levels])
            if torch.equal(whole.float().div_(picture.levels), stored):  # A noisy shot may have another depth.
                stored, levels = whole, picture.levels
        save_copy(path := self._path(sample), {"pixels": stored, "levels": torch.tensor([levels])})
        return DecodedImage(path)

    def _path(self, sample: harness.Sample) -> Path:
        return copy_path(self.folder, filter(None, (sample.image, sample.noisy)))


def is_large(picture: harness.Picture) -> bool:
    return picture.pixels[0].numel() > LARGE_PIXELS
