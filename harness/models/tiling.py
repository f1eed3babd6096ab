"""Applies a model to a large image tile by tile."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..registry.contracts.calling import context_of, taken_by
from ..registry.contracts.networks import output_of
from ..registry.contracts.offers import NetworkOffers

TILE = 700
GUESSED_HALO, GUESSED_STRIDE, BLEND = 96, 32, 16
"""For a model that does not state its `halo`. Its tiles overlap by twice `BLEND` and fade into each other."""


class Span(NamedTuple):
    """One tile along one axis."""

    read: slice
    kept: slice

    @property
    def kept_within_read(self) -> slice:
        return slice(self.kept.start - self.read.start, self.kept.stop - self.read.start)


def tiles_exactly(model: Any) -> bool:
    return NetworkOffers.of(model).halo is not None


def apply_batch(model: Any, images: Tensor, device: torch.device, **shared: Tensor) -> Tensor:
    """From (N, C, H, W) to (N, C', H, W), both on the CPU."""
    # A copy, so that a model that works in place cannot change what the next one is given.
    output = output_of(model(images.to(device, copy=True), **shared))
    if output.shape[-2:] != images.shape[-2:] or output.ndim != 4:
        raise ValueError(f"the model turned {tuple(images.shape)} into {tuple(output.shape)}; it must keep the size")
    if not output.isfinite().all():
        raise FloatingPointError("the model's output holds NaN or infinity")
    return output.float().cpu()


def apply_whole(model: Any, image: Tensor, device: torch.device, **shared: Tensor) -> Tensor:
    return apply_batch(model, image[None], device, **shared)[0]


def apply_tiled(model: Any, image: Tensor, device: torch.device, tile: int = TILE) -> Tensor:
    halo, stride, blend = _geometry(model)
    tiles = list(itertools.product(*(_spans(side, tile, halo, stride, blend) for side in image.shape[1:])))
    if len(tiles) == 1:
        return apply_whole(model, image, device)
    shared = _whole_image_statistics(model, image, device, tile, halo, stride)
    output, coverage = torch.empty(0), torch.zeros(image.shape[1:])
    for rows, columns in tiles:
        part = apply_whole(model, image[:, rows.read, columns.read], device, **shared)
        output = output if output.numel() else torch.zeros(len(part), *image.shape[1:])
        weight = torch.outer(_fade(rows.kept, blend), _fade(columns.kept, blend))
        output[:, rows.kept, columns.kept] += weight * part[:, rows.kept_within_read, columns.kept_within_read]
        coverage[rows.kept, columns.kept] += weight
    return output.div_(coverage)


def _geometry(model: Any) -> tuple[int, int, int]:
    """Its tiles' halo, stride and blend."""
    offers = NetworkOffers.of(model)
    if offers.halo is None:
        return GUESSED_HALO, offers.stride or GUESSED_STRIDE, BLEND
    return offers.halo, offers.stride or 1, 0


def pixels_in_tiles(model: Any, image: Tensor) -> int:
    """How many its tiles hold in all, with their context."""
    spans = (_spans(side, TILE, *_geometry(model)) for side in image.shape[1:])
    return math.prod(sum(span.read.stop - span.read.start for span in along) for along in spans)


def _whole_image_statistics(
    model: Any, image: Tensor, device: torch.device, tile: int, halo: int, stride: int
) -> dict[str, Tensor]:
    if not NetworkOffers.of(model).statistics:
        return {}
    parts = []
    for rows, columns in itertools.product(*(_spans(side, tile, halo, stride, 0) for side in image.shape[1:])):
        x = image[None, :, rows.read, columns.read].to(device, copy=True)
        told = taken_by(model.statistics, context_of(model, x))
        parts.append(model.statistics(x, rows.kept_within_read, columns.kept_within_read, **told))
    return {} if parts[0] is None else {"statistics": torch.stack(parts).sum(0)}


def _spans(side: int, tile: int, halo: int, stride: int, blend: int) -> Iterator[Span]:
    """Tiles of about equal size, whose context starts on the model's grid."""
    count = 1 if side <= tile + 2 * halo else -(-side // tile)
    step = -(-side // (count * stride)) * stride
    for start in range(0, side, step):
        kept = slice(max(0, start - blend), min(side, start + step + blend))
        yield Span(slice(max(0, (kept.start - halo) // stride * stride), min(side, kept.stop + halo)), kept)


def _fade(kept: slice, blend: int) -> Tensor:
    from_edge = torch.arange(1.0, kept.stop - kept.start + 1)
    return torch.minimum(from_edge, from_edge.flip(0)).div(2 * blend + 1).clamp(max=1)
