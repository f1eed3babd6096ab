"""Whether gates attend to places, or are constant gains."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

import harness

from .sampling import ImageCount, Side, centres


class GateVariance:
    """Each gate's variance over the pixels of an image, averaged over channels and images. Level 0 is the finest."""

    revision = 1

    def __init__(self, images: ImageCount = 16, size: Side = 256) -> None:
        self.images, self.size = images, size

    @torch.no_grad()
    def measure(self, model: nn.Module, inputs: Sequence[Tensor]) -> dict[str, float]:
        variances = []
        for x in centres(inputs, self.images, self.size):
            gates = harness.prediction_of(model, x).gates
            if not gates:
                return {}
            variances.append([float(torch.atleast_2d(gate).var((-2, -1), correction=0).mean()) for gate in gates])
        return {f"gate_variance_{level}": sum(row) / len(row) for level, row in enumerate(zip(*variances, strict=True))}
