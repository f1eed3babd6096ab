"""Reads image files at full depth and upright."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ..store.ownership import users_files
from . import MAX_PIXELS

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm", ".pbm", ".pnm"})


@dataclass(frozen=True)
class Picture:
    """What `read_image` returns."""

    pixels: Tensor
    """float32 (C, H, W), grey or RGB, scaled by the range of the file's type."""
    levels: int | None
    """The largest value of the file's type (255, 65535), or None for float data."""

    def with_channels(self, channels: int) -> "Picture":
        """Grey (1) by BT.601 luma, or colour (3) by repeating grey."""
        if len(self.pixels) == channels:
            return self
        if channels == 3:
            return Picture(self.pixels.repeat(3, 1, 1), self.levels)
        red, green, blue = self.pixels.split(1)
        # BT.601 luma, arranged so that a grey pixel keeps its value exactly.
        grey = green + 0.299 * (red - green) + 0.114 * (blue - green)
        # Scored outputs are rounded to the file's depth, so the truth must lie on the same levels.
        return Picture((grey * self.levels).round() / self.levels if self.levels else grey, self.levels)


def decode(path: Path, flags: int = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR) -> np.ndarray:
    """The stored values as (H, W, C), in OpenCV's channel order."""
    try:
        content = np.fromfile(path, np.uint8)
        stored = cv2.imdecode(content, flags) if content.size else None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except cv2.error:
        raise InputError(f"{path}: its header claims an impossible size, or over {MAX_PIXELS:,} pixels.") from None
    if stored is None:
        raise InputError(f"{path}: not a whole image. The file is truncated, damaged or of an unknown format.")
    if stored.shape[0] * stored.shape[1] > MAX_PIXELS:
        raise InputError(f"{path}: it has over {MAX_PIXELS:,} pixels.")
    return np.atleast_3d(stored)


def read_image(path: Path, channels: int | None = None) -> Picture:
    """Reads an image at full depth, upright and without its alpha. A bad file raises `InputError`.

    Args:
        path: The file.
        channels: 1 turns colour grey by BT.601 luma, and 3 repeats grey. Default: as the file has it.
    """
    stored = decode(path)[..., :3][..., ::-1].transpose(2, 0, 1)
    if stored.dtype.kind == "i":
        raise InputError(f"{path}: signed {stored.dtype} pixels have no agreed range. Save them unsigned or as floats.")
    levels = int(np.iinfo(stored.dtype).max) if stored.dtype.kind == "u" else None
    pixels = torch.from_numpy(stored.astype(np.float32, order="C"))
    if levels is None and not pixels.isfinite().all():
        raise InputError(f"{path}: some pixels are NaN or infinite.")
    picture = Picture(pixels.div_(levels) if levels else pixels, levels)
    return picture.with_channels(channels) if channels else picture


def list_images(folder: Path) -> list[Path]:
    """The image files in a folder and its subfolders, sorted, without hidden ones and those that the harness wrote.

    Args:
        folder: It must hold an image, or `InputError` is raised.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder.")
    images = users_files(folder, lambda path: path.suffix.lower() in IMAGE_SUFFIXES)
    if not images:
        raise InputError(f"{folder}: the folder holds no image ({' '.join(sorted(IMAGE_SUFFIXES))}).")
    return images
