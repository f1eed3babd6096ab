"""The denoiser that filters a tight frame by predicted gain maps, and its control without a frame."""

from typing import Literal, NamedTuple, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import harness

from ...memory import channels_last
from .frame import Angles, Scales, TightFrame
from .unet import BLOCKS, WIDTHS, Blocks, UNet, Widths

NOISE_UNIT = 0.2
"""Twice the usual noise. It only conditions the training: the model is never told the noise level."""
MID_GREY = 0.45
LOW_PASS_UNIT = 1 / 3
LOW_PASS_REACH = 0.05
"""The low-pass holds the brightness, so its gain must stay far closer to 1 than the others."""
FAINT_POWER = 0.2
"""In a band's own unit. Under this power a coefficient's phase is too uncertain to be turned."""
LEAST_POWER = 1e-12

Layer = TypeVar("Layer", bound=nn.Module)


class Filtering(NamedTuple):
    """All (N·C, bands, H, W). Of each coefficient c, `cuts`·c + `shifts` is removed."""

    bands: Tensor
    cuts: Tensor
    shifts: Tensor | None


class FrameGain(nn.Module):
    """A tight Morlet frame whose bands are multiplied by gain maps, which a U-Net predicts from those bands.

    A `real` gain is any number and a `unit` gain lies in [0, 1]. A `complex` gain may also turn the phase: it is
    g − s·c̄ / (|c|² + ε) for the coefficient c, with g real and s complex from the network.
    """

    revision = 1
    units: Tensor
    input_units: Tensor
    input_centres: Tensor
    reaches: Tensor

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        J: Scales = 2,
        L: Angles = 4,
        widths: Widths = WIDTHS,
        blocks: Blocks = BLOCKS,
        gains: Literal["complex", "real", "unit"] = "complex",
        inputs: Literal["complex", "amplitude"] = "complex",
    ) -> None:
        super().__init__()
        harness.require_image_to_image("frame_gain", in_channels, out_channels)
        self.gains, self.inputs = gains, inputs
        self.frame, self.network = TightFrame(J, L), UNet(widths, blocks)
        self.stride, self.halo = self.network.stride, self.network.halo + 2 * self.frame.radius

        units = NOISE_UNIT * self.frame.noise_levels()
        is_low = torch.arange(len(units)) == len(units) - 1
        input_units, centres = units.where(~is_low, LOW_PASS_UNIT), MID_GREY * is_low
        constants = {
            "units": units,
            "input_units": self._features(input_units[None], input_units[None, J * L :])[0].repeat(in_channels),
            "input_centres": self._features(centres[None], centres[None, J * L :])[0].repeat(in_channels),
            "reaches": torch.where(is_low, LOW_PASS_REACH, 1),
        }
        for name, values in constants.items():
            self.register_buffer(name, values, persistent=False)

        self.stem = nn.Linear(len(self.input_units), widths[0])
        self.cut = _zeroed(nn.Linear(widths[0], in_channels * (J * L + 2)))
        self.cut.bias.detach().view(in_channels, -1)[:, :-1] = 0 if gains == "unit" else 0.5
        self.shift = _zeroed(nn.Linear(widths[0], in_channels * len(units))) if gains == "complex" else None

    def forward(self, x: Tensor) -> Tensor:
        bands, cuts, shifts = self._filtering(x)
        removed = cuts * bands if shifts is None else shifts.addcmul_(cuts, bands)
        # The input stands for the synthesis of its bands, so that mixed precision rounds only what is removed.
        return x - self.frame.synthesise(removed)[..., : x.shape[2], : x.shape[3]].reshape(x.shape)

    def gain_maps(self, x: Tensor) -> dict[str, dict[str, Tensor]]:
        """By scale and angle, the gains (N, C, H, W); they are complex if the model's are."""
        bands, cuts, shifts = self._filtering(x)
        gains = 1 - cuts[:, self.frame.wavelet_count :]
        if shifts is not None:
            coefficients = self.frame.to_complex(bands)
            gains = gains - torch.where(coefficients == 0, 0, self.frame.to_complex(shifts) / coefficients)
        return self.frame.labelled(gains[..., : x.shape[2], : x.shape[3]].unflatten(0, x.shape[:2]))

    def _features(self, bands: Tensor, moduli: Tensor) -> Tensor:
        return torch.cat([bands, moduli], 1) if self.inputs == "complex" else moduli

    def _filtering(self, x: Tensor) -> Filtering:
        """Fixed factors go into the weights of the first and last layers, where they cost nothing."""
        colours = x.shape[1]
        bands = self.frame.analyse(self.network.fitted(x).flatten(0, 1)[:, None])
        powers = self.frame.powers(bands)
        features = self._features(bands, (powers + LEAST_POWER).sqrt_())
        weight = self.stem.weight / self.input_units
        bias = self.stem.bias - (weight * self.input_centres).sum(1)
        hidden = self.network(_pointwise(features.reshape(len(x), -1, *bands.shape[2:]), weight, bias))

        def head(weight: Tensor, bias: Tensor, factors: Tensor) -> Tensor:
            factors = factors.repeat(colours)
            return _pointwise(hidden, weight * factors[:, None], bias * factors).reshape(bands.shape)

        layer = [self.frame.per_band(p.unflatten(0, (colours, -1))).flatten(0, 1) for p in self.cut.parameters()]
        if self.gains == "unit":  # A sigmoid would saturate, and stall the training.
            angles = head(layer[0], layer[1], torch.ones_like(self.reaches))
            return Filtering(bands, (1 + angles.sin()) * (self.reaches / 2).to(angles).view(-1, 1, 1), None)
        cuts = head(layer[0], layer[1], self.reaches)
        if self.shift is None:
            return Filtering(bands, cuts, None)
        faint = (FAINT_POWER * self.units[self.frame.wavelet_count :] ** 2).to(powers).view(-1, 1, 1)
        certainty = self.frame.per_band(powers / (powers + faint))
        return Filtering(bands, cuts, head(self.shift.weight, self.shift.bias, self.units) * certainty)


class NoiseUNet(nn.Module):
    """The network of `frame_gain` without the frame: it reads the pixels and predicts the noise."""

    revision = 1

    def __init__(self, in_channels: int, out_channels: int, widths: Widths = WIDTHS, blocks: Blocks = BLOCKS) -> None:
        super().__init__()
        harness.require_image_to_image("noise_unet", in_channels, out_channels)
        self.stem = nn.Conv2d(in_channels, widths[0], 3, padding=1)
        self.network = UNet(widths, blocks)
        self.head = _zeroed(nn.Conv2d(widths[0], out_channels, 3, padding=1))
        self.stride, self.halo = self.network.stride, self.network.halo + 2

    def forward(self, x: Tensor) -> Tensor:
        features = self.stem(channels_last((self.network.fitted(x) - MID_GREY) / NOISE_UNIT))
        noise: Tensor = self.head(self.network(features))[..., : x.shape[2], : x.shape[3]]
        return x - NOISE_UNIT / 2 * noise.to(x.dtype)


def _pointwise(maps: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.conv2d(maps.contiguous(memory_format=torch.channels_last), weight[..., None, None], bias)


def _zeroed(layer: Layer) -> Layer:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer
