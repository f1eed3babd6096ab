"""Photos that come with scikit-image, so that a first run needs no download."""

from importlib.resources import files
from pathlib import Path
from typing import Literal

import harness

PHOTOS = {
    "train": ("brick.png", "coffee.png", "grass.png", "gravel.png", "ihc.png", "motorcycle_left.png", "rocket.jpg"),
    "test": ("astronaut.png", "camera.png", "chelsea.png", "coins.png"),
}


class Photos:
    """Photos that scikit-image ships: seven to train on, and four others to test on."""

    revision = 1

    def __init__(self, split: Literal["train", "test"]) -> None:
        self.split = split
        self.name = f"photos_{split}"

    def samples(self) -> list[harness.Sample]:
        folder = Path(str(files("skimage"))) / "data"
        return [harness.Sample(name, folder / name) for name in PHOTOS[self.split]]
