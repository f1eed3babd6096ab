"""The densely self-guided wavelet network (Liu, Yan and Zhao, CVPR Workshops 2020)."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

import harness

from ..padding import padded

LEVELS = 3


def _haar_butterfly(x: Tensor) -> Tensor:
    """The orthonormal 2×2 Haar transform of each four adjacent channels. It is its own inverse."""
    a, b, c, d = x.reshape(len(x), -1, 4, *x.shape[2:]).unbind(2)
    top, bottom, top_detail, bottom_detail = a + b, c + d, a - b, c - d
    bands = [top + bottom, top_detail + bottom_detail, top - bottom, top_detail - bottom_detail]
    return torch.stack(bands, 2).flatten(1, 2) / 2


def haar_analysis(x: Tensor) -> Tensor:
    """From (N, C, H, W) to (N, 4C, H/2, W/2)."""
    return _haar_butterfly(functional.pixel_unshuffle(x, 2))


def haar_synthesis(x: Tensor) -> Tensor:
    return functional.pixel_shuffle(_haar_butterfly(x), 2)


def _link(in_channels: int, out_channels: int, size: int) -> nn.Module:
    """A convolution outside the dense blocks. The authors normalise these spectrally."""
    return spectral_norm(nn.Conv2d(in_channels, out_channels, size, padding=size // 2, bias=False))


class DenseBlock(nn.Module):
    """Three convolutions, each on all that came before it, added to the input."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = channels // 2
        shapes = [(channels, half), (channels + half, half), (2 * channels, channels)]
        self.first, self.second, self.third = (
            nn.Sequential(nn.Conv2d(*shape, 3, padding=1), nn.PReLU()) for shape in shapes
        )

    def forward(self, x: Tensor) -> Tensor:
        seen = torch.cat([x, self.first(x)], 1)
        seen = torch.cat([seen, self.second(seen)], 1)
        residual: Tensor = self.third(seen)
        return x + residual


class Branch(nn.Module):
    """One of the two full-size heads: two dense blocks, each with a further shortcut."""

    def __init__(self, channels: int, out_channels: int) -> None:
        super().__init__()
        self.mix = _link(channels, channels, 1)
        self.blocks = nn.ModuleList(DenseBlock(channels) for _ in range(2))
        self.head = _link(channels, out_channels, 3)

    def forward(self, x: Tensor) -> Tensor:
        x = self.mix(x)
        for block in self.blocks:
            x = x + block(x)
        output: Tensor = self.head(x)
        return output


class DSWN(nn.Module):
    """Dense residual blocks on three Haar levels, each level guided by the one below.

    `width` is the channel count of the full-size stem; the other stems have 1.6 times as many. 160 is the published
    network. The output is the mean of a branch that predicts the noise and one that predicts the image.
    """

    revision = 1
    stride = 2**LEVELS
    halo = 80

    def __init__(self, in_channels: int, out_channels: int, width: Annotated[int, Field(ge=2, le=320)] = 160) -> None:
        super().__init__()
        harness.require_image_to_image("dswn", in_channels, out_channels)
        deep = 2 * round(0.8 * width)
        stems = [width] + [deep] * LEVELS
        self.stems = nn.ModuleList(
            nn.Sequential(_link(in_channels * 4**level, channels, 3), nn.PReLU())
            for level, channels in enumerate(stems)
        )
        self.guides = nn.ModuleList(
            [
                nn.Sequential(DenseBlock(deep), _link(deep, 4 * deep, 3), nn.PReLU()),
                *(
                    nn.Sequential(
                        _link(2 * deep, 2 * deep, 1), DenseBlock(2 * deep), _link(2 * deep, 4 * above, 3), nn.PReLU()
                    )
                    for above in (deep, width)
                ),
            ]
        )
        self.noise = Branch(2 * width, out_channels)
        self.image = Branch(2 * width, out_channels)

    def forward(self, x: Tensor) -> Tensor:
        pyramid = [padded(x, self.stride)]
        for _ in range(LEVELS):
            pyramid.append(haar_analysis(pyramid[-1]))
        features, *finer = [stem(level) for stem, level in zip(self.stems, pyramid, strict=True)][::-1]
        for guide, own in zip(self.guides, finer, strict=True):
            features = torch.cat([haar_synthesis(guide(features)), own], 1)
        output: Tensor = (pyramid[0] - self.noise(features) + torch.tanh(self.image(features))) / 2
        return output[..., : x.shape[-2], : x.shape[-1]]
