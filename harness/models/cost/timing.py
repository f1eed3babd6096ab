"""Times a forward pass, whole and by part."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from statistics import median
from time import perf_counter

import torch
from torch import Tensor, nn

from ..devices import full_float32, keep_freed_memory
from .memory import peak_memory
from .modes import evaluating

SECONDS = 0.25
FEWEST_CALLS, MOST_CALLS = 3, 30


@dataclass(frozen=True)
class Timing:
    latency: float
    """Seconds per pass: the median after warm-up."""
    memory: int
    """Peak bytes in tensors, weights included."""
    parts: Mapping[str, float] = field(default_factory=dict)
    """Seconds per top-level child of the model, from passes of their own."""


def measure(model: nn.Module, example: Tensor) -> Timing:
    """Time and memory of one forward pass on `example`, which lies on the model's device."""

    def clock() -> float:
        if example.device.type != "cpu":
            torch.accelerator.synchronize(example.device)
        return perf_counter()

    def timed_pass() -> float:
        start = clock()
        model(example)
        return clock() - start

    keep_freed_memory()  # Or else a model's time could double, by which models came before it.
    with evaluating(model), full_float32():
        model(example)
        memory = peak_memory(model, example)
        times = [timed_pass()]
        calls = max(FEWEST_CALLS, min(MOST_CALLS, int(SECONDS / max(times[0], 1e-9))))
        times += [timed_pass() for _ in range(calls - 1)]
        watch = _Stopwatch(model, clock)
        laps = [watch.lap(example) for _ in range(calls // FEWEST_CALLS)] if watch.spent else []
    return Timing(median(times), memory, {name: median(lap[name] for lap in laps) for name in watch.spent})


class _Stopwatch:
    """Books time to the part that is running. A part that calls another one is not charged for it."""

    def __init__(self, model: nn.Module, clock: Callable[[], float]) -> None:
        self.model, self.clock = model, clock
        self.spent = {name: 0.0 for name, _ in model.named_children()}
        self.running: list[str] = []
        self.since = 0.0
        for name, child in model.named_children():
            for module in _callable_modules(child):
                module.register_forward_pre_hook(lambda *_, name=name: self._switch(name))
                module.register_forward_hook(lambda *_: self._switch(None))

    def _switch(self, entered: str | None) -> None:
        now = self.clock()
        if self.running:
            self.spent[self.running[-1]] += now - self.since
        self.since = now
        self.running = self.running[:-1] if entered is None else [*self.running, entered]

    def lap(self, example: Tensor) -> dict[str, float]:
        self.spent = dict.fromkeys(self.spent, 0.0)
        self.model(example)
        return self.spent


def _callable_modules(module: nn.Module) -> Iterator[nn.Module]:
    """The module itself or, for a container such as a `ModuleList`, its members."""
    if type(module).forward is nn.Module.forward:
        for child in module.children():
            yield from _callable_modules(child)
    elif not isinstance(module, torch.jit.ScriptModule):
        yield module
