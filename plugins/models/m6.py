"""The paper's network."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

import harness

from .layers import Block, resized

TRIAL_SIZE = 64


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
        self.bottleneck = nn.Conv2d(features.shape[1], width, 3, padding=1, bias=False)
        self.skips = nn.ModuleList(skip() for _ in bands)
        counts = [_trial(part, band).shape[1] for part, band in zip(self.skips, bands, strict=True)]
        self.gates = nn.ModuleList(gate(in_channels=count, out_channels=width) for count in counts)
        self.fusions = nn.ModuleList(
            nn.Sequential(Block(width + count, width), Block(width, width)) for count in counts
        )
        self.head = nn.Conv2d(width, out_channels, 1, bias=False)
        self.stride: int = getattr(self.encoder, "stride", 1)
        self.halo = self._halo([TRIAL_SIZE // maps.shape[-1] for maps in (features, *bands)])

    def _halo(self, strides: list[int]) -> int | None:
        """Unknown unless the encoder and the gates state theirs. A skip is taken to work pixel by pixel."""
        encoder = getattr(self.encoder, "halo", None)
        parts = [getattr(skip, "halo", 0) for skip in self.skips] + [getattr(g, "halo", None) for g in self.gates]
        known = [halo for halo in parts if halo is not None]
        if encoder is None or len(known) < len(parts):
            return None
        # The bottleneck reaches one cell, each fusion two, and each change of size one more.
        reach = strides[0] + 2 * sum(strides[1:]) + sum(stride for stride in strides if stride > 1)
        return int(encoder + reach + 2 * max(known, default=0) * max(strides))

    def statistics(self, x: Tensor, rows: slice, columns: slice) -> Tensor | None:
        measure = getattr(self.encoder, "statistics", None)
        return measure(x, rows, columns) if measure else None

    def detailed(self, x: Tensor, statistics: Tensor | None = None) -> harness.Prediction:
        features, bands = self.encoder(x) if statistics is None else self.encoder(x, statistics=statistics)
        u = self.bottleneck(features)
        skips, gains, levels = [], [], []
        for level in reversed(range(len(bands))):
            skip = self.skips[level](bands[level]).contiguous(memory_format=torch.channels_last)
            gain = self.gates[level](skip)
            u = self.fusions[level](torch.cat([resized(u, skip) * gain, skip], 1))
            skips.insert(0, skip)
            gains.insert(0, gain)
            levels.insert(0, u)
        output = resized(self.head(u), x)
        return harness.Prediction(x + output if self.residual else output, bands, skips, gains, levels)

    def forward(self, x: Tensor, statistics: Tensor | None = None) -> Tensor:
        return self.detailed(x, statistics).output


def _trial(part: nn.Module, x: Tensor):
    """A pass that leaves BatchNorm's statistics and the random generator as they were."""
    modes = {module: module.training for module in part.modules()}
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        result = part.eval()(x)
    for module, training in modes.items():
        module.training = training
    return result
