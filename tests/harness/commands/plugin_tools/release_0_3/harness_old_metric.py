"""The metric `old`. The annotated arguments of its constructor are its options in a suite."""

import torch

import harness


class OldMetric:
    """Mean absolute error."""

    higher_is_better = False
    digits = 4

    def __call__(self, output: torch.Tensor, target: torch.Tensor, valid: torch.Tensor | None) -> float:
        """One image (C, H, W). `valid` (H, W) marks the pixels that count; None means all."""
        error = (output.float() - target.float()).abs()
        return float((error if valid is None else error[:, valid]).mean())


@harness.hookimpl
def harness_metrics():
    return {"old": OldMetric}
