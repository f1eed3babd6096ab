"""A noise level other than the trained one."""

from typing import Annotated

import torch
from pydantic import Field

import harness


class Noise:
    """Tests at another noise level, on the 0–255 scale. The task draws the noise; the model stays as it is."""

    revision = 1
    unit = "σ"
    targets = ("unmoved",)

    def __init__(self, sigma: Annotated[float, Field(ge=0, le=255)]) -> None:
        self.strength = sigma
        self.task_options = {"sigma": sigma}

    def __call__(self, case: harness.Case, generator: torch.Generator) -> harness.Perturbed:
        return harness.Perturbed(case.input, {"unmoved": (case.target, case.valid)})
