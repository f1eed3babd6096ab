"""The pictures of the gallery: input, truth, and each model's output and error."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from ...results.folder import Preview
from ...results.schema import UNPERTURBED
from ..model.table import Row, Section

FULL_ERROR = 50
"""The error, of 255, that is drawn brightest. It is the same for all models."""
ERROR_SHADES = 26
TRUTH, FOUND = (0, 255, 200), (255, 225, 0)
_MISTAKES = [(25, 25, 25), (150, 150, 150), (230, 159, 0), (86, 180, 233), (204, 121, 167)]
_KEYS = {
    False: f"Errors run from black (0) to white ({FULL_ERROR}/255 or more).",
    True: "Outlines: truth in turquoise, prediction in yellow. Errors: false in orange, missed in blue, "
    "wrong class in pink.",
}


@dataclass(frozen=True)
class View:
    row: Row
    score: str
    worst: bool
    output: Image.Image
    error: Image.Image


@dataclass
class Scene:
    """One test image."""

    label: str
    input: Image.Image
    truth: Image.Image
    key: str
    """What the colours mean."""
    views: list[View] = field(default_factory=list)

    def pictures(self) -> Iterator[Image.Image]:
        yield from (self.input, self.truth)
        for view in self.views:
            yield from (view.output, view.error)


def scenes_of(section: Section) -> list[Scene]:
    """Those that show the most models come first."""
    scenes: dict[tuple[str, int], Scene] = {}
    for row in (row for _, rows in section.groups() for row in rows if row.results):
        for preview in row.entry.previews if row.entry else ():
            arrays = preview.arrays()
            given, truth, output = arrays["input"], arrays["truth"], arrays["output"]
            masks = truth.ndim == 2
            # Folders whose first seeds differ show the same image under other noise.
            key = preview.image, hash(given.tobytes())
            if key not in scenes:
                target = _outlined(given, (truth, TRUTH)) if masks else _picture(truth)
                scenes[key] = Scene(preview.image, _picture(given), target, _KEYS[masks])
            shown = _outlined(given, (truth, TRUTH), (output, FOUND)) if masks else _picture(output)
            error = _mistakes(truth, output) if masks else _error(truth, output)
            scenes[key].views.append(View(row, _score(section, row, preview), preview.worst, shown, error))
    return sorted(scenes.values(), key=lambda scene: (-len(scene.views), any(view.worst for view in scene.views)))


def _score(section: Section, row: Row, preview: Preview) -> str:
    """The image's first metric, at the seed and fold that the picture is of."""
    assert row.entry
    for metric in section.metrics[:1]:
        by_seed = row.entry.scores.get((metric.name, UNPERTURBED), {})
        for by_fold in [values for seed, values in by_seed.items() if preview.seed in (seed, None)][:1]:
            values = by_fold[
                preview.fold or 0 :, [it.image for it in row.entry.tested.images.values()].index(preview.image)
            ]
            for value in values[np.isfinite(values)][:1]:
                return f"{metric.title} {value:.{3 if metric.digits is None else metric.digits}f} {metric.unit}".strip()
    return ""


def _picture(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0])


def _indexed(indices: np.ndarray, palette: np.ndarray) -> Image.Image:
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(palette.astype(np.uint8).tobytes())
    return picture


def _error(truth: np.ndarray, output: np.ndarray) -> Image.Image:
    error = np.abs(output.astype(np.int16) - truth).mean(axis=2) / FULL_ERROR
    shades = np.linspace(0, 255, ERROR_SHADES).repeat(3)
    return _indexed(np.rint(error.clip(0, 1) * (ERROR_SHADES - 1)), shades)


def _mistakes(truth: np.ndarray, output: np.ndarray) -> Image.Image:
    right = (truth == output) | (truth < 0)
    kinds = np.select([right & (truth <= 0), right, truth == 0, output == 0], [0, 1, 2, 3], 4)
    return _indexed(kinds, np.array(_MISTAKES))


def _outlined(image: np.ndarray, *masks: tuple[np.ndarray, tuple[int, int, int]]) -> Image.Image:
    pixels = np.array(_picture(image).convert("RGB"))
    for mask, colour in masks:
        padded = np.pad(mask, 1, mode="edge")
        neighbours = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
        pixels[np.any([mask != neighbour for neighbour in neighbours], axis=0)] = colour
    return Image.fromarray(pixels)
