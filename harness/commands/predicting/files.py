"""Reads, processes and writes files, the small ones several at a time."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from ...data.images import Picture, decode, read_image
from ...errors import InputError, describe_exception
from ...execution.control import Control
from ...registry.contracts.experiments import Task
from ...store.seals import write_sealed
from .batching import BATCH_PIXELS, predict_images

PLAUSIBLE_FLOATS = (-2, 3)
"""[0, 1] with room for heavy noise."""
# Left to itself, OpenCV 4 stores float colour in a lossy encoding.
_ENCODER_OPTIONS = {".png": [], ".tif": [cv2.IMWRITE_TIFF_COMPRESSION, cv2.IMWRITE_TIFF_COMPRESSION_NONE]}
_STORED_TYPES = {255: np.uint8, 65535: np.uint16}


def predict_files(
    model: torch.nn.Module, task: Task, stems: Mapping[Path, Path], device: torch.device, control: Control
) -> list[str]:
    """Goes on past a bad file. Returns what went wrong."""
    problems: dict[Path, str] = {}
    paths, held = list(stems), dict[Path, Picture]()
    model.to(device)

    @contextmanager
    def noting_failure(path: Path) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = describe_exception(error)
            problems[path] = cause if str(path) in cause else f"{path}: {cause}"

    def finish(pictures: Mapping[Path, Picture]) -> None:
        results: dict[Path, Tensor] = {}
        if len(pictures) > 1:
            with suppress(Exception):  # One by one, the file at fault will show.
                images = [picture.pixels for picture in pictures.values()]
                results = dict(zip(pictures, predict_images(model, task, images, device), strict=True))
        for path, picture in pictures.items():
            with noting_failure(path):
                result = results[path] if results else predict_images(model, task, [picture.pixels], device)[0]
                suffix, pixels = _stored_form(result, picture, path, task)
            if path not in problems:
                content = cv2.imencode(suffix, pixels, _ENCODER_OPTIONS[suffix])[1].tobytes()
                write_sealed(Path(f"{stems[path]}{suffix}"), content)

    for index in control.counting("predicting", len(paths)):
        with noting_failure(paths[index]):
            held[paths[index]] = _read(paths[index])
        if index + 1 == len(paths) or sum(picture.pixels[0].numel() for picture in held.values()) >= BATCH_PIXELS:
            finish(held)
            held = {}
    return [problems[path] for path in paths if path in problems]


def _read(path: Path) -> Picture:
    picture = read_image(path)
    low, high = picture.pixels.aminmax()
    if low < PLAUSIBLE_FLOATS[0] or high > PLAUSIBLE_FLOATS[1]:
        raise InputError(f"{path}: its values run from {low:g} to {high:g}. Scale float images to [0, 1].")
    return picture


def _stored_form(result: Tensor, picture: Picture, path: Path, task: Task) -> tuple[str, np.ndarray]:
    if not result.is_floating_point():
        return ".png", _class_map(result, task.model_arguments["out_channels"])
    stored_type = _STORED_TYPES.get(picture.levels or 0)
    pixels = result.flip(0).permute(1, 2, 0).numpy()
    if (alpha := _alpha(path)) is not None:
        colour = np.broadcast_to(pixels, (*alpha.shape, 3))
        pixels = np.dstack([colour, (alpha / (picture.levels or 1)).astype(np.float32)])
    if not (picture.levels and stored_type):
        return ".tif", np.ascontiguousarray(pixels)
    return ".png", (pixels.clip(0, 1) * picture.levels).round().astype(stored_type, order="C")


def _class_map(indices: Tensor, classes: int) -> np.ndarray:
    """Two classes are written as 0 and 255, so that the mask can be seen; more as their indices."""
    return (indices[0] * (255 if classes <= 2 else 1)).numpy().astype(np.uint8 if classes <= 256 else np.uint16)


def _alpha(path: Path) -> np.ndarray | None:
    """OpenCV gives alpha only together with ignoring the EXIF orientation, so it is turned to match the colours."""
    stored = decode(path, cv2.IMREAD_UNCHANGED)
    if stored.shape[2] not in (2, 4):
        return None
    upright = decode(path)[..., 0]
    turned = [np.rot90(side, turns) for side in (stored, stored[:, ::-1]) for turns in range(4)]
    return next((each for each in turned if np.array_equal(each[..., 0], upright)), stored)[..., -1]
