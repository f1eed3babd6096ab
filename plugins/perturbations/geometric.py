"""Translation, rotation, and random affine and elastic deformations."""

import math
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

import harness

from .warp import NoiseHandling, Source, Warp, sample

Degrees = Annotated[float, Field(ge=-360, le=360)]


class Translate(Warp):
    """Shifts the image. `direction` is in degrees: 0 is to the right, 90 is up."""

    revision = 1
    unit = "px"

    def __init__(
        self, pixels: Annotated[float, Field(ge=0, le=4096)], direction: Degrees = 0.0, noise: NoiseHandling = "kept"
    ) -> None:
        super().__init__(pixels, noise)
        self.shift = pixels * torch.tensor([math.cos(math.radians(direction)), -math.sin(math.radians(direction))])

    def source(self, half_size: Tensor, generator: torch.Generator) -> Source:
        return lambda points: points - self.shift


class Rotate(Warp):
    """Turns the image anticlockwise about its centre."""

    revision = 1
    unit = "°"

    def __init__(self, degrees: Degrees, noise: NoiseHandling = "kept") -> None:
        super().__init__(degrees, noise)

    def source(self, half_size: Tensor, generator: torch.Generator) -> Source:
        cos, sin = math.cos(math.radians(self.strength)), math.sin(math.radians(self.strength))
        return lambda points: points @ torch.tensor([[cos, sin], [-sin, cos]])


class Affine(Warp):
    """A random mix of scaling, shear and rotation about the centre, drawn for each image.

    The point u shows what was at u + Au, where the largest singular value of A is `strain`.
    """

    revision = 1

    def __init__(self, strain: Annotated[float, Field(ge=0, le=0.5)], noise: NoiseHandling = "kept") -> None:
        super().__init__(strain, noise)

    def source(self, half_size: Tensor, generator: torch.Generator) -> Source:
        matrix = torch.randn(2, 2, generator=generator)
        matrix *= self.strength / torch.linalg.matrix_norm(matrix, 2)
        return lambda points: points + points @ matrix


class Elastic(Warp):
    """A smooth random deformation, drawn for each image.

    Knots `spacing` pixels apart each move by `pixels` in a random direction; a bicubic surface joins them.
    """

    revision = 1
    unit = "px"

    def __init__(
        self,
        pixels: Annotated[float, Field(ge=0)],
        spacing: Annotated[float, Field(ge=2, le=4096)] = 32.0,
        noise: NoiseHandling = "kept",
    ) -> None:
        if pixels > spacing / 4:
            raise harness.InputError(
                f"elastic: pixels = {pixels:g} is over a quarter of spacing = {spacing:g}, so the image would fold "
                "over itself. Lower pixels or raise spacing."
            )
        super().__init__(pixels, noise)
        self.spacing = spacing

    def source(self, half_size: Tensor, generator: torch.Generator) -> Source:
        columns, rows = (2 * half_size / self.spacing).ceil().int().tolist()
        angles = 2 * math.pi * torch.rand(rows, columns, generator=generator)
        knots = self.strength * torch.stack([angles.cos(), angles.sin()])
        reach = torch.tensor([columns, rows]) * self.spacing / 2
        return lambda points: points + sample(knots, points / reach, "bicubic").permute(1, 2, 0)
