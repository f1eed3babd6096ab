"""Digests of values and files, and the seeds derived from names."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python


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


def seed_from(*names: str | int) -> int:
    """A seed that depends only on these names, so that order and parallelism never change a result."""
    return int(digest(names)[:15], 16)
