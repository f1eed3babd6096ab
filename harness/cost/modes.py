"""The state that a model is costed in."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Evaluation mode without gradients. Afterwards each module has the mode and the hooks that it had before."""
    before = [(m, m.training, m._forward_pre_hooks.copy(), m._forward_hooks.copy()) for m in model.modules()]
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, training, pre_hooks, hooks in before:
            module.training = training
            # fvcore leaves its hooks behind when a trace fails.
            for now, earlier in ((module._forward_pre_hooks, pre_hooks), (module._forward_hooks, hooks)):
                for key in now.keys() - earlier.keys():
                    del now[key]
