"""The paper's network."""

import math
from itertools import pairwise
from typing import Annotated, Any

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

import harness

from ..layers import Block
from ..memory import allocate_channels_last
from .bottleneck import Bottleneck, Projection

TRIAL_SIZE = 64
STRIP_PIXELS = 40_000
STRIP_ROWS = 48


class M6(nn.Module):
    """An encoder, a bottleneck, and one gated decoder level per band; by default the paper's phase-aware network.

    From the coarsest band to the finest, U ← fusion([U ⊙ gate(S); S]) with S = skip(band). The lists `skips`, `gates`
    and `fusions` run from fine to coarse, like the bands. With `residual`, the head's output is added to the input.
    """

    revision = 1

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        encoder: Annotated[harness.Factory, harness.Slot("encoder", default="scattering")],
        skip: Annotated[harness.Factory, harness.Slot("skip", default="polar")],
        gate: Annotated[harness.Factory, harness.Slot("gate", default="learned")],
        width: Annotated[int, Field(ge=1, le=1024)] = 32,
        residual: bool = False,
    ) -> None:
        super().__init__()
        if residual and in_channels != out_channels:
            raise harness.InputError(
                f"residual = true adds the input to the output, but they have {in_channels} and {out_channels} "
                "channels. Set residual = false."
            )
        self.residual = residual
        self.encoder = encoder(in_channels=in_channels)
        features, bands = _trial(self.encoder, torch.zeros(1, in_channels, TRIAL_SIZE, TRIAL_SIZE))
        self.bottleneck = Bottleneck(features.shape[1], width)
        self.skips = nn.ModuleList(skip() for _ in bands)
        counts = [_trial(part, band).shape[1] for part, band in zip(self.skips, bands, strict=True)]
        self.gates = nn.ModuleList(gate(in_channels=count, out_channels=width) for count in counts)
        self.fusions = nn.ModuleList(
            nn.Sequential(Block(width + count, width), Block(width, width)) for count in counts
        )
        self.head = nn.Conv2d(width, out_channels, 1, bias=False)
        self.stride: int = getattr(self.encoder, "stride", 1)
        self.halo = self._halo(_stride(features), [_stride(band) for band in bands])

    def _level_halo(self, index: int) -> int | None:
        """In the band's own pixels. A skip is taken to work pixel by pixel unless it says otherwise; a gate is not."""
        skip, gate = getattr(self.skips[index], "halo", 0), getattr(self.gates[index], "halo", None)
        return None if skip is None or gate is None else int(skip + gate + 2)

    def _halo(self, feature_stride: int, band_strides: list[int]) -> int | None:
        encoder = getattr(self.encoder, "halo", None)
        levels = [self._level_halo(index) for index in range(len(band_strides))]
        if encoder is None or None in levels:
            return None
        # Gates work beside the bottleneck. After either come at most all fusions and all changes of size.
        gates = max(((halo or 0) - 2) * stride for halo, stride in zip([2, *levels], [0, *band_strides], strict=True))
        resizing = sum(stride for stride in (feature_stride, *band_strides) if stride > 1)
        return int(encoder + max(feature_stride, gates) + 2 * sum(band_strides) + 2 * resizing)

    def statistics(self, x: Tensor, rows: slice, columns: slice) -> Tensor | None:
        measure = getattr(self.encoder, "statistics", None)
        return measure(x, rows, columns) if measure else None

    def _encode(self, x: Tensor, statistics: Tensor | None) -> harness.Encoding:
        """The bottleneck's output, and the bands."""
        extras = {} if statistics is None else {"statistics": statistics}
        if getattr(self.encoder, "takes_collector", False):
            return harness.Encoding(*self.encoder(x, collector=Projection(self.bottleneck, x), **extras))
        features, bands = self.encoder(x, **extras)
        return harness.Encoding(self.bottleneck(features), bands)

    def _level(self, index: int, u: Tensor, band: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """One decoder level's skip, gains and output."""
        skip = self.skips[index](band).to(u.dtype, memory_format=torch.channels_last)
        gain = self.gates[index](skip)
        return skip, gain, self.fusions[index](torch.cat([_resized(u, skip) * gain, skip], 1))

    def _level_output(self, index: int, u: Tensor, band: Tensor) -> Tensor:
        """A CPU scores a large image in strips, which stay in cache and need no fresh memory."""
        batch, _, height, width = band.shape
        halo = self._level_halo(index)
        count = height // max(STRIP_ROWS, STRIP_PIXELS // (batch * width))
        scoring = u.is_cpu and not (self.training or u.requires_grad or harness.is_being_counted())
        if not scoring or halo is None or count < 2 or u.shape[2:] != band.shape[2:]:
            return self._level(index, u, band)[2]
        output = allocate_channels_last(u, *u.shape)
        for start, stop in pairwise(height * strip // count for strip in range(count + 1)):
            rows = slice(max(start - halo, 0), stop + halo)
            strip = self._level(index, u[:, :, rows], band[:, :, rows])[2]
            output[:, :, start:stop] = strip[:, :, start - rows.start : stop - rows.start]
        return output

    def _output(self, u: Tensor, x: Tensor) -> Tensor:
        # In full precision, as bfloat16 would round an image to about 8 bits.
        with torch.autocast(x.device.type, enabled=False):
            output = _resized(self.head(u.to(self.head.weight.dtype)), x).contiguous()
        return x + output if self.residual else output

    def forward(self, x: Tensor, statistics: Tensor | None = None) -> Tensor:
        u, bands = self._encode(x, statistics)
        for index in reversed(range(len(bands))):
            u = self._level_output(index, u, bands[index])
        return self._output(u, x)

    def detailed(self, x: Tensor) -> harness.Prediction:
        u, bands = self._encode(x, None)
        levels: list[tuple[Tensor, Tensor, Tensor]] = []
        for index in reversed(range(len(bands))):
            levels.insert(0, self._level(index, u, bands[index]))
            u = levels[0][2]
        return harness.Prediction(self._output(u, x), bands, *(list(maps) for maps in zip(*levels, strict=True)))


def _resized(maps: Tensor, like: Tensor) -> Tensor:
    return maps if maps.shape[2:] == like.shape[2:] else F.interpolate(maps, like.shape[2:], mode="bilinear")


def _stride(maps: Tensor) -> int:
    return math.ceil(TRIAL_SIZE / min(maps.shape[2:]))


def _trial(part: nn.Module, x: Tensor) -> Any:
    """A pass that leaves BatchNorm's statistics and the random generator as they were."""
    modes = {module: module.training for module in part.modules()}
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        result = part.eval()(x)
    for module, training in modes.items():
        module.training = training
    return result
