"""Between a file's own size and the size that the network sees."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import interpolate

import harness

from ..copies import copy_path, is_whole, save_copy
from .masks import read_mask


def resized(image: Tensor, size: tuple[int, int]) -> Tensor:
    shrinks = size[0] < image.shape[1] or size[1] < image.shape[2]
    return interpolate(image[None], size, mode="bilinear", antialias=shrinks)[0]


def as_seen(image: Tensor, channels: int, size: int) -> Tensor:
    """A grey or RGB image as the network gets it, in training, scoring and prediction alike."""
    return harness.Picture(resized(image, (size, size)), None).with_channels(channels).pixels.contiguous()


def classes_at(logits: Tensor, size: tuple[int, int]) -> Tensor:
    """The likeliest class (1, H, W) after resizing the logits. One class at a time, since a mask can be huge."""
    labels = torch.zeros(1, *size, dtype=torch.int64, device=logits.device)
    best = logits.new_zeros(())
    for index in range(1, len(logits)):
        lead = resized((logits[index] - logits[0])[None], size)
        labels.masked_fill_(lead > best, index)
        best = torch.maximum(best, lead)
    return labels


@dataclass(frozen=True)
class ResizedCopies:
    """Images and masks at the network's size, one file per sample, named by the content that they come from."""

    folder: Path
    size: int
    channels: int
    classes: int
    ignore: int | None

    def path(self, sample: harness.Sample) -> Path:
        """A safetensors file with `image`, `mask` and the classes' `shares` at full size, made now if need be."""
        folder = self.folder / f"{self.size}-{self.channels}-{self.classes}-{self.ignore}"
        if not is_whole(path := copy_path(folder, (sample.image, mask_file(sample)))):
            save_copy(path, self._resize(sample))
        return path

    def _resize(self, sample: harness.Sample) -> dict[str, Tensor]:
        image = harness.read_image(sample.image).pixels
        mask = torch.from_numpy(read_mask(mask_file(sample), self.classes, self.ignore))[None]
        if mask.shape[1:] != image.shape[1:]:
            raise harness.InputError(
                f"{sample.mask}: the mask is {mask.shape[2]}×{mask.shape[1]}, but {sample.image} is "
                f"{image.shape[2]}×{image.shape[1]} when upright. They must have one size."
            )
        counts = torch.bincount(mask.flatten(), minlength=self.classes)[: self.classes]
        return {
            "shares": counts.double() / counts.sum(),
            "image": as_seen(image, self.channels, self.size),
            "mask": interpolate(mask[None], self.size, mode="nearest-exact")[0].contiguous(),
        }


def mask_file(sample: harness.Sample) -> Path:
    if sample.mask is None:
        raise harness.InputError(
            f"{sample.image}: segmentation needs a mask for each image. Name the dataset's masks, as in "
            '{ name = "folder", path = "images", masks = "masks" }.'
        )
    return sample.mask
