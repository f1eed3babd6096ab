"""A checksum within each image that the harness writes, by which it knows its own without a list beside them.

Programs go through a folder of results file by file, and would stumble over a list.
"""

import hashlib
import os
import zlib
from collections.abc import Iterable
from pathlib import Path

from .atomic import write_bytes

KEYWORD = b"scattering-harness\0"
_PNG_START, _PNG_END_BYTES = b"\x89PNG", 12
_SEAL_BYTES = 12 + len(KEYWORD) + 64


def write_sealed(path: Path, image: bytes) -> None:
    write_bytes(path, _sealed(image))


def is_sealed(path: Path) -> bool:
    """Whether the harness wrote this image, and nothing has changed it since."""
    if path.suffix not in (".png", ".tif") or not path.is_file():
        return False
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _SEAL_BYTES - _PNG_END_BYTES))
        if KEYWORD not in file.read():
            return False
    content = path.read_bytes()
    end = _place_of_seal(content)
    return content == _sealed(content[: end - _SEAL_BYTES] + content[end:])


def unsealed(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if os.path.lexists(path) and not is_sealed(path)]


def _sealed(image: bytes) -> bytes:
    """A text chunk, which a PNG has before its end. A TIFF may have any bytes after its own."""
    text = KEYWORD + hashlib.sha256(image).hexdigest().encode()
    chunk = len(text).to_bytes(4) + b"tEXt" + text + zlib.crc32(b"tEXt" + text).to_bytes(4)
    place = _place_of_seal(image)
    return image[:place] + chunk + image[place:]


def _place_of_seal(image: bytes) -> int:
    return len(image) - (_PNG_END_BYTES if image.startswith(_PNG_START) else 0)
