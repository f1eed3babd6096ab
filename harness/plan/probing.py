"""What must be known of a model before any work, and can only be learned by building it."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ..data.files import DataFiles
from ..errors import InputError
from ..models.weights import StoredWeights
from ..registry.contracts.calling import context_of
from ..registry.registry import Registry
from ..registry.spec import Spec, fixed_encoders
from ..store.hashing import digest
from ..store.records import Probe
from ..store.store import Store

REVISION = 3


class Crashed(Exception):
    """A worker process died."""

    def __str__(self) -> str:
        return "its worker process died, by a crash in native code or because the system ran out of memory"


@dataclass(frozen=True)
class Rehearsal:
    """A probe as plain data, for another process to try first."""

    key: str
    plugins: Sequence[Path]
    model: Mapping[str, Any]
    arguments: Mapping[str, Any]
    lone_image: Sequence[int] | None

    def __call__(self) -> None:
        with contextlib.suppress(Exception):  # The probe itself will meet it again, and word it.
            model = Registry(self.plugins).for_task(self.arguments).resolve("model", self.model, "model")
            _findings(model.build(**self.arguments), self.lone_image)


@dataclass(frozen=True)
class Prober:
    registry: Registry
    files: DataFiles
    store: Store
    rehearse: Callable[[Rehearsal], None]
    """Raises `Crashed` if building a user's model would take this process down."""

    def __call__(
        self,
        label: str,
        spec: Spec,
        arguments: Mapping[str, Any],
        weights: tuple[StoredWeights, str] | None = None,
        lone_image: Sequence[int] | None = None,
    ) -> Probe:
        """`weights` come with the digest of their content. `lone_image` is the shape of a batch of one."""
        key = digest([REVISION, spec.fingerprint, dict(arguments), weights and weights[1], lone_image])
        if stored := self.store.read(Probe, key):
            return stored
        if spec.is_foreign:
            self.rehearse(Rehearsal(key, self.registry.files, spec.table, dict(arguments), lone_image))
        model = spec.trial(f"models.{label}", **arguments)
        if not isinstance(model, torch.nn.Module):
            raise InputError(f"models.{label}: the model {spec.name!r} must be a torch.nn.Module.")
        if weights:
            weights[0].load_into(model, self.files)
        findings = _findings(model, lone_image)
        self.store.write(key, findings)
        return findings


def _findings(model: torch.nn.Module, lone_image: Sequence[int] | None) -> Probe:
    trainable = any(parameter.requires_grad for parameter in model.parameters())
    needs_two = lone_image is not None and _fails_on(model, 1, lone_image) and not _fails_on(model, 2, lone_image)
    return Probe(
        trainable=trainable,
        told=list(context_of(model, torch.empty(0))),
        needs_two_images=needs_two,
        parameters=sum(it.numel() for it in model.parameters() if not torch.nn.parameter.is_lazy(it)),
        fixed_encoders=[identity for _, identity in fixed_encoders(model)],
    )


def _fails_on(model: torch.nn.Module, count: int, shape: Sequence[int]) -> bool:
    try:
        with torch.no_grad():
            model.train()(torch.zeros(count, *shape))
    except Exception:
        return True
    return False
