"""Filtering of images that continue as their mirror image, with the edge pixel repeated, and its exact adjoint.

If a bank holds the mirror images of its kernels, every reflected copy of the image yields the same energy. The
operator's norm is then at most the bank's peak gain over all frequencies, whatever the image's size.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from ...memory import channels_last


def extended(x: Tensor, top: int, bottom: int, left: int, right: int) -> Tensor:
    """Margins of any width."""
    rows, columns = _sources(x.shape[2], top, bottom, x.device), _sources(x.shape[3], left, right, x.device)
    return x.index_select(2, rows).index_select(3, columns)


def correlate(x: Tensor, kernels: Tensor) -> Tensor:
    """From (N, 1, H, W) to (N, K, H, W), for kernels (K, size, size)."""
    return F.conv2d(extended(x, *[kernels.shape[-1] // 2] * 4), channels_last(kernels[:, None]))


def adjoint(maps: Tensor, kernels: Tensor) -> Tensor:
    """From (N, K, H, W) to (N, 1, H, W)."""
    size = kernels.shape[-1]
    # A convolution down to one channel wastes the vector lanes. So this first filters down the columns, into one
    # channel per horizontal offset, and then adds those up along the rows.
    offsets = F.conv2d(maps, channels_last(kernels.flip(1).permute(2, 0, 1)[..., None]), padding=(size - 1, 0))
    shifts = torch.eye(size, dtype=kernels.dtype, device=kernels.device).flip(0)[:, None, None]
    image = F.conv2d(offsets, channels_last(shifts), padding=(0, size - 1), groups=size).sum(1, keepdim=True)
    image = image.to(kernels.dtype)
    for dim in (2, 3):
        sources = _sources(maps.shape[dim], size // 2, size // 2, maps.device)
        image = torch.zeros_like(image.narrow(dim, 0, maps.shape[dim])).index_add(dim, sources, image)
    return image


def _sources(size: int, before: int, after: int, device: torch.device) -> Tensor:
    places = torch.arange(-before, size + after, device=device) % (2 * size)
    return torch.minimum(places, 2 * size - 1 - places)
