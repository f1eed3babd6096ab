"""The version of everything that is stored: records, checkpoints, trained models, archives and cubes."""

from pathlib import Path
from typing import Any

from ..errors import InputError

FORMAT_VERSION = 1


def require_readable(version: Any, path: Path) -> None:
    if version is None:
        raise InputError(f"{path}: it has no format version, so the harness did not write it.")
    if int(version) > FORMAT_VERSION:
        raise InputError(
            f"{path}: it has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade scattering-harness."
        )
