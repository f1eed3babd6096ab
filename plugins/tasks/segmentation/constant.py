"""The control that every segmenter must beat."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field
from torch import Tensor, nn

import harness


class ConstantClass(nn.Module):
    """Gives every pixel the class `answer`, whatever the image."""

    revision = 1
    halo = 0
    note = "it gives every pixel one class; no other constant answer has a higher Dice on these masks"

    def __init__(self, out_channels: int, answer: Annotated[int, Field(ge=0)] = 1) -> None:
        super().__init__()
        self.classes, self.answer = out_channels, answer

    def forward(self, x: Tensor) -> Tensor:
        logits = x.new_zeros(len(x), self.classes, *x.shape[2:])
        logits[:, self.answer : self.answer + 1] = 1
        return logits


def best_constant_class(truths: Sequence[harness.Truth]) -> int:
    """By mean Dice, which is taken over the classes that the truth or the answer holds, the background aside."""
    shares = np.array([truth.shares for truth in truths])[:, 1:]
    dice = 2 * shares / (1 + shares) / np.maximum(1, np.count_nonzero(shares, axis=1))[:, None]
    return 1 + int(dice.sum(axis=0).argmax())
