"""What the contract tests of all kinds share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor


class Breach(Exception):
    """The plugin does not keep its contract."""


class DoesNotApply(Exception):
    pass


@dataclass(frozen=True)
class Clause:
    title: str
    mend: str
    test: Callable[[], str | None]
    """Raises if the clause is broken, and may return something that it measured."""


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise Breach(fault)


def noise_image(*shape: int) -> Tensor:
    return torch.rand(*shape, generator=torch.Generator().manual_seed(sum(shape)))


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, Iterable) and not isinstance(value, str):
        for inner in value:
            yield from tensors_in(inner)


def difference(ours: Iterable[Tensor], theirs: Iterable[Tensor]) -> float:
    """The largest relative difference, at the 99th percentile because a rare phase flips between ±π."""
    largest = 0.0
    for one, other in zip(ours, theirs, strict=True):
        require(
            one.shape == other.shape, f"one result has the shape {tuple(one.shape)}, the other {tuple(other.shape)}"
        )
        if one.numel():
            gaps = (one.cpu() - other.cpu()).abs().flatten()
            gap = gaps.kthvalue(max(1, round(0.99 * len(gaps)))).values / other.abs().max().clamp(min=1e-6).cpu()
            largest = max(largest, float(gap.nan_to_num(float("inf"))))
    return largest
