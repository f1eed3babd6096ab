"""The keys of a suite's own tables. They are validated exactly as a plugin's options are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field

from ..models.devices import Precision
from ..registry.options import options_of, validated
from .limits import MAX_BATCH, MAX_CROP, MAX_RUNS, MAX_STEPS

T = TypeVar("T")
Count = Annotated[int, Field(ge=1, le=MAX_STEPS)]
Side = Annotated[int, Field(ge=1, le=MAX_CROP)]
Share = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]


@dataclass(frozen=True)
class Top:
    task: Any
    data: Any
    models: Annotated[dict[str, Any], Field(min_length=1)]
    title: str = ""
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1, max_length=MAX_RUNS)] = (0,)
    metrics: Annotated[list[Any], Field(min_length=1)] | None = None
    baseline: str | None = None
    perturbations: tuple[Any, ...] = ()
    profile_size: tuple[Side, Side] = (128, 128)
    leave_out: tuple[str, ...] = ()
    train: dict[str, Any] | None = None
    sweep: dict[str, Any] | None = None
    reported: dict[str, Any] | None = None
    budget: dict[str, dict[str, Any]] | None = None


@dataclass(frozen=True)
class Data:
    train: Any = None
    val: Any = None
    test: Any = None
    folds: Annotated[int, Field(ge=2, le=1000)] | None = None
    split: dict[str, Any] | None = None
    limit: dict[str, Any] | None = None


@dataclass(frozen=True)
class Split:
    val: Share = 0.0
    test: Share = 0.0
    seed: Seed = 0


@dataclass(frozen=True)
class Limit:
    train: Count | None = None
    val: Count | None = None
    test: Count | None = None


@dataclass(frozen=True)
class Train:
    loss: Any
    batch: Annotated[int, Field(ge=1, le=MAX_BATCH)]
    lr: Annotated[float, Field(gt=0)]
    steps: Count | None = None
    epochs: Annotated[float, Field(gt=0, le=10**6)] | None = None
    crop: Side | None = None
    optimizer: Literal["adam", "adamw", "muon"] = "adam"
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    warmup: Annotated[int, Field(ge=0, le=MAX_STEPS)] = 0
    fraction: Annotated[float, Field(gt=0, le=1)] = 1.0
    precision: Literal["auto", Precision] = "auto"
    validations: Annotated[int, Field(ge=1, le=10**4)] = 10
    select: Literal["last", "best"] = "last"
    patience: Count | None = None


@dataclass(frozen=True)
class Term:
    weight: Annotated[float, Field(ge=0)] = 1.0


@dataclass(frozen=True)
class Reported:
    source: str
    dataset: str
    conditions: dict[str, str | float]
    scores: Annotated[dict[str, float], Field(min_length=1)]


_HOMES: Mapping[str, Callable[..., Any]] = MappingProxyType({"[train]": Train, "[data]": Data, "the top": Top})


def where_it_belongs(key: str, task_options: Sequence[str] = ()) -> str:
    """A hint for a valid key under the wrong table."""
    homes = [home for home, table in _HOMES.items() if key in options_of(table)]
    if key in task_options:
        homes.append("task")
    if homes == ["the top"]:
        return "It belongs at the top of the file, above the first [table]. "
    return f"It belongs in {homes[0]}. " if homes else ""


def read_table(table: Callable[..., T], written: Any, where: str, hint: Callable[[str], str] = where_it_belongs) -> T:
    return table(**validated(options_of(table), written, where, hint=hint))
