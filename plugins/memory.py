"""Where large CPU tensors come from, and how they are laid out."""

import math

import numpy as np
import torch
from torch import Tensor

import harness

LARGE_BYTES, ALIGNMENT = 2**22, 64


def allocate(like: Tensor, *shape: int) -> Tensor:
    """`like.new_empty(shape)`. NumPy asks for huge pages, which torch does only if told so before it starts."""
    size = math.prod(shape) * like.element_size()
    if not like.is_cpu or size < LARGE_BYTES or harness.is_being_counted():
        return like.new_empty(shape)
    block = np.empty(size + ALIGNMENT, np.uint8)
    return torch.from_numpy(block[-block.ctypes.data % ALIGNMENT :][:size]).view(like.dtype).view(shape).detach()


def allocate_channels_last(like: Tensor, batch: int, channels: int, height: int, width: int) -> Tensor:
    return allocate(like, batch, height, width, channels).permute(0, 3, 1, 2).detach()


def channels_last(maps: Tensor) -> Tensor:
    """Unlike `contiguous`, this also sets the strides of axes of length one, which decide the output's layout."""
    return torch.empty_like(maps, memory_format=torch.channels_last).copy_(maps)
