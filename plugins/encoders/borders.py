"""Borders as if the image were reflected without end.

A reflection turns the angle θ into −θ, so a map of one angle continues as the mirrored map of another.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from .constants import constant


@constant
def mirror_of(angles: int, order: int, device: torch.device) -> Tensor:
    """For each path by (θ1) or by (θ1, θ2), among kymatio's angles, the index of its mirror image."""
    single = (2 * int(angles / 2 - 1) - torch.arange(angles)) % angles
    return (single if order == 1 else (angles * single[:, None] + single).flatten()).to(device)


def reflect(maps: Tensor, margin: int, mirror: Tensor | None = None) -> Tensor:
    """(N, C, H, W) of any size, with `margin` more pixels on each side."""
    return fill_margins(F.pad(maps, [margin] * 4), margin, mirror)


def interior(padded: Tensor, margin: int) -> Tensor:
    return padded[..., margin:-margin, margin:-margin]


def fill_margins(padded: Tensor, margin: int, mirror: Tensor | None) -> Tensor:
    """Writes the margins from the interior. `mirror` gives, for each channel, the one that continues it."""
    for dim, maps in ((3, padded[:, :, margin:-margin]), (2, padded)):
        size = maps.shape[dim] - 2 * margin
        done = 0
        while done < margin:
            first, end = margin - done, margin + size + done
            step = min(max(size - 1, 1), margin - done)
            # The edge pixel is the axis and is not repeated, unless it is the only one.
            axis = int(size > 1)
            for source, target in ((first + axis, first - step), (end - axis - step, end)):
                edge = maps.narrow(dim, source, step).flip(dim)
                maps.narrow(dim, target, step).copy_(edge if mirror is None else _permuted(edge, mirror))
            done += step
    return padded


def _permuted(maps: Tensor, order: Tensor) -> Tensor:
    if maps.stride(1) > 1:
        return maps.index_select(1, order)
    pixels = maps.permute(0, 2, 3, 1)  # Indexing the innermost axis is quick only in a matrix.
    return pixels.flatten(0, 2).index_select(1, order).view(pixels.shape).permute(0, 3, 1, 2)
