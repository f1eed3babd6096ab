"""The convolution block that gates and decoders share."""

import torch.nn.functional as F
from torch import Tensor, nn


class Block(nn.Module):
    """3×3 convolution, BatchNorm, activation. Outside training, BatchNorm is folded into the convolution."""

    def __init__(self, in_channels: int, out_channels: int, activation: nn.Module | None = None) -> None:
        super().__init__()
        self.conv = nn.Conv2d(in_channels, out_channels, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(out_channels)
        self.activation = activation or nn.ReLU(inplace=True)

    def forward(self, x: Tensor) -> Tensor:
        norm = self.norm
        # A single pixel has no batch statistics.
        if norm.running_var is None or norm.running_mean is None or (norm.training and x.numel() > x.shape[1]):
            y = norm(self.conv(x))
        else:
            scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
            weight = self.conv.weight * scale.view(-1, 1, 1, 1)
            y = F.conv2d(x, weight, norm.bias - norm.running_mean * scale, padding=1)
        activated: Tensor = self.activation(y)
        return activated
