"""Lower bounds on Lipschitz constants. Every figure is ‖f(a) − f(b)‖ / ‖a − b‖ for two actual inputs."""

from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

import harness

from .sampling import ImageCount, Side, centres

Map = Callable[[Tensor], Tensor]
# ‖a − b‖ in the power iteration, and how often the search then halves it. Any closer, float32 rounding would count.
DISTANCE = 0.128
HALVINGS = 6


class Point(NamedTuple):
    input: Tensor
    output: Tensor


class Lipschitz:
    """Lower bounds on the Lipschitz constants of the encoder's features, the skips and the whole model.

    Power iteration finds the direction that the map stretches most. A search along it then closes in on the steepest
    spot. A smooth map gives two similar figures; a jump makes the second far larger.
    """

    revision = 1

    def __init__(
        self, images: ImageCount = 4, size: Side = 64, steps: Annotated[int, Field(ge=1, le=1000)] = 20
    ) -> None:
        self.images, self.size, self.steps = images, size, steps

    def measure(self, model: nn.Module, inputs: Sequence[Tensor]) -> dict[str, float]:
        ratios: dict[str, list[float]] = {}
        generator = torch.Generator().manual_seed(0)
        with torch.inference_mode(False), torch.no_grad():
            for crop in centres(inputs, self.images, self.size):
                x = crop.clone()
                direction = torch.randn(x.shape, generator=generator).to(x)
                for part, function in _parts(model, x).items():
                    pair = _power_iteration(_repeatable(function), x, direction, self.steps)
                    ratios.setdefault(f"power_iteration_{part}", []).append(_ratio(*pair))
                    ratios.setdefault(f"lipschitz_lower_bound_{part}", []).append(_search(_repeatable(function), *pair))
        # torch's maximum keeps a NaN, where Python's could hide it.
        return {name: float(torch.tensor(found).max()) for name, found in ratios.items()}


def _parts(model: nn.Module, x: Tensor) -> dict[str, Map]:
    parts: dict[str, Map] = {}
    encoder = getattr(model, "encoder", None)
    if callable(encoder) and isinstance(encoder(x), harness.Encoding):
        parts["features"] = lambda z: encoder(z).features
    if harness.prediction_of(model, x).skips:
        parts["skips"] = lambda z: torch.cat([skip.flatten() for skip in harness.prediction_of(model, z).skips])
    parts["model"] = lambda z: harness.prediction_of(model, z).output
    return parts


def _repeatable(function: Map) -> Map:
    """Gives a model that draws random numbers the same ones for both inputs of a pair."""

    def seeded(x: Tensor) -> Tensor:
        with torch.random.fork_rng([x.device] if x.is_cuda else []):
            torch.manual_seed(0)
            return function(x)

    return seeded


def _ratio(a: Point, b: Point) -> float:
    return float((a.output - b.output).double().norm() / (a.input - b.input).double().norm())


def _power_iteration(function: Map, x: Tensor, direction: Tensor, steps: int) -> tuple[Point, Point]:
    """Iterates v ← JᵀJv, with a finite difference for Jv, and returns the pair that was stretched most."""
    start = Point(x, function(x))
    best = None
    for _ in range(steps):
        with torch.enable_grad():
            moved = (x + DISTANCE * direction / direction.norm()).requires_grad_()
            output = function(moved)
        end = Point(moved.detach(), output.detach())
        if best is None or _ratio(start, end) > _ratio(start, best):
            best = end
        change = end.output - start.output
        # Without a gradient, as in BM3D, v ← Jv is what remains.
        pulled = torch.autograd.grad(output, moved, change, allow_unused=True)[0] if output.requires_grad else None
        direction = change if pulled is None else pulled
        if direction.shape != x.shape or not 0 < direction.norm() < torch.inf:
            break
    return start, best or start


def _search(function: Map, a: Point, b: Point) -> float:
    """Keeps the steeper half of the segment, again and again. By the triangle inequality, the ratio never falls."""
    steepest = _ratio(a, b)
    for _ in range(HALVINGS):
        halfway = (a.input + b.input) / 2
        middle = Point(halfway, function(halfway))
        a, b = (a, middle) if _ratio(a, middle) > _ratio(middle, b) else (middle, b)
        steepest = max(steepest, _ratio(a, b))
    return steepest
