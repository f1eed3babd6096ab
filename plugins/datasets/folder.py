"""A user's own images."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field

import harness

from .pairing import masks_in, noisy_shots_in

UNTELLING_NAMES = frozenset({"images", "image", "imgs", "img", "clean", "gt", "data", "input", "inputs"})


class Folder:
    """The images in a folder and its subfolders, with masks or real noisy shots paired by name.

    `groups` says which patient an image belongs to: "subfolder", or a regular expression whose first group (or whole
    match) in the image's relative path names the patient. `label` is the dataset's name in results.
    """

    revision = 1

    def __init__(
        self,
        path: Path,
        masks: Path | None = None,
        noisy: Path | None = None,
        groups: Annotated[str, Field(min_length=1)] | None = None,
        label: Annotated[str, Field(min_length=1)] | None = None,
    ) -> None:
        self.path = path
        self.masks = masks_in(masks) if masks else None
        self.noisy = noisy_shots_in(noisy) if noisy else None
        self.groups = groups
        self.name = label or (f"{path.parent.name}-{path.name}" if path.name.lower() in UNTELLING_NAMES else path.name)
        try:
            self._pattern = re.compile("^([^/]+)/" if groups == "subfolder" else groups) if groups else None
        except re.error as error:
            raise harness.InputError(
                f'groups = {groups!r}: should be "subfolder" or a regular expression ({error}).'
            ) from None

    def samples(self) -> list[harness.Sample]:
        partners = [kind for kind in (self.masks, self.noisy) if kind]
        files = harness.list_images(self.path)
        images = [file for file in files if not any(kind.claims(file, self.path) for kind in partners)]
        if not images:
            raise harness.InputError(f"{self.path}: it holds only {partners[0].noun}s. `path` must lead to the images.")
        names = [image.relative_to(self.path).as_posix() for image in images]
        masks = self.masks.of(images, self.path) if self.masks else [None] * len(images)
        noisy = self.noisy.of(images, self.path) if self.noisy else [None] * len(images)
        return [
            harness.Sample(name, image, mask, shot, self._group(name))
            for name, image, mask, shot in zip(names, images, masks, noisy, strict=True)
        ]

    def _group(self, name: str) -> str | None:
        if self._pattern is None:
            return None
        match = self._pattern.search(name)
        if not match or not (group := match[1 if self._pattern.groups else 0]):
            raise harness.InputError(
                f"{self.path / name}: groups = {self.groups!r} finds no group in {name!r}. Every image needs one: "
                "use \"subfolder\" with one subfolder per patient, or a pattern such as '^([^_]+)_'."
            )
        return group
