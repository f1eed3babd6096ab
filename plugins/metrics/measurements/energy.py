"""How the energy of scattering features is spread over their orders."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .sampling import ImageCount, Side, centres


class OrderEnergy:
    """Each scattering order's share of the features' summed squares, over all images together."""

    revision = 1

    def __init__(self, images: ImageCount = 16, size: Side = 256) -> None:
        self.images, self.size = images, size

    @torch.no_grad()
    def measure(self, model: nn.Module, inputs: Sequence[Tensor]) -> dict[str, float]:
        encoder: Any = getattr(model, "encoder", None)
        if not hasattr(encoder, "order_channels") or not inputs:
            return {}
        crops = centres(inputs, self.images, self.size)
        energy = torch.stack([encoder(x).features.square().sum((0, 2, 3)).double().cpu() for x in crops]).sum(0)
        shares = energy / energy.sum().clamp(min=torch.finfo(energy.dtype).tiny)
        return {
            f"order_energy_{order}": float(shares[list(channels)].sum())
            for order, channels in enumerate(encoder.order_channels)
        }
