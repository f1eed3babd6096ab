"""Reads checkpoints as their authors publish them."""

from typing import Any

from torch import nn


def adopt_published(
    model: nn.Module, state: dict[str, Any], prefix: str, *_: Any, ignored: tuple[str, ...] = ()
) -> None:
    """A hook before loading, so that a checkpoint of the bare `model.network` fits too, by its name or by its path."""
    if not any(key.startswith(f"{prefix}network.") for key in state):
        published = dict(state.get("params", state))
        state.clear()
        state.update({f"{prefix}network.{key}": value for key, value in published.items() if not key.endswith(ignored)})
