"""Copies of samples in the store's cache, in a form that is quick to read."""

import contextlib
import hashlib
import logging
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

import harness


def copy_path(folder: Path, sources: Iterable[Path]) -> Path:
    """Named by the content of the files that it comes from."""
    return folder / f"{''.join(map(_digest, sources))}.safetensors"


def is_whole(path: Path) -> bool:
    """A damaged copy is named and set aside, so that it is made again."""
    try:
        with safe_open(path, "pt") as file:
            if _checksum({name: file.get_tensor(name) for name in file.keys()}) == file.metadata()["checksum"]:  # noqa: SIM118
                return True
    except FileNotFoundError:
        return False
    except (SafetensorError, OSError, KeyError, TypeError):
        pass
    aside = path.with_suffix(".damaged")
    with contextlib.suppress(FileNotFoundError):  # Another process was quicker.
        path.replace(aside)
        logging.getLogger("harness").warning(f"{path} is damaged. It was moved to {aside}, and is made again.")
    return False


def save_copy(path: Path, tensors: Mapping[str, Tensor]) -> None:
    with harness.written_whole(path) as partial:
        save_file(dict(tensors), partial, {"checksum": _checksum(tensors)})


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    return " ".join(f"{name}:{zlib.crc32(tensors[name].numpy().data)}" for name in sorted(tensors))


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:20]
    except OSError as error:
        raise harness.InputError(f"{path}: {error.strerror}.") from None
