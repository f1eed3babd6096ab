"""Training batches, read from the resized copies and augmented on the training device."""

import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import grid_sample

from .masks import IGNORED

Augmentation = Literal["full", "upright", "none"]

ZOOM = 1.4
SHIFT = 0.1
UPRIGHT_DEGREES = 15
BRIGHTNESS = 1.25
CONTRAST = 1.5
COLOUR_CAST = 1.1

_LOADER = ThreadPoolExecutor(1)


@dataclass(frozen=True)
class MaskBatches:
    """Images (N, C, crop, crop) and class indices (N, 1, crop, crop), with −1 where a pixel is ignored."""

    files: Sequence[Path]
    crop: int
    augment: Augmentation
    device: torch.device
    _loading: dict[tuple[int, ...], Future[list[Tensor]]] = field(default_factory=dict)

    def prepare(self, positions: Sequence[int]) -> None:
        """A CPU has no core to spare for it. The batch before stays, for the other trainings of a group."""
        if self.device.type != "cpu" and tuple(positions) not in self._loading:
            for old in list(self._loading)[:-1]:
                del self._loading[old]
            self._loading[tuple(positions)] = _LOADER.submit(self._load, positions)

    def __call__(self, positions: Sequence[int], generator: torch.Generator, /) -> tuple[Tensor, Tensor]:
        loading = self._loading.get(tuple(positions))
        loaded = loading.result() if loading else self._load(positions)
        images, masks = (part.to(self.device, non_blocking=True) for part in loaded)
        if self.augment != "none":
            images, masks = _moved(images, masks, self.augment == "full", generator)
            images = _recoloured(images, generator)
        if self.crop < images.shape[-1]:
            corners = torch.randint(images.shape[-1] - self.crop + 1, (len(images), 2), generator=generator).tolist()
            images, masks = (_cropped(batch, corners, self.crop) for batch in (images, masks))
        return images, masks.long().masked_fill_(masks == IGNORED, -1)

    def _load(self, positions: Sequence[int]) -> list[Tensor]:
        copies = [load_file(self.files[position]) for position in positions]
        return [self._stacked([copy[part] for copy in copies]) for part in ("image", "mask")]

    def _stacked(self, items: list[Tensor]) -> Tensor:
        # From pinned memory, the copy overlaps with the step that the GPU is still working on.
        batch = torch.empty(len(items), *items[0].shape, dtype=items[0].dtype, pin_memory=self.device.type == "cuda")
        return torch.stack(items, out=batch)


def _cropped(batch: Tensor, corners: list[list[int]], side: int) -> Tensor:
    return torch.stack([item[:, y : y + side, x : x + side] for item, (y, x) in zip(batch, corners, strict=True)])


def _spread(generator: torch.Generator, *shape: int) -> Tensor:
    """Uniform in [−1, 1]."""
    return 2 * torch.rand(shape, generator=generator) - 1


def _moved(images: Tensor, masks: Tensor, any_way_up: bool, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """One random zoom, turn, mirror and shift for each image and its mask. Borders are reflected in both."""
    turn, zoom, mirror, right, down = _spread(generator, 5, len(images))
    angle = turn * math.radians(180 if any_way_up else UPRIGHT_DEGREES)
    cos, sin = ZOOM**zoom * angle.cos(), ZOOM**zoom * angle.sin()
    flip = torch.where(mirror < 0, -1.0, 1.0) if any_way_up else 1.0
    terms = torch.stack([flip * cos, flip * sin, -sin, cos, 2 * SHIFT * right, 2 * SHIFT * down])
    per_x, per_y, origin = terms.to(images.device, non_blocking=True).view(3, 2, -1, 1, 1)

    # Not affine_grid: its matrix product is slower, and autocast would round it to a few bits.
    centres = (2 * torch.arange(images.shape[-1], device=images.device) + 1) / images.shape[-1] - 1
    grid = torch.stack(tuple(per_x * centres + (per_y * centres[:, None] + origin)), dim=-1)
    return (
        grid_sample(images, grid, "bilinear", "reflection", align_corners=False),
        grid_sample(masks.float(), grid, "nearest", "reflection", align_corners=False),
    )


def _recoloured(images: Tensor, generator: torch.Generator) -> Tensor:
    count, channels = images.shape[:2]
    gain = BRIGHTNESS ** _spread(generator, count, 1) * COLOUR_CAST ** _spread(generator, count, channels)
    contrast = CONTRAST ** _spread(generator, count, 1)
    gain, contrast = (factor.to(images.device, non_blocking=True)[..., None, None] for factor in (gain, contrast))
    mean = images.mean((2, 3), keepdim=True)
    # Float files may hold values outside [0, 1], and those must survive.
    low, high = images.amin((1, 2, 3), keepdim=True).clamp(max=0), images.amax((1, 2, 3), keepdim=True).clamp(min=1)
    return images.mul_(gain * contrast).add_(gain * (1 - contrast) * mean).clamp_(low, high)
