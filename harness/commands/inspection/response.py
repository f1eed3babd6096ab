"""Reads an encoder's filters off its response to an impulse."""

from itertools import product

import numpy as np
import torch
from torch import Tensor

from ...errors import InputError
from ...registry.contracts.networks import Encoder

GRID_SIDES = (64, 128, 256, 512)
CUT_ENERGY = 1e-4


@torch.no_grad()
def complex_bands(encoder: Encoder, image: Tensor) -> list[np.ndarray]:
    """For an image (1, H, W), one array (channels, h, w) per scale."""
    bands = encoder(image[None]).bands
    if not bands or not all(band.is_complex() for band in bands):
        raise InputError(
            f"The encoder {type(encoder).__name__} has {'real' if bands else 'no'} bands, so there is no phase to "
            "draw. Choose an encoder with complex bands; `harness list encoder` shows them all."
        )
    return [band[0].numpy(force=True) for band in bands]


def filters_of(encoder: Encoder) -> list[np.ndarray]:
    """Per scale, the filters (channels, side, side) at stride 1, centred on the smallest grid that holds them."""
    for side in GRID_SIDES:
        filters = _impulse_responses(encoder, side)
        if all(radius(scale) < 0.4 * side for scale in filters):
            break
    return filters


def _impulse_responses(encoder: Encoder, side: int) -> list[np.ndarray]:
    """A band at stride s holds every s-th tap. Impulses at s×s neighbouring pixels fill in the others."""
    at_rest = complex_bands(encoder, torch.zeros(1, side, side))
    strides = [[round(side / size) for size in band.shape[1:]] for band in at_rest]
    filters = [np.zeros((len(band), side, side), np.complex64) for band in at_rest]
    for row, column in product(*(range(max(along)) for along in zip(*strides, strict=True))):
        impulse = torch.zeros(1, side, side)
        impulse[0, side // 2 - row, side // 2 - column] = 1
        responses = complex_bands(encoder, impulse)
        for scale, response, rest, (down, across) in zip(filters, responses, at_rest, strides, strict=True):
            if row < down and column < across:
                taps = scale[:, row::down, column::across]
                height, width = np.minimum(taps.shape[1:], response.shape[1:])
                taps[:, :height, :width] = (response - rest)[:, :height, :width]
    return filters


def radius(filters: np.ndarray) -> int:
    """How far from the centre the square reaches that holds all but `CUT_ENERGY` of these filters."""
    offsets = np.abs(np.arange(filters.shape[-1]) - filters.shape[-1] // 2)
    rings = np.bincount(np.maximum.outer(offsets, offsets).ravel(), (np.abs(filters) ** 2).sum(0).ravel())
    return int(np.searchsorted(rings.cumsum(), (1 - CUT_ENERGY) * rings.sum()))


def gains(filters: np.ndarray) -> np.ndarray:
    """The size of the frequency responses on a fine grid, with frequency 0 at the centre."""
    side = max(256, filters.shape[-1])
    return np.abs(np.fft.fftshift(np.fft.fft2(filters, (side, side)), axes=(-2, -1)))


def direction(taps: np.ndarray) -> int:
    """Where one filter's wave travels, in degrees from 0 to 180, anticlockwise from the image's rows."""
    down, right = np.angle(np.vdot(taps[:-1], taps[1:])), np.angle(np.vdot(taps[:, :-1], taps[:, 1:]))
    return round(float(np.degrees(np.arctan2(-down, right)))) % 180
