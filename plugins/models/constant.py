"""The control that every segmenter must beat."""

from typing import Annotated

from pydantic import Field
from torch import Tensor, nn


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
