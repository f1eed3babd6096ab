"""The loss `old`. The annotated arguments of its constructor are its options in a suite."""

import torch

import harness


class OldLoss(torch.nn.Module):
    """The Charbonnier loss: a smooth absolute error."""

    def __init__(self, epsilon: float = 1e-3) -> None:
        super().__init__()
        self.epsilon = epsilon

    def forward(self, prediction: harness.Prediction, target: torch.Tensor) -> torch.Tensor:
        return ((prediction.output - target) ** 2 + self.epsilon**2).sqrt().mean()


@harness.hookimpl
def harness_losses():
    return {"old": OldLoss}
