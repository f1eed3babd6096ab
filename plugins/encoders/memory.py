"""Sizes of work that stay in cache, and large tensors without their page faults."""

import math

import numpy as np
import torch
from torch import Tensor

FFT_PIXELS = 2**17
"""In one batch of FFTs."""
PIECE_PIXELS = 20_000
"""In one piece of the features, which has up to L² channels."""
GPU_FACTOR = 64
LARGE_BYTES = 2**24


def fitting(budget: int, each: int, like: Tensor) -> int:
    """How many items of `each` pixels to work on at once. A GPU gains from large steps, and so does autograd."""
    return max(1, budget * (1 if like.is_cpu and not like.requires_grad else GPU_FACTOR) // each)


def spans(total: int, most: int) -> list[slice]:
    """The fewest slices of at most `most` items that cover `total`, of about equal length."""
    step = math.ceil(total / math.ceil(total / most))
    return [slice(start, min(start + step, total)) for start in range(0, total, step)]


def allocate(like: Tensor, *shape: int) -> Tensor:
    """`like.new_empty(shape)`. NumPy asks Linux for huge pages, which are six times quicker to touch first."""
    size = math.prod(shape) * like.element_size()
    if size < LARGE_BYTES or not like.is_cpu or torch.jit.is_tracing():
        return like.new_empty(shape)
    memory = np.empty(size + 64, np.uint8)
    aligned = memory[-memory.ctypes.data % 64 :][:size]
    return torch.from_numpy(aligned).view(like.dtype).view(shape)
