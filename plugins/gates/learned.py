"""The paper's gate."""

from typing import Annotated, Literal

from pydantic import Field
from torch import nn

import harness

from ..layers import Block

ACTIVATIONS = {"relu": nn.ReLU, "sigmoid": nn.Sigmoid, "leaky_relu": nn.LeakyReLU}


class LearnedGate(nn.Sequential):
    """A gain per pixel and channel: 3×3 convolution, BatchNorm, activation, 3×3 convolution, sigmoid."""

    revision = 1
    halo = 2

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        hidden: Annotated[int, Field(ge=1, le=1024)] = 16,
        activation: Literal["relu", "sigmoid", "leaky_relu"] = "relu",
    ) -> None:
        if in_channels == 0:
            raise harness.InputError(
                'The gate "learned" reads the skip, and this skip has no channels. Set gate = "none" or "per_scale".'
            )
        super().__init__(
            Block(in_channels, hidden, ACTIVATIONS[activation]()),
            nn.Conv2d(hidden, out_channels, 3, padding=1, bias=False),
            nn.Sigmoid(),
        )
