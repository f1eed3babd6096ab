"""Scores single images. All chance comes from the seed and the image's label, so every model meets the same."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..contracts.experiments import Case, Metric, Perturbation, Perturbed, Task
from ..data.survey import Image
from ..devices import full_float32, is_out_of_memory, seed_everything
from ..hashing import seed_from
from ..models.tiling import TILE, apply_tiled, apply_whole, tiles_exactly

SMALLEST_TILE = 32
LARGEST_WHOLE = 2**20
"""Pixels. A larger image goes in tiles if those give the same result, so that memory does not grow with it."""


def goes_in_tiles(model: torch.nn.Module, image: Tensor) -> bool:
    return image[0].numel() > LARGEST_WHOLE and tiles_exactly(model)


@dataclass(frozen=True)
class Scored:
    case: Case
    output: Tensor
    scores: dict[str, dict[str, float]]
    """By metric, then by target."""


@dataclass
class Scorer:
    model: torch.nn.Module
    task: Task
    device: torch.device
    seed: int
    metrics: Mapping[str, Metric]
    perturbation: Perturbation | None = None
    by_content: bool = False
    """Draws the chance from the image's content in place of its label, which a training must not depend on."""
    note: str = ""

    def case(self, image: Image) -> Case:
        return self.task.case(image.sample, self._generator("noise", image))

    def score(self, image: Image) -> Scored:
        case = self.case(image)
        perturbed = Perturbed(case.input, {"unmoved": (case.target, case.valid)})
        if self.perturbation:
            perturbed = self.perturbation(case, self._generator("perturbation", image))
        seed_everything(self._seed("model", image), self.device)
        with torch.no_grad(), full_float32():
            output = self.task.finish(self._apply(perturbed.input), replace(case, input=perturbed.input))
        if output.shape != case.target.shape:
            raise ValueError(
                f"the output has the shape {tuple(output.shape)}, and the truth {tuple(case.target.shape)}"
            )
        scores = {
            label: {name: float(metric(output, *truth)) for name, truth in perturbed.targets.items()}
            for label, metric in self.metrics.items()
        }
        for label, values in scores.items():
            if not all(map(math.isfinite, values.values())):
                raise FloatingPointError(f"{label} is NaN or infinite on {image.label}")
        return Scored(case, output, scores)

    def _generator(self, purpose: str, image: Image) -> torch.Generator:
        return torch.Generator().manual_seed(self._seed(purpose, image))

    def _seed(self, purpose: str, image: Image) -> int:
        return seed_from(purpose, self.seed, image.digest if self.by_content else image.label)

    def _apply(self, x: Tensor) -> Tensor:
        """The whole image if it fits in memory, else ever smaller tiles."""
        tile = TILE if goes_in_tiles(self.model, x) else None
        while True:
            try:
                return (
                    apply_tiled(self.model, x, self.device, tile) if tile else apply_whole(self.model, x, self.device)
                )
            except (MemoryError, RuntimeError) as error:
                tile = tile // 2 if tile else TILE
                if not is_out_of_memory(error) or tile < SMALLEST_TILE:
                    raise
            if not tiles_exactly(self.model):
                self.note = "memory ran out, so some images were scored in blended tiles"
