"""Large CPU tensors without their page faults.

Touching fresh memory costs ten times as much as filling it, and the C library gives large blocks back to the system
at once. So freed blocks are kept for the next call, as torch does on a GPU.
"""

import math
import threading
import weakref
from collections import deque

import numpy as np
import torch
from torch import Tensor

LARGE_BYTES = 2**22
KEPT_BYTES = 2**30
ALIGNMENT = 64

_free: deque[np.ndarray] = deque()
_lock = threading.RLock()


def is_traced() -> bool:
    """Whether operations are being recorded, as when they are counted."""
    return bool(torch.jit.is_tracing())  # type: ignore[attr-defined, no-untyped-call]


def allocate(like: Tensor, *shape: int) -> Tensor:
    """`like.new_empty(shape)`."""
    size = math.prod(shape) * like.element_size()
    if not (like.is_cpu and LARGE_BYTES <= size < KEPT_BYTES) or is_traced():
        return like.new_empty(shape)
    block = _take(size + ALIGNMENT)
    loan = block[-block.ctypes.data % ALIGNMENT :][:size]
    weakref.finalize(loan, _keep, block)  # The tensor's storage holds the loan for as long as any view needs it.
    return torch.from_numpy(loan).view(like.dtype).view(shape).detach()


def allocate_channels_last(like: Tensor, batch: int, channels: int, height: int, width: int) -> Tensor:
    return allocate(like, batch, height, width, channels).permute(0, 3, 1, 2).detach()


def channels_last(maps: Tensor) -> Tensor:
    """Unlike `contiguous`, this also sets the strides of axes of length one, which decide the output's layout."""
    return torch.empty_like(maps, memory_format=torch.channels_last).copy_(maps)


def _take(size: int) -> np.ndarray:
    with _lock:
        blocks = [_free.popleft() for _ in range(len(_free))]
        best = min((block for block in blocks if size <= len(block) <= 3 * size), key=len, default=None)
        if best is None:
            # The new block replaces those that it has outgrown. Its spare room costs nothing until it is touched.
            blocks = [block for block in blocks if not size / 3 <= len(block) < size]
            best = np.empty(size + size // 8, np.uint8)
        _free.extend(block for block in blocks if block is not best)
    return best


def _keep(block: np.ndarray) -> None:
    with _lock:
        _free.append(block)
        while sum(map(len, _free)) > KEPT_BYTES:
            _free.popleft()
