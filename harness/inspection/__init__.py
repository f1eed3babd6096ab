"""Pictures of what an encoder with complex bands does to an image."""

from collections.abc import Callable
from pathlib import Path

import torch

from ..atomic import written_whole
from ..contracts.networks import Encoder
from ..data.images import read_image
from ..errors import InputError
from . import figures
from .response import complex_bands, filters_of

LARGEST_SIDE = 512
"""An encoder builds all its features for the pixels that it is given, and no panel shows more."""


def inspect_image(image: Path, out: Path, encoder: Callable[..., Encoder]) -> list[Path]:
    """Draws the filters, their frequency coverage, amplitude and phase maps and the phase-energy overlay into `out`."""
    pixels = read_image(image, channels=1).pixels
    top, left = (max(side - LARGEST_SIDE, 0) // 2 for side in pixels.shape[1:])
    centre = pixels[:, top : top + LARGEST_SIDE, left : left + LARGEST_SIDE]
    subject = image.name + ("" if centre.shape == pixels.shape else f" (central {centre.shape[1]}×{centre.shape[2]})")

    built = encoder(in_channels=1)
    if isinstance(built, torch.nn.Module):
        built.eval()
    filters = filters_of(built)
    bands = complex_bands(built, centre)
    drawn = {
        "filters": figures.filter_bank(filters),
        "coverage": figures.coverage(filters),
        "amplitude": figures.amplitude_maps(bands, filters, subject),
        "phase": figures.phase_maps(bands, filters, subject),
        "overlay": figures.overlay(centre[0].numpy(), bands[0], subject),
    }
    paths = [out / f"{name}.png" for name in drawn]
    try:
        for path, figure in zip(paths, drawn.values(), strict=True):
            with written_whole(path) as draft:
                figure.savefig(draft, format="png", dpi=120)
    except OSError as error:
        raise InputError(f"{out}: cannot write the pictures there ({error.strerror}). Choose another --out.") from None
    return paths
