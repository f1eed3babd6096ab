"""Finds published files in the user's data folder, or downloads them once into the cache."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from ..errors import InputError, Unavailable
from ..registry.contracts.files import RemoteFile
from ..store.ownership import claim

LARGE_DOWNLOAD = 10**9


class DataFiles:
    """The data folder, which is only read, and the download cache.

    Args:
        folder: Default: `HARNESS_DATA`.
        confirm: Asked before a download of a gigabyte or more. By default the answer is no.
    """

    def __init__(self, folder: str | Path | None = None, confirm: Callable[[str], bool] | None = None) -> None:
        import pooch

        folder = folder or os.environ.get("HARNESS_DATA")
        self.folder = Path(folder).expanduser().resolve() if folder else None
        if self.folder and not self.folder.is_dir():
            raise InputError(f"{self.folder}: the data folder (--data or HARNESS_DATA) does not exist.")
        self.cache = Path(os.environ.get("HARNESS_CACHE") or pooch.os_cache("scattering-harness"))
        self.confirm = confirm

    def existing(self, path: str) -> Path | None:
        """The file or folder at `path` within the data folder or else the cache, if there is one."""
        return next((root / path for root in (self.folder, self.cache) if root and (root / path).exists()), None)

    def fetch(self, name: str, files: Sequence[RemoteFile]) -> list[Path]:
        """Local copies of the files of `name`, checked by hash. Raises `Unavailable` if some cannot be had."""
        copies = {file: self.existing(file.path) for file in files}
        if changed := [copy for file, copy in copies.items() if copy and not file.matches(copy)]:
            raise InputError(
                f"{_some([str(path) for path in changed])}: not the published content of {name} (the hash differs), so "
                "scores would not be comparable. Delete or replace the file, or name your own copy by its path."
            )
        if missing := [file for file, copy in copies.items() if copy is None]:
            self._download(name, missing)
        return [copy or self.cache / file.path for file, copy in copies.items()]

    def _download(self, name: str, files: Sequence[RemoteFile]) -> None:
        import pooch

        size = sum(file.size for file in files)
        by_hand = (
            f"Put {_some([file.path for file in files])} under {self.folder or self.cache}, or under a folder that "
            f"you pass as --data. The source is {files[0].url}{' and its neighbours' if len(files) > 1 else ''}."
        )
        if os.environ.get("HARNESS_OFFLINE"):
            raise Unavailable(f"{name} is missing, and HARNESS_OFFLINE forbids downloads. {by_hand}")
        question = f"{name} needs a download of {size / 1e9:.1f} GB into {self.cache}."
        if size >= LARGE_DOWNLOAD and not (self.confirm and self.confirm(question)):
            raise Unavailable(f"{question} Run `harness data download {name}` first. Or: {by_hand}")
        claim(self.cache)
        pooch.get_logger().setLevel("WARNING")
        for file in files:
            target = self.cache / file.path
            try:
                pooch.retrieve(file.url, file.hash, target.name, target.parent, progressbar=file.size > 10**7)
            except (OSError, ValueError) as error:
                cause = "the content has the wrong hash" if "hash of downloaded" in str(error) else type(error).__name__
                raise Unavailable(f"{name} could not be downloaded ({cause}). {by_hand}") from error


def _some(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} … {names[-1]} ({len(names)} files)"
