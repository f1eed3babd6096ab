"""The store's files. Each is written whole, and carries a format version and a checksum."""

import hashlib
import json
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from filelock import BaseFileLock, FileLock, Timeout
from torch import Tensor

from ..atomic import write_bytes
from ..errors import InputError
from ..formats import FORMAT_VERSION, require_readable
from ..hashing import canonical_json

log = logging.getLogger("harness")

WITH_TENSORS = ("trainings", "checkpoints", "previews", "scorings")
KINDS = (*WITH_TENSORS, "evaluations", "failures", "costs", "probes", "surveys", "history", "submissions")
_METADATA_KEY = "harness"


@dataclass(frozen=True)
class Record:
    content: Any
    tensors: dict[str, Tensor]
    checksum: str


class Damaged(Exception):
    pass


class Store:
    def __init__(self, root: str | Path | None = None) -> None:
        self.root = Path(root or os.environ.get("HARNESS_STORE") or "results/store").expanduser().resolve()
        self.cache = self.root / "cache"

    def path(self, kind: str, key: str) -> Path:
        return self.root / kind / f"{key}{'.safetensors' if kind in WITH_TENSORS else '.json'}"

    def keys(self, kind: str) -> list[str]:
        return sorted(path.stem for path in (self.root / kind).glob("[!.]*"))

    def write(self, kind: str, key: str, content: Any, tensors: Mapping[str, Tensor] | None = None) -> None:
        plain = {name: t.detach().to("cpu", copy=True).contiguous() for name, t in (tensors or {}).items()}
        content = json.loads(canonical_json(content))
        text = json.dumps({"format_version": FORMAT_VERSION, "checksum": _checksum(content, plain), "content": content})
        encoded = safetensors.torch.save(plain, {_METADATA_KEY: text}) if kind in WITH_TENSORS else text.encode()
        write_bytes(self.path(kind, key), encoded)

    def read(self, kind: str, key: str) -> Record | None:
        """The record, if it is there and whole. A damaged one is named and set aside, so that its work is redone."""
        path = self.path(kind, key)
        try:
            return decode(path.read_bytes(), path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except Damaged:
            log.warning(f"{path} is damaged. It was moved to {self.set_aside(kind, key)}, and its work will be redone.")
            return None

    def set_aside(self, kind: str, key: str) -> Path:
        path = self.path(kind, key)
        (self.root / "damaged").mkdir(exist_ok=True)
        return path.replace(self.root / "damaged" / f"{kind}-{path.name}")

    def content(self, kind: str, key: str) -> Any:
        record = self.read(kind, key)
        return record.content if record else None

    def remove(self, kind: str, key: str) -> None:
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


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def decode(encoded: bytes, path: Path) -> Record:
    try:
        tensors, text = {}, encoded
        if path.suffix == ".safetensors":
            header = encoded[8 : 8 + int.from_bytes(encoded[:8], "little")]
            tensors, text = safetensors.torch.load(encoded), json.loads(header)["__metadata__"][_METADATA_KEY]
        envelope = json.loads(text)
        require_readable(envelope["format_version"] + 0, path)
        record = Record(envelope["content"], tensors, envelope["checksum"])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise Damaged from error
    if record.checksum != _checksum(record.content, tensors):
        raise Damaged
    return record


def _checksum(content: Any, tensors: Mapping[str, Tensor]) -> str:
    running = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        running.update(f"{name}{tensor.dtype}{tuple(tensor.shape)}".encode())
        running.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return running.hexdigest()[:24]
