"""The state that a model is costed in."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Evaluation mode without gradients. Afterwards each module has the mode and the hooks that it had before."""
    modes = {module: module.training for module in model.modules()}
    # fvcore leaves its hooks behind when a trace fails, and torch has no public way to find them.
    tables = [getattr(module, name, {}) for module in modes for name in ("_forward_pre_hooks", "_forward_hooks")]
    before = [set(table) for table in tables]
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, training in modes.items():
            module.training = training
        for table, keys in zip(tables, before, strict=True):
            for key in table.keys() - keys:
                del table[key]
