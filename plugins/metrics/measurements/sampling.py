"""Picks the test inputs that a measurement looks at."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field
from torch import Tensor

ImageCount = Annotated[int, Field(ge=1)]
Side = Annotated[int, Field(ge=1, le=1024)]


def centres(inputs: Sequence[Tensor], images: int, size: int) -> Iterator[Tensor]:
    """Up to `images` inputs, evenly spread over the test set, each cut to at most `size`×`size` about its centre."""
    count = min(images, len(inputs))
    for position in range(count):
        x = inputs[position * len(inputs) // count]
        top, left = (max(side - size, 0) // 2 for side in x.shape[2:])
        yield x[..., top : top + size, left : left + size]
