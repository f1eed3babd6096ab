"""The store's files. Each is written whole, and carries a format version and a checksum."""

import hashlib
import json
import logging
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import safetensors.torch
import torch
from filelock import BaseFileLock, FileLock, Timeout
from pydantic import TypeAdapter
from torch import Tensor

from ..errors import InputError
from .atomic import write_bytes
from .formats import FORMAT_VERSION, require_readable
from .hashing import canonical_json
from .records import Record

R = TypeVar("R", bound=Record)
_METADATA_KEY = "harness"
_adapter: Any = cache(TypeAdapter)


class Damaged(Exception):
    pass


class Store:
    def __init__(self, root: str | Path | None = None) -> None:
        self.root = Path(root or os.environ.get("HARNESS_STORE") or "results/store").expanduser().resolve()
        self.cache = self.root / "cache"

    def path(self, kind: type[Record], key: str) -> Path:
        return self.root / kind.folder / f"{key}{kind.suffix}"

    def keys(self, kind: type[Record]) -> list[str]:
        return sorted(path.stem for path in (self.root / kind.folder).glob("[!.]*"))

    def write(self, key: str, record: Record) -> None:
        plain = {name: it.detach().to("cpu", copy=True).contiguous() for name, it in record.tensors.items()}
        fields = {name: value for name, value in vars(record).items() if name not in ("tensors", "checksum")}
        content = json.loads(canonical_json(fields))
        text = json.dumps({"format_version": FORMAT_VERSION, "checksum": _checksum(content, plain), "content": content})
        encoded = text.encode() if record.suffix == ".json" else safetensors.torch.save(plain, {_METADATA_KEY: text})
        write_bytes(self.path(type(record), key), encoded)

    def read(self, kind: type[R], key: str) -> R | None:
        """The record, if it is there and whole. A damaged one is named and set aside, so that its work is redone."""
        path = self.path(kind, key)
        try:
            return decode(kind, path.read_bytes(), path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except Damaged:
            message = f"{path} is damaged. It was moved to {self.set_aside(kind, key)}, and its work will be redone."
            logging.getLogger("harness").warning(message)
            return None

    def set_aside(self, kind: type[Record], key: str) -> Path:
        (self.root / "damaged").mkdir(exist_ok=True)
        return self.path(kind, key).replace(self.root / "damaged" / f"{kind.folder}-{key}{kind.suffix}")

    def remove(self, kind: type[Record], key: str) -> None:
        self.path(kind, key).unlink(missing_ok=True)

    def lock(self, key: str) -> BaseFileLock:
        """Held by whoever works on `key`. The system releases it when its process dies."""
        return FileLock(self.root / "locks" / key)

    def is_locked(self, key: str) -> bool:
        if not (self.root / "locks" / key).exists():
            return False
        try:
            with self.lock(key).acquire(blocking=False):
                return False
        except Timeout:
            return True

    def locked_keys(self) -> set[str]:
        return {path.name for path in (self.root / "locks").glob("[!.]*") if self.is_locked(path.name)}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def decode(kind: type[R], encoded: bytes, path: Path) -> R:
    try:
        tensors, text = {}, encoded
        if kind.suffix == ".safetensors":
            header = encoded[8 : 8 + int.from_bytes(encoded[:8], "little")]
            tensors, text = safetensors.torch.load(encoded), json.loads(header)["__metadata__"][_METADATA_KEY]
        envelope = json.loads(text)
        require_readable(envelope["format_version"] + 0, path)
        content, checksum = envelope["content"], envelope["checksum"]
        if checksum != _checksum(content, tensors):
            raise Damaged
        record: R = _adapter(kind).validate_python(content | {"tensors": tensors, "checksum": checksum})
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise Damaged from error
    return record


def _checksum(content: Any, tensors: Mapping[str, Tensor]) -> str:
    running = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        running.update(f"{name}{tensor.dtype}{tuple(tensor.shape)}".encode())
        running.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return running.hexdigest()[:24]
