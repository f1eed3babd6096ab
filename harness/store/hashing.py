"""Digests of values and files, and the seeds derived from names."""

import hashlib
import json
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

SETTLED_NANOSECONDS = 2 * 10**9
"""A file system may give two writes within this time the same stamp."""


def canonical_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=_jsonable)


def _jsonable(value: Any) -> Any:
    return sorted(value) if isinstance(value, set | frozenset) else to_jsonable_python(value, fallback=_named)


def _named(value: Any) -> str:
    # The repr of a function holds its address, which would change the key in every process.
    return getattr(value, "__qualname__", None) or repr(value)


def digest(value: Any) -> str:
    return hashlib.sha256(canonical_json(value).encode(errors="surrogateescape")).hexdigest()[:24]


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def content_digest(file: Path) -> str:
    """The same as `file_digest`, but read only once while the file stays as it is. Empty if there is no such file."""
    try:
        status = file.stat()
        if time.time_ns() - status.st_ctime_ns < SETTLED_NANOSECONDS:
            return file_digest(file)
        return _digest_in_state(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError:
        return ""


@lru_cache(maxsize=2**16)
def _digest_in_state(file: Path, *state: int) -> str:
    return file_digest(file)


def seed_from(*names: str | int) -> int:
    """A seed that depends only on these names, so that order and parallelism never change a result."""
    return int(digest(names)[:15], 16)
