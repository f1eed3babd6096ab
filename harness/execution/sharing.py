"""Lets several models take one pass of a fixed encoder. Each gets exactly what it would have computed itself."""

import copy
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..models.devices import keeping_chance
from ..registry.contracts.networks import Encoding
from ..registry.spec import fixed_encoders

Forward = Callable[..., Any]


@dataclass
class _Call:
    """All that decides what a fixed encoder returns."""

    setting: tuple[Any, ...]
    tensors: Sequence[Tensor]

    def equals(self, other: "_Call") -> bool:
        return self.setting == other.setting and all(map(torch.equal, self.tensors, other.tensors))


@dataclass
class _Recording:
    """One pass. It stands between the encoder and the model's collector, if there is one."""

    room: float
    collector: Any = None
    pieces: list[tuple[Any, ...]] = field(default_factory=list)
    last: tuple[Any, ...] = ()
    """The features or, with a collector, their gain; and then the bands."""
    collected: Any = None
    versions: list[tuple[Tensor, int]] = field(default_factory=list)
    seconds: float = 0.0
    kinds: tuple[Callable[..., Any], type] = (Encoding, list)

    def add(self, maps: Tensor, *place: Any) -> None:
        if self.hold(maps):
            self.pieces.append((maps, *place))
        self._outside_the_clock(self.collector.add, maps, *place)

    def result(self, gain: Tensor | None) -> Any:
        self.last = (gain,)
        self.hold(gain)
        self.collected = self._outside_the_clock(self.collector.result, gain)
        return self.collected

    def _outside_the_clock(self, work: Forward, *arguments: Any) -> Any:
        began = time.perf_counter()
        result = work(*arguments)
        self.seconds -= time.perf_counter() - began
        return result

    def finish(self, output: Any) -> None:
        features, bands = output
        if self.collector is None:
            self.last = (features,)
            self.hold(features)
        elif features is not self.collected:
            self.room = -1
        self.last, self.collector, self.collected = (*self.last, *bands), None, None
        self.kinds = getattr(output, "_make", type(output)), type(bands)
        for band in bands:
            self.hold(band)

    def hold(self, tensor: Tensor | None) -> bool:
        if tensor is not None:
            self.room = -1 if tensor.requires_grad else self.room - tensor.nbytes
            self.versions.append((tensor, tensor._version))
        if self.room < 0:
            self.pieces, self.versions = [], []
        return self.room >= 0

    @property
    def is_intact(self) -> bool:
        """False once a model has written into what it was given."""
        return self.room >= 0 and all(tensor._version == version for tensor, version in self.versions)

    def replay(self, collector: Any) -> Any:
        for maps, *place in self.pieces:
            collector.add(maps.detach(), *place)
        first, *bands = (None if tensor is None else tensor.detach() for tensor in self.last)
        pair, sequence = self.kinds
        return pair([first if collector is None else collector.result(first), sequence(bands)])

    def equals(self, other: "_Recording") -> bool:
        ours, theirs = ([tensor for tensor, _ in each.versions] for each in (self, other))
        return [it.stride() for it in ours] == [it.stride() for it in theirs] and all(map(torch.equal, ours, theirs))


@dataclass(eq=False)
class _Served:
    """One model's encoder."""

    encoder: nn.Module
    identity: str
    is_foreign: bool
    agrees: dict[tuple["_Served", bool], bool] = field(default_factory=dict)

    def may_take(self, recording: _Recording, maker: "_Served", given: Sequence[Any], named: Mapping[str, Any]) -> bool:
        """Where a user's code takes part, each two encoders are compared, once in training and once in test."""
        pair = maker, self.encoder.training
        if (self.is_foreign or maker.is_foreign) and pair not in self.agrees:
            self.agrees[pair] = _would_give(self.encoder, recording, given, named)
        return self.agrees.get(pair, True)


class SharedPasses:
    """Remembers the encoders' passes of one round of a group."""

    def __init__(self, room: float) -> None:
        self.room = room
        """In bytes."""
        self.wanted_later = False
        """Whether another member of the group will take a turn in this round."""
        self.saved_seconds = 0.0
        self._passes: list[tuple[_Call, _Recording, _Served]] = []

    def forget(self) -> None:
        self._passes.clear()

    def serve(self, model: nn.Module, is_foreign: bool) -> None:
        for encoder, identity in fixed_encoders(model):
            if "forward" not in vars(encoder):
                encoder.forward = partial(self._forward, _Served(encoder, identity, is_foreign))

    def _forward(self, served: _Served, /, *given: Any, **named: Any) -> Any:
        encoder = served.encoder
        wanted = not torch.compiler.is_compiling() and (self.wanted_later or self._passes)
        if call := _call_of(encoder, served.identity, given, named) if wanted else None:
            self._passes = [each for each in self._passes if each[1].is_intact]
            for earlier, recording, maker in self._passes:
                if earlier.equals(call) and served.may_take(recording, maker, given, named):
                    self.saved_seconds += recording.seconds
                    return recording.replay(named.get("collector"))
        if not (call and self.wanted_later):
            return type(encoder).forward(encoder, *given, **named)
        output, recording = _record(encoder, min([self.room, *(it.room for _, it, _ in self._passes)]), given, named)
        if recording.is_intact:
            self._passes.append((call, recording, served))
        return output


def _call_of(encoder: nn.Module, identity: str, given: Sequence[Any], named: Mapping[str, Any]) -> _Call | None:
    """None for a call that cannot be shared."""
    tensors = [*given, *(value for name, value in named.items() if name != "collector")]
    if not tensors or torch.is_inference_mode_enabled():
        return None
    if not all(isinstance(each, Tensor) and not each.requires_grad for each in tensors):
        return None
    kind = tensors[0].device.type
    precision = torch.is_autocast_enabled(kind), torch.get_autocast_dtype(kind)
    layouts = [(each.shape, each.stride(), each.dtype, each.device) for each in tensors]
    setting = identity, encoder.training, torch.get_num_threads(), precision, list(named), layouts
    return _Call(setting, [each.clone() for each in tensors])


def _record(encoder: nn.Module, room: float, given: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, _Recording]:
    """The recording is not intact if the pass did more than return a result, since a replay would leave that out."""
    recording = _Recording(room, named.get("collector"))
    inputs = [each for each in (*given, *named.values()) if isinstance(each, Tensor)]
    before, began = list(_state(encoder, inputs)), time.perf_counter()
    between = {} if recording.collector is None else {"collector": recording}
    output = type(encoder).forward(encoder, *given, **{**named, **between})
    recording.seconds += time.perf_counter() - began
    recording.finish(output)
    if list(_state(encoder, inputs)) != before:
        recording.room = -1
    return output, recording


def _state(encoder: nn.Module, inputs: Sequence[Tensor]) -> Iterator[Any]:
    yield random.getstate()
    yield [np.asarray(part).tobytes() for part in np.random.get_state()]
    yield torch.get_rng_state().numpy().tobytes()
    if inputs[0].is_cuda:
        yield torch.cuda.get_rng_state(inputs[0].device).numpy().tobytes()
    for value in (*inputs, *encoder.buffers(), *(it for part in encoder.modules() for it in vars(part).values())):
        if isinstance(value, Tensor):
            yield id(value), value._version
        elif isinstance(value, int | float):
            yield value


def _would_give(encoder: nn.Module, recording: _Recording, given: Sequence[Any], named: Mapping[str, Any]) -> bool:
    """Asks a copy twice. That shows filters that were drawn at random, and a generator of the encoder's own."""
    try:
        with keeping_chance(given[0].device if given else torch.device("cpu")):
            twin = copy.deepcopy(encoder, {id(encoder.forward): None})
            named = {**named, "collector": _Discarding()} if "collector" in named else named
            tries = (_record(twin, np.inf, [each.clone() for each in given], named)[1] for _ in range(2))
            return all(each.is_intact and each.equals(recording) for each in tries)
    except Exception:
        return False


class _Discarding:
    def add(self, *piece: Any) -> None:
        pass

    def result(self, gain: Tensor | None) -> Tensor:
        return torch.empty(0)
