"""The perturbation `old`. The annotated arguments of its constructor are its options in a suite."""

import torch

import harness


class OldPerturbation:
    """Turns a share of the input's pixels black."""

    targets = ("unmoved",)

    def __init__(self, share: float = 0.02) -> None:
        self.strength = share

    def __call__(self, case: harness.Case, generator: torch.Generator) -> harness.Perturbed:
        """All chance comes from `generator`, so that every model meets the same input."""
        alive = torch.rand(case.input.shape[1:], generator=generator) >= self.strength
        return harness.Perturbed(case.input * alive, {"unmoved": (case.target, case.valid)})


@harness.hookimpl
def harness_perturbations():
    return {"old": OldPerturbation}
