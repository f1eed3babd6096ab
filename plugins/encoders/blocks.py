"""Sizes of work that stay in cache."""

import math

from torch import Tensor

FFT_PIXELS = 2**17
"""In one batch of FFTs."""
PIECE_PIXELS = 20_000
"""In one piece of the features, which has up to L² channels."""
GPU_FACTOR = 64


def fitting(budget: int, each: int, like: Tensor) -> int:
    """How many items of `each` pixels to work on at once. A GPU gains from large steps, and so does autograd."""
    return max(1, budget * (1 if like.is_cpu and not like.requires_grad else GPU_FACTOR) // each)


def spans(total: int, most: int) -> list[slice]:
    """The fewest slices of at most `most` items that cover `total`, of about equal length."""
    step = math.ceil(total / math.ceil(total / most))
    return [slice(start, min(start + step, total)) for start in range(0, total, step)]
