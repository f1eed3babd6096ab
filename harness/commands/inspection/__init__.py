"""Pictures of what an encoder with complex bands, or a model with gain maps, does to an image."""

import io
from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from matplotlib.figure import Figure

from ...data.images import read_image
from ...errors import InputError
from ...models.tiling import apply_whole
from ...registry.contracts.calling import context_of, taken_by
from ...registry.contracts.networks import Encoder
from ...registry.contracts.offers import NetworkOffers
from ...store.ownership import refuse_to_overwrite
from ...store.seals import unsealed, write_sealed
from . import figures
from .response import complex_bands, filters_of

LARGEST_SIDE = 512
"""An encoder builds all its features for the pixels that it is given, and no panel shows more."""


def inspect_image(image: Path, out: Path, encoder: Callable[..., Encoder]) -> list[Path]:
    """Draws the filters, their frequency coverage, amplitude and phase maps and the phase-energy overlay into `out`."""
    centre, subject = _centre(image, channels=1)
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
    return _saved(drawn, out)


def inspect_gains(image: Path, out: Path, model: torch.nn.Module, channels: int) -> list[Path]:
    """Draws the gain maps by which a model filters the image into `out`."""
    gain_maps = NetworkOffers.of(model).gain_maps
    if gain_maps is None:
        raise InputError(
            f"--model: a {type(model).__name__} has no gain maps to draw. `harness list weights` shows other models."
        )
    centre, subject = _centre(image, channels)
    with torch.no_grad():
        maps = gain_maps(centre[None], **taken_by(gain_maps, context_of(model, centre[None])))
        images = {"Input": centre, "Output": apply_whole(model, centre, centre.device)}
    kept = {row: {name: gain[0].real.mean(0).numpy() for name, gain in gains.items()} for row, gains in maps.items()}
    pictures = {name: pixels.permute(1, 2, 0).clamp(0, 1).numpy() for name, pixels in images.items()}
    return _saved({"gains": figures.gain_maps(kept, pictures, subject)}, out)


def _centre(image: Path, channels: int) -> tuple[torch.Tensor, str]:
    """The pixels to draw, and what to call them."""
    pixels = read_image(image, channels).pixels
    top, left = (max(side - LARGEST_SIDE, 0) // 2 for side in pixels.shape[1:])
    centre = pixels[:, top : top + LARGEST_SIDE, left : left + LARGEST_SIDE]
    subject = image.name + ("" if centre.shape == pixels.shape else f" (central {centre.shape[1]}×{centre.shape[2]})")
    return centre, subject


def _saved(drawn: Mapping[str, Figure], out: Path) -> list[Path]:
    paths = [out / f"{name}.png" for name in drawn]
    refuse_to_overwrite(unsealed(paths))
    try:
        for path, figure in zip(paths, drawn.values(), strict=True):
            figure.savefig(content := io.BytesIO(), format="png", dpi=120)
            write_sealed(path, content.getvalue())
    except OSError as error:
        raise InputError(f"{out}: cannot write the pictures there ({error.strerror}). Choose another --out.") from None
    return paths
