"""Scores single images. All chance comes from the seed and the image's label, so every model meets the same."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ...data.survey import Image
from ...models.devices import full_float32, seed_everything
from ...models.predictors import Predictor
from ...registry.contracts.experiments import Case, Metric, Perturbation, Perturbed, Task
from ...store.hashing import seed_from


@dataclass(frozen=True)
class Scored:
    case: Case
    output: Tensor
    scores: dict[str, dict[str, float]]
    """By metric, then by target."""


@dataclass
class Scorer:
    predictor: Predictor
    task: Task
    device: torch.device
    seed: int
    metrics: Mapping[str, Metric]
    perturbation: Perturbation | None = None
    by_content: bool = False
    """Draws the chance from the image's content in place of its label, which a training must not depend on."""

    def case(self, image: Image) -> Case:
        return self.task.case(image.sample, self._generator("noise", image))

    def score(self, image: Image) -> Scored:
        case = self.case(image)
        perturbed = Perturbed(case.input, {"unmoved": (case.target, case.valid)})
        if self.perturbation:
            perturbed = self.perturbation(case, self._generator("perturbation", image))
        seed_everything(self._seed("model", image), self.device)
        with torch.no_grad(), full_float32():
            output = self.task.finish(
                self.predictor(perturbed.input, image.label), replace(case, input=perturbed.input)
            )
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
