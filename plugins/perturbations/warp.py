"""Moves a case's input, truth and valid pixels along one map."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

import harness

NoiseHandling = Literal["kept", "interpolated"]
Source = Callable[[Tensor], Tensor]
"""For points (H, W, 2), where their content comes from. Both are (x, y) in input pixels from the centre, y down."""


class Warp(ABC):
    """A geometric change, scored against the unmoved and the moved truth on one valid region."""

    targets = ("unmoved", "moved")

    def __init__(self, strength: float, noise: NoiseHandling) -> None:
        self.strength, self.noise = strength, noise

    @abstractmethod
    def source(self, half_size: Tensor, generator: torch.Generator) -> Source:
        """The map for one image, whose input reaches `half_size` (x, y) from its centre."""

    def __call__(self, case: harness.Case, generator: torch.Generator) -> harness.Perturbed:
        half_size = torch.tensor([case.input.shape[2], case.input.shape[1]]) / 2
        source = self.source(half_size, generator)
        input_grid, target_grid = (source(_centres(x) * half_size) / half_size for x in (case.input, case.target))

        valid = _inside(target_grid)
        if case.valid is not None:
            valid &= case.valid & sample(case.valid[None].float(), target_grid, "nearest")[0].bool()
        if not valid.any():
            raise harness.InputError(
                f"A strength of {self.strength:g} leaves no pixel to score in an image of "
                f"{case.input.shape[1]}×{case.input.shape[2]}. Use a weaker perturbation."
            )

        if case.target.is_floating_point():
            truth = sample(case.target, target_grid, "bicubic").clamp(0, 1)
        else:
            truth = sample(case.target.float(), target_grid, "nearest").to(case.target.dtype)

        if self.noise == "kept" and case.target.is_floating_point() and case.target.shape == case.input.shape:
            noise = _carried(case.input - case.target, input_grid, generator)
            # Where the task clips its inputs, they must stay clipped.
            moved = (truth + noise).clamp(case.input.min(), case.input.max())
        else:
            moved = sample(case.input, input_grid, "bilinear")
        return harness.Perturbed(moved, {"unmoved": (case.target, valid), "moved": (truth, valid)})


def sample(image: Tensor, grid: Tensor, mode: str) -> Tensor:
    """Reads (C, H, W) at a grid whose ±1 are the image's edges. Beyond them the image is mirrored."""
    return functional.grid_sample(image[None], grid[None].to(image), mode, "reflection", align_corners=False)[0]


def _centres(image: Tensor) -> Tensor:
    rows, columns = ((2 * torch.arange(side) + 1) / side - 1 for side in image.shape[1:])
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1)


def _inside(grid: Tensor) -> Tensor:
    return (grid.abs() <= 1).all(-1)


def _carried(noise: Tensor, grid: Tensor, generator: torch.Generator) -> Tensor:
    """Each pixel takes the noise of the source pixel nearest to it, since interpolation would lower and colour it.

    Where several pixels take the same value, all but the first give it a random sign, which leaves them uncorrelated.
    """
    positions = torch.arange(noise[0].numel())
    origin = sample(positions.double().view(1, *noise.shape[1:]), grid, "nearest").long().flatten()
    inside = _inside(grid).flatten()
    first = torch.zeros_like(positions).scatter_reduce(0, origin[inside], positions[inside], "amin", include_self=False)
    flipped = inside & (first[origin] != positions) & (torch.rand(len(positions), generator=generator) < 0.5)
    carried = noise.flatten(1)[:, origin]
    return torch.where(flipped, -carried, carried).view(noise.shape)
