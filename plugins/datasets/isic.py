"""Skin lesions with clinicians' masks, from the ISIC challenges."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import harness

from .folder import Folder
from .isic_archives import ISIC2017, ISIC2018, PHOTO, Archives, Split, unpack
from .pairing import masks_in


class IsicSplit:
    """One split. A copy with more or fewer images than the published split gets another name in results."""

    revision = 1
    family: ClassVar[str]
    archives: ClassVar[Mapping[Split, Archives]]
    caveat = ""

    def __init__(
        self, files: harness.DataFiles | None = None, split: Split | None = None, path: Path | None = None
    ) -> None:
        self.files = files or harness.DataFiles()
        self.chosen = split
        self.path = path

    @property
    def split(self) -> Split:
        if self.chosen is None:
            raise harness.InputError(
                f'{self.family} needs a split: {{ name = "{self.family}", split = "train" }}, or "val", or "test".'
            )
        return self.chosen

    @property
    def name(self) -> str:
        return f"{self.family}-{self.chosen}{'-altered' if self._miscount else ''}" if self.chosen else self.family

    @property
    def note(self) -> str:
        return f"{self.caveat} {self._miscount}".strip()

    @cached_property
    def _miscount(self) -> str:
        if self.chosen is None or (found := self._local_count()) in (None, self.archives[self.split].images):
            return ""
        return f"This copy has {found} images, and the published split has {self.archives[self.split].images}."

    def _local_count(self) -> int | None:
        """How many images the copy at hand has. None if there is none yet."""
        raise NotImplementedError


class Official(IsicSplit):
    @property
    def downloads(self) -> list[harness.RemoteFile]:
        splits = [self.archives[self.chosen]] if self.chosen else self.archives.values()
        return [file for split in splits for file in (split.photos, split.masks)]

    def samples(self) -> list[harness.Sample]:
        photo_folder, mask_folder = self._folders()
        photos = _photos_in(photo_folder)
        masks = masks_in(mask_folder).of(photos, photo_folder)
        return [harness.Sample(photo.name, photo, mask) for photo, mask in zip(photos, masks, strict=True)]

    def _local_count(self) -> int | None:
        folder = self._unpacked(self.archives[self.split].photos)
        return len(_photos_in(folder)) if folder else None

    def _folders(self) -> list[Path]:
        wanted = [self.archives[self.split].photos, self.archives[self.split].masks]
        absent = [file for file in wanted if not (self._unpacked(file) or self._local(file, ".zip"))]
        if absent and self.path:
            names = " and ".join(Path(file.path).stem for file in absent)
            raise harness.InputError(f"{self.path}: it should hold {names}, unpacked or as .zip.")
        self.files.fetch(self.family, absent)
        return [self._unpacked(file) or self._unpack(file) for file in wanted]

    def _unpack(self, file: harness.RemoteFile) -> Path:
        archive = self._local(file, ".zip")
        if archive is None or not file.matches(archive):
            raise harness.InputError(f"{archive}: not the published archive (the hash differs). Download it again.")
        return unpack(archive, self._cached(file))

    def _cached(self, file: harness.RemoteFile) -> Path:
        return self.files.cache / Path(file.path).with_suffix("")

    def _unpacked(self, file: harness.RemoteFile) -> Path | None:
        # The cache stands in for a user's archive, but never for a `path` that holds nothing.
        cached = self._cached(file).is_dir() and self._local(file, ".zip")
        return self._local(file, "") or (self._cached(file) if cached else None)

    def _local(self, file: harness.RemoteFile, suffix: str) -> Path | None:
        name = Path(file.path).stem + suffix
        if self.path:
            return self.path / name if (self.path / name).exists() else None
        return self.files.existing(f"{self.family}/{name}") or self.files.existing(name)


def _photos_in(folder: Path) -> list[Path]:
    photos = [file for file in harness.list_images(folder) if PHOTO.fullmatch(file.name)]
    if not photos:
        raise harness.InputError(f"{folder}: it holds no photo named like ISIC_0000000.jpg.")
    return photos


class Isic2017(Official):
    """ISIC 2017 skin lesions: 2000 training, 150 validation and 600 test photos (about 12 GB).

    `path` is a folder that already holds the official archives, unpacked or not.
    """

    family = "isic2017"
    archives = ISIC2017


class Isic2018(Official):
    """ISIC 2018 skin lesions, task 1: 2594 training, 100 validation and 1000 test photos (about 13 GB).

    `path` is a folder that already holds the official archives, unpacked or not.
    """

    family = "isic2018"
    archives = ISIC2018


class Isic2017Resized(IsicSplit):
    """A third party's copy of ISIC 2017 at 256×192, in the data folder or at `path`. It has no download."""

    family = "isic2017_256"
    archives = ISIC2017
    caveat = (
        "A copy of ISIC 2017 resized to 256×192, with its own file numbers and masks thresholded again from JPEG. "
        "Its scores are not the challenge's."
    )

    def samples(self) -> list[harness.Sample]:
        folder = self._folder()
        if folder is None:
            raise harness.Unavailable(
                f"{self.family} has no download. Put its {self.split}/images and {self.split}/masks in a folder named "
                f"{self.family} under --data, as docs/segmentation.md describes, or use isic2017."
            )
        return Folder(folder / "images", folder / "masks").samples()

    def _local_count(self) -> int | None:
        folder = self._folder()
        return len(harness.list_images(folder / "images")) if folder else None

    def _folder(self) -> Path | None:
        return self.path / self.split if self.path else self.files.existing(f"{self.family}/{self.split}")
