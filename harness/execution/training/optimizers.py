"""The optimisers that `train.optimizer` names."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from ...store.store import under
from ...suite.tables import Train

MUON_MOMENTUM = 0.9
MUON_LEAST_CHANNELS = 8
"""Muon is made for hidden layers. This leaves out a network's first and last, and depthwise ones."""


class Optimizer:
    """Adam or AdamW for all parameters; or, with `muon`, Muon for the hidden convolutions and AdamW for the rest."""

    def __init__(self, parameters: Sequence[Tensor], train: Train) -> None:
        self.parameters = parameters
        kernels = [parameter for parameter in parameters if train.optimizer == "muon" and _suits_muon(parameter)]
        others = [parameter for parameter in parameters if not any(parameter is kernel for kernel in kernels)]
        # torch's Muon takes only matrices, so it is given views of the kernels.
        self.matrices = {kernel: _as_matrix(kernel.detach(), kernel) for kernel in kernels}
        self.parts: dict[str, torch.optim.Optimizer] = {}
        if others:
            adam = torch.optim.Adam if train.optimizer == "adam" else torch.optim.AdamW
            fused = all(parameter.is_floating_point() for parameter in others)
            self.parts["optimizer"] = adam(others, train.lr, weight_decay=train.weight_decay, fused=fused)
        if kernels:
            self.parts["muon"] = torch.optim.Muon(
                list(self.matrices.values()),
                train.lr,
                weight_decay=train.weight_decay,
                momentum=MUON_MOMENTUM,
                adjust_lr_fn="match_rms_adamw",
            )

    def step(self, lr: float) -> None:
        """Applies the gradients and clears them."""
        for kernel, matrix in self.matrices.items():
            matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad, kernel)
        for part in self.parts.values():
            part.param_groups[0]["lr"] = lr
            part.step()
        for parameter in self.parameters:
            parameter.grad = None

    def state(self) -> dict[str, Tensor]:
        return {
            f"{label}.{index}.{name}": value
            for label, part in self.parts.items()
            for index, moments in part.state_dict()["state"].items()
            for name, value in moments.items()
        }

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        for label, part in self.parts.items():
            moments: dict[int, dict[str, Tensor]] = {}
            for key, value in under(f"{label}.", tensors).items():
                index, name = key.split(".")
                parameter = part.param_groups[0]["params"][int(index)]
                # The fused optimiser walks memory in order, so moments need the layout of their parameter.
                laid_out = torch.empty_like(parameter).copy_(value) if value.ndim else value.clone()
                moments.setdefault(int(index), {})[name] = laid_out
            part.load_state_dict(part.state_dict() | {"state": moments})


def _suits_muon(parameter: Tensor) -> bool:
    is_kernel = parameter.ndim == 4 and parameter.is_floating_point() and parameter[0, 0].numel() > 1
    dense = parameter.is_contiguous() or parameter.is_contiguous(memory_format=torch.channels_last)
    return is_kernel and dense and min(parameter.shape[:2]) >= MUON_LEAST_CHANNELS


def _as_matrix(values: Tensor, kernel: Tensor) -> Tensor:
    """One row per output channel, in the order of the kernel's memory."""
    return (values if kernel.is_contiguous() else values.permute(0, 2, 3, 1)).flatten(1)
