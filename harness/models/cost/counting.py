"""Counts parameters and operations with fvcore."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from fvcore.nn import FlopCountAnalysis
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ...registry.contracts.networks import output_of
from ..devices import counting
from .modes import evaluating
from .operations import OTHERS, PRODUCTS, Value
from .sources import Sources

OUTSIDE_TORCH = "work outside torch"


@dataclass(frozen=True)
class PartCount:
    parameters: int
    macs_learned: int
    """Convolutions and matrix products in learned layers, attention included. BatchNorm is taken as folded."""
    macs_fixed: int
    """All the rest, in MAC equivalents: FFTs, fixed filters and element-wise work."""

    @property
    def macs(self) -> int:
        return self.macs_learned + self.macs_fixed


@dataclass(frozen=True)
class Count(PartCount):
    uncounted: tuple[str, ...] = ()
    """What the counter could not see or does not know. If there is any, the counts are lower bounds."""
    parts: Mapping[str, PartCount] = field(default_factory=dict)
    """Per top-level child of the model. Work done between the children is in the totals only."""


def count(model: nn.Module, example: Tensor) -> Count:
    """The cost of one forward pass on `example`, a batch (N, C, H, W)."""
    traced = _Traced(model)
    tally = _Tally(traced)
    analysis = FlopCountAnalysis(traced, (example,))
    analysis.set_op_handle(**{name: partial(tally, name) for name in PRODUCTS | OTHERS})
    analysis.unsupported_ops_warnings(False).uncalled_modules_warnings(False).tracer_warnings("none")
    with evaluating(model), counting():
        model(example.clone())  # Filters that are built on first use are no cost of a pass.
        try:
            macs = analysis.by_module_and_operator()
            unknown = tally.unknown | traced.unseen | set(analysis.unsupported_ops())
        except Exception as error:
            macs, unknown = {}, {f"everything (tracing failed with {type(error).__name__})"}

    def part(name: str, module: nn.Module) -> tuple[int, int, int]:
        found = macs.get(name, Counter())
        return sum(p.numel() for p in module.parameters()), round(found["learned"]), round(found["fixed"])

    return Count(
        *part("", model),
        uncounted=tuple(sorted(name.removeprefix("aten::").removeprefix("prim::PythonOp.") for name in unknown)),
        parts={name: PartCount(*part(f"model.{name}", child)) for name, child in model.named_children()},
    )


class _Tally:
    """fvcore's handler for every known operation: it books the cost as learned or fixed."""

    def __init__(self, traced: nn.Module) -> None:
        self.traced = traced
        self.sources: Sources | None = None
        self.unknown: set[str] = set()

    def __call__(self, name: str, inputs: list[Value], outputs: list[Value]) -> Mapping[str, float]:
        handler, factors = PRODUCTS.get(name) or (OTHERS[name], None)
        try:
            macs = float(handler(inputs, outputs))
        except (TypeError, IndexError, ValueError, NotImplementedError):
            self.unknown.add(name)
            return Counter()
        self.sources = self.sources or Sources(self.traced, outputs[0].node().owningBlock())
        return Counter({"learned" if factors and self.sources.learned(inputs[factors]) else "fixed": macs})


class _Traced(nn.Module):
    """The model as the tracer needs it: one tensor out."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model
        self.unseen: set[str] = set()

    def forward(self, x: Tensor) -> Tensor:
        with _PlainSizes(self.unseen):
            return output_of(self.model(x))


class _PlainSizes(TorchFunctionMode):
    """Keeps sizes as integers, and notes data that leaves torch.

    The tracer turns sizes into tensors, which would miss, and then fill, every cache that is keyed by a shape.
    """

    def __init__(self, unseen: set[str]) -> None:
        super().__init__()
        self.unseen = unseen

    def __torch_function__(
        self, func: Callable[..., Any], types: Iterable[type], args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if func in (Tensor.numpy, Tensor.__array__, Tensor.__dlpack__):
            self.unseen.add(OUTSIDE_TORCH)
        if isinstance(result, torch.Size):
            return torch.Size([int(side) for side in result])
        return int(result) if func in (Tensor.size, Tensor.numel) else result
