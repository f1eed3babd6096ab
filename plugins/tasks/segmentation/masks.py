"""Reads a mask file as class indices, or says why its values cannot be taken for classes."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

import harness

IGNORED = 255
"""Marks the pixels that do not count, whatever value the file uses for them."""

SOFT_EDGE = 3
"""How many pixels from an outline anti-aliasing may reach."""

BLACK, WHITE = (0, 0, 0), (255, 255, 255)


def read_mask(path: Path, classes: int, ignore: int | None) -> np.ndarray:
    """Upright class indices (H, W) as uint8, with `IGNORED` where the file holds `ignore`."""
    stored, lossy = _stored_values(path, binary=classes == 2)
    if lossy and (classes > 2 or ignore is not None):
        raise harness.InputError(f"{path}: JPEG changes class indices and ignore labels. Export the masks as PNG.")
    values = [value for value in _distinct(stored) if value != ignore]
    if not values:
        raise harness.InputError(f"{path}: every pixel is the ignore label, {ignore}, so there is nothing to score.")

    if set(values) <= set(range(1 if lossy else classes)):
        labels = stored.astype(np.uint8)
    elif classes == 2 and (set(values) <= {0, 255} or set(values) <= {0, 65535}):
        labels = (stored > 0).astype(np.uint8)
    elif classes == 2 and ignore is None and (hardened := _without_soft_edges(stored, lossy)) is not None:
        labels = hardened
    else:
        raise harness.InputError(f"{path}: {_why_refused(values, classes, lossy)}")
    if ignore is not None:
        labels[stored == ignore] = IGNORED
    return labels


def _stored_values(path: Path, binary: bool) -> tuple[np.ndarray, bool]:
    """One value per pixel, and whether the format is JPEG. Pillow, unlike OpenCV, keeps a palette's indices."""
    try:
        with Image.open(path) as file:
            lossy = file.format == "JPEG"
            image = ImageOps.exif_transpose(file)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise harness.InputError(f"{path}: not a readable mask ({error}). Save it as PNG.") from None

    stored = (
        _grey_of_colour_file(path)
        if image.mode in ("RGB", "RGBA", "CMYK")
        else np.asarray(image.getchannel(0) if image.mode in ("LA", "PA") else image)
    )
    if "A" in image.getbands() and np.ptp(stored) == 0 and np.ptp(np.asarray(image.getchannel("A"))) > 0:
        raise harness.InputError(f"{path}: the mask is drawn in transparency alone. Save it as white on black.")
    if image.mode == "P" and binary and _is_white_then_black(image):
        stored = stored == 0
    return (stored.astype(np.uint8) if stored.dtype == bool else stored), lossy


def _grey_of_colour_file(path: Path) -> np.ndarray:
    picture = harness.read_image(path)  # Pillow would cut 16-bit colour to 8 bits.
    if (picture.pixels != picture.pixels[0]).any():
        raise harness.InputError(
            f"{path}: its colours do not say which class is which. Save class indices as a grey or palette PNG."
        )
    grey = picture.pixels[0].numpy()
    return np.rint(grey * picture.levels).astype(np.min_scalar_type(picture.levels)) if picture.levels else grey


def _is_white_then_black(image: Image.Image) -> bool:
    """PNG optimisers store black-and-white pictures with a palette in any order; white is still the object."""
    colours = [tuple(colour) for colour in np.reshape(image.getpalette() or BLACK, (-1, 3))]
    return colours[0] == WHITE and set(colours[1:]) <= {BLACK}


def _distinct(stored: np.ndarray) -> list[float]:
    # Every value starts a run somewhere, and a mask has few runs, so this sorts almost nothing.
    flat = stored.ravel()
    values: list[float] = np.unique(np.append(flat[1:][flat[1:] != flat[:-1]], flat[0])).tolist()
    return values


def _without_soft_edges(stored: np.ndarray, lossy: bool) -> np.ndarray | None:
    """A black-and-white mask cut at half, if its greys lie only along the outline. A grey area may be a class."""
    white = {"uint8": 255, "uint16": 65535, "float32": 1}.get(stored.dtype.name)
    if white is None or not (stored.min() >= 0 and white / 2 < stored.max() <= white):
        return None
    ringing = white / 4 if lossy else 0
    grey = (stored > ringing) & (stored < white - ringing)
    around = np.ones((2 * SOFT_EDGE + 1,) * 2, np.uint8)
    on_outline = (cv2.erode(stored, around) < white / 4) & (cv2.dilate(stored, around) > white * 3 / 4)
    return (stored > white / 2).astype(np.uint8) if on_outline[grey].all() else None


def _why_refused(values: list[float], classes: int, lossy: bool) -> str:
    if lossy:
        return "a JPEG mask must be white on black, with grey only along its outlines. Export the masks as PNG."
    shown = ", ".join(f"{value:g}" for value in values[:8]) + (", …" if len(values) > 8 else "")
    allowed = "0 and 1, or 0 and 255" if classes == 2 else f"0 to {classes - 1}"
    return (
        f"it holds the values {shown}, but classes = {classes} allows {allowed}. Set the task's `classes`, name an "
        "unlabelled value with `ignore`, or store the classes as 0, 1, 2, …"
    )
