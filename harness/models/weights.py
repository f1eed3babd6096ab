"""Weights that exist before a run: registered ones, trained models' folders, and bare checkpoint files."""

import json
import logging
import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from ..data.files import DataFiles
from ..errors import InputError, describe_exception
from ..registry.contracts.files import RemoteFile
from ..registry.contracts.offers import TaskOffers
from ..registry.options import located
from ..registry.registry import Registry
from ..registry.spec import Spec
from ..store.formats import require_readable
from ..store.records import Signature
from .rebuilding import TOLERANCE_ACROSS_MACHINES, agree, restored, trained_signature

WEIGHTS_FILE = "weights.safetensors"
MODEL_FILE = "model.json"


@dataclass(frozen=True)
class StoredWeights:
    name: str
    file: Path | RemoteFile
    model: Mapping[str, Any] | None = None
    task: Mapping[str, Any] | None = None
    trained_on: str = ""
    seen: Mapping[str, str] = field(default_factory=dict)
    """The likeness of each image that they were trained or chosen on, by the digest of its pixels, as far as known."""
    seed: int | None = None
    """Of the training, if it was ours."""
    signature: Signature | None = None
    convert: Callable[[dict[str, Any]], dict[str, torch.Tensor]] | None = None
    converter_code: str = ""
    """The digest of a user's code behind `convert`."""

    def fetch(self, files: DataFiles) -> Path:
        return self.file if isinstance(self.file, Path) else files.fetch(self.name, [self.file])[0]

    def trained_for(self, registry: Registry, where: str) -> dict[str, Any]:
        """The task's name and those of its options that shaped the training."""
        task = registry.resolve("task", self.task, where)
        unused = TaskOffers.of(task.build(cache=Path())).unused_in_training
        return {key: value for key, value in task.table.items() if key not in unused and value is not None}

    def restore(self, spec: Spec, arguments: Mapping[str, Any], files: DataFiles) -> torch.nn.Module:
        """The model with these weights. It is refused unless it is the model that they were trained in."""
        load = partial(self.load_into, files=files)
        if self.signature and self.seed is not None:
            now = trained_signature(spec, self.signature.arguments, self.seed, load)
            if not agree(self.signature.values, now, TOLERANCE_ACROSS_MACHINES):
                raise InputError(
                    f"{self.name}: the model no longer gives the results that it gave when it was trained. Its code, "
                    "or a file that it reads, has changed since. Go back to that version, or train it again."
                )
        return restored(spec, arguments, self.seed, load)

    def load_into(self, model: torch.nn.Module, files: DataFiles) -> None:
        path = self.fetch(files)
        try:
            state = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        except pickle.UnpicklingError:
            raise InputError(
                f"{path}: refused unread, because it holds more than tensors (a pickled object) or is no checkpoint. "
                "Save the model's state_dict() alone."
            ) from None
        except Exception as error:
            raise InputError(f"{path}: not a whole checkpoint ({type(error).__name__}).") from None
        try:
            model.load_state_dict(self.convert(state) if self.convert else state)
        except (RuntimeError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{path}: these weights do not fit the model. {describe_exception(error)[:400]}") from None


def find_weights(written: Any, where: str, registry: Registry, base: Path) -> StoredWeights:
    if not isinstance(written, str) or not written:
        raise InputError(f"{where} = {written!r}: should be a registered name or a path.")
    path = located(written, base, where)
    registered = any(plugin.name == written for plugin in registry.plugins("weights"))
    if not registered and (
        path.is_dir() or (path.name in (WEIGHTS_FILE, MODEL_FILE) and path.with_name(MODEL_FILE).exists())
    ):
        return _trained_model(path if path.is_dir() else path.parent, registry)
    if not registered and path.is_file():
        return StoredWeights(path.name, path)
    try:
        plugin = registry.find("weights", written)
    except InputError as error:
        raise InputError(f"{where}: {path} does not exist, and {error}") from None
    named = plugin.target
    if isinstance(named, Path):
        return replace(_trained_model(named, registry), name=str(written))
    model = {"name": named.model, **named.options}
    conversion = {"convert": named.convert, "converter_code": plugin.provider.code_digest} if named.convert else {}
    return StoredWeights(str(written), named.file, model, named.task, named.trained_on, **conversion)


def _trained_model(folder: Path, registry: Registry) -> StoredWeights:
    path = folder / MODEL_FILE
    if not (path.is_file() and (folder / WEIGHTS_FILE).is_file()):
        inner = sorted(
            str(found.parent) for depth in ("*", "*/*", "*/*/*") for found in folder.glob(f"{depth}/{MODEL_FILE}")
        )
        advice = f" Choose one of: {', '.join(inner[:5])}." if inner else ""
        raise InputError(f"{folder}: a trained model's folder holds {MODEL_FILE} and {WEIGHTS_FILE}.{advice}")
    try:
        about = json.loads(path.read_bytes())
        require_readable(about.get("format_version"), path)
        seen = dict.fromkeys(about["seen"], "") | about.get("likenesses", {})
        signature = Signature(**about["signature"]) if about.get("signature") else None
        details = about["model"], about["task"], about["trained_on"], seen, about["seed"], signature
        code = {(kind, name): version for kind, name, version in about["code"]}
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, AttributeError, TypeError):
        raise InputError(f"{path}: the file is damaged. Run its suite again to write it anew.") from None
    for (kind, name), version in code.items():
        offered = [plugin for plugin in registry.plugins(kind) if plugin.name == name]
        if any(version not in (plugin.code, plugin.provider.source_digest) for plugin in offered):
            logging.getLogger("harness").warning(f"{folder}: the code of the {kind} {name!r} changed after training.")
    return StoredWeights(f"{folder.parent.name}/{folder.name}", folder / WEIGHTS_FILE, *details)
