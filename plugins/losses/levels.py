"""Supervision of the decoder's inner levels."""

import torch
from torch import Tensor, nn

import harness


class LevelLoss(nn.Module):
    """The task's loss on a 1×1 head at each decoder level, averaged. The heads serve training only.

    The paper names a "skip" loss and never defines it; this is our reading.
    """

    revision = 1

    def __init__(self, out_channels: int, example: harness.Prediction, task_loss: harness.Loss) -> None:
        super().__init__()
        if not example.levels:
            raise harness.InputError(
                "The loss 'skip' needs a model that shows its decoder levels, such as m6. "
                "Give this model a `train.loss` without it."
            )
        self.heads = nn.ModuleList(nn.Conv2d(level.shape[1], out_channels, 1) for level in example.levels)
        self.task_loss = task_loss

    def forward(self, prediction: harness.Prediction, target: Tensor) -> Tensor:
        losses = []
        for head, level in zip(self.heads, prediction.levels, strict=True):
            output = nn.functional.interpolate(head(level.float()), prediction.output.shape[2:], mode="bilinear")
            losses.append(self.task_loss(harness.Prediction(output.float()), target))
        return torch.stack(losses).mean()
