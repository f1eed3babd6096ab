"""Losses on logits (N, classes, H, W) against class indices (N, 1, H, W). A negative index is ignored."""

import torch
from torch import Tensor, nn

import harness


def _logits(prediction: harness.Prediction, target: Tensor) -> Tensor:
    if target.is_floating_point():
        raise harness.InputError("The losses dice and cross_entropy need masks. For denoising, use l1 or l2.")
    logits = prediction.output.float()
    # A single channel is the object's logit against the background.
    return torch.cat([torch.zeros_like(logits), logits], 1) if logits.shape[1] == 1 else logits.contiguous()


class Dice(nn.Module):
    """Soft Dice: 1 − (2 Σ pt + 1) / (Σ p + Σ t + 1), averaged over images and over all classes but the background."""

    revision = 1

    def forward(self, prediction: harness.Prediction, target: Tensor) -> Tensor:
        predicted = _logits(prediction, target).softmax(1)[:, 1:] * (target >= 0)
        true = target == torch.arange(1, predicted.shape[1] + 1, device=target.device)[:, None, None]
        overlap = (predicted * true).sum((2, 3))
        return 1 - ((2 * overlap + 1) / (predicted.sum((2, 3)) + true.sum((2, 3)) + 1)).mean()


class CrossEntropy(nn.Module):
    """Cross-entropy, averaged over the pixels that count."""

    revision = 1

    def forward(self, prediction: harness.Prediction, target: Tensor) -> Tensor:
        likelihood = _logits(prediction, target).log_softmax(1).gather(1, target.clamp(min=0))
        counted = target >= 0
        return -(likelihood * counted).sum() / counted.sum().clamp(min=1)
