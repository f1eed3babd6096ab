"""Tells products with learned weights from products with fixed filters, by where their factors come from."""

from collections import defaultdict
from enum import Flag, auto
from typing import Any

from torch import nn

from .operations import Value


class Source(Flag):
    CONSTANT = 0
    IMAGE = auto()
    PARAMETER = auto()


class Sources:
    """What each value in the trace of `model` depends on."""

    def __init__(self, model: nn.Module, graph: Any) -> None:
        self._of: dict[int, Source] = defaultdict(lambda: Source.CONSTANT)
        image, *state = graph.inputs()
        self._of[image.unique()] = Source.IMAGE
        tensors = {id(tensor): tensor for tensor in model.state_dict(keep_vars=True).values()}
        for value, tensor in zip(state, tensors.values(), strict=True):
            if isinstance(tensor, nn.Parameter):
                self._of[value.unique()] = Source.PARAMETER
        for node in graph.nodes():
            source = Source.CONSTANT
            for value in node.inputs():
                source |= self._of[value.unique()]
            for value in node.outputs():
                self._of[value.unique()] = source
            if node.kind().endswith("_") and node.inputsSize():
                self._write_through(node.inputsAt(0), source)

    def _write_through(self, view: Value, source: Source) -> None:
        """What is written into a slice is also in the tensor that it was cut from."""
        while view.node().kind() in ("aten::slice", "aten::select", "aten::narrow", "aten::view", "aten::permute"):
            view = view.node().inputsAt(0)
            self._of[view.unique()] |= source

    def learned(self, factors: list[Value]) -> bool:
        """Whether one factor is a weight, or all are learned features, as in attention."""
        if factors[0].node().kind() == "prim::ListConstruct":
            factors = list(factors[0].node().inputs())
        sources = [self._of[factor.unique()] for factor in factors]
        return Source.PARAMETER in sources or all(Source.PARAMETER in source for source in sources)
