"""Pairs images with their masks or noisy shots by name, never by order."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import harness

PROBLEMS_SHOWN = 10


def _plain(name: str) -> str:
    """File systems disagree on case, and on how accents are stored."""
    return unicodedata.normalize("NFC", name).casefold()


@dataclass(frozen=True)
class Partners:
    """The files in `folder` that belong to images. `x.jpg` goes with `x` or `x` + an ending, in any format."""

    noun: str
    folder: Path
    endings: tuple[str, ...]

    def claims(self, file: Path, image_folder: Path) -> bool:
        """Whether a file found under `image_folder` is one of these, and so no image."""
        if self.folder == image_folder:
            return _plain(file.stem).endswith(self.endings)
        return self.folder.is_relative_to(image_folder) and file.is_relative_to(self.folder)

    def of(self, images: Sequence[Path], image_folder: Path) -> list[Path]:
        """One partner for each image. Raises `InputError` naming the images that have none, or several."""
        by_stem = defaultdict(list)
        for file in sorted(set(harness.list_images(self.folder)) - set(images)):
            by_stem[_plain(file.stem)].append(file)
        places = {(_plain(image.stem), image.parent) for image in images}
        namesakes = Counter(stem for stem, _ in places)

        partners, problems = [], []
        for image in images:
            stem = _plain(image.stem)
            named = [file for ending in ("", *self.endings) for file in by_stem[stem + ending]]
            mirror = self.folder / image.parent.relative_to(image_folder)
            found = [file for file in named if file.parent == mirror]
            if not found and namesakes[stem] == 1:
                found = named
            if len({file.with_suffix("") for file in found}) == 1:
                found = [file for file in found if _plain(file.suffix) == _plain(image.suffix)] or found
            if len(found) == 1:
                partners += found
            else:
                problems.append(self._problem(image, mirror, found))
        if len(problems) > PROBLEMS_SHOWN:
            problems[PROBLEMS_SHOWN:] = [f"{image_folder}: {len(problems) - PROBLEMS_SHOWN} more images are like that."]
        if problems:
            raise harness.InputError(*problems)
        return partners

    def _problem(self, image: Path, mirror: Path, found: Sequence[Path]) -> str:
        if found:
            return f"{image}: more than one {self.noun} has its name ({', '.join(map(str, found))}). Keep one."
        endings = self.endings if mirror == image.parent else ("", *self.endings)
        names = " or ".join(f"{image.stem}{ending}.png" for ending in endings)
        return f"{image}: it has no {self.noun}. Put {names} (or another image format) in {mirror}."


def masks_in(folder: Path) -> Partners:
    return Partners("mask", folder, ("_mask", "_segmentation"))


def noisy_shots_in(folder: Path) -> Partners:
    return Partners("noisy shot", folder, ("_noisy",))
