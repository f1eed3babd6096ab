"""Brings an image of any size to one that a network accepts."""

from torch import Tensor, nn


def padded(x: Tensor, multiple: int = 1, smallest: int = 1) -> Tensor:
    """Repeats the last row and column until each side is a multiple of `multiple`, and at least `smallest`."""
    sides = [max(side, smallest) for side in x.shape[-2:]]
    bottom, right = (side + -side % multiple - now for side, now in zip(sides, x.shape[-2:], strict=True))
    return nn.functional.pad(x, (0, right, 0, bottom), mode="replicate") if bottom or right else x
