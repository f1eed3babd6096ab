"""The pluggy hooks. Each maps names to classes; `harness_weights` to `Weights`, or to a trained model's folder."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import pluggy

hookimpl = pluggy.HookimplMarker("harness")

SUPPLIED: Mapping[str, tuple[str, ...]] = {
    "encoder": ("in_channels",),
    "skip": (),
    "gate": ("in_channels", "out_channels"),
    "loss": ("out_channels", "example", "task_loss"),
    "dataset": ("files",),
    "perturbation": (),
    "model": ("in_channels", "out_channels", "noise_level"),
    "metric": ("out_channels",),
    "task": ("cache",),
}
"""For each kind, the constructor arguments that the core passes to a plugin that asks for them."""

KINDS = tuple(SUPPLIED)
PLURALS = {kind: f"{kind}s" for kind in KINDS} | {"loss": "losses", "weights": "weights"}


def hook_name(kind: str) -> str:
    return f"harness_{PLURALS[kind]}"


def hook_specifications() -> Any:
    @pluggy.HookspecMarker("harness")
    def offer() -> None: ...

    return SimpleNamespace(**{hook_name(kind): offer for kind in PLURALS})
