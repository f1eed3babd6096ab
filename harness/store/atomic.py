"""Files that are written whole or not at all."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yields a hidden name to write to, which replaces `path` only if the block ends well.

    Args:
        path: The file to make. Its folder is made too.

    Example:
        `with harness.written_whole(path) as partial: partial.write_bytes(content)`
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with written_whole(path) as partial:
        partial.write_bytes(content)


def writable_folder(folder: Path, option: str) -> Path:
    """Made and tried before any work, so that no work is done for nothing."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{option} {folder}: cannot write to this folder ({error.strerror}).") from None
    return folder
