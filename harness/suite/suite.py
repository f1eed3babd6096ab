"""A validated suite."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..models.weights import StoredWeights
from ..registry.overlay import Table
from ..registry.spec import Spec
from .tables import Limit, Reported, Split, Top, Train

Coordinate = int | float | str


@dataclass(frozen=True)
class Recipe:
    train: Train
    losses: Sequence[tuple[float, Spec]]


@dataclass(frozen=True)
class ModelChoice:
    spec: Spec
    recipe: Recipe
    weights: StoredWeights | None


@dataclass(frozen=True)
class DataChoice:
    sets: Mapping[str, Sequence[Spec]]
    """The datasets under `train`, `val` and `test`."""
    folds: int | None
    split: Split
    limit: Limit


@dataclass(frozen=True)
class Setting:
    """The suite at one point of its sweep."""

    point: Mapping[str, Coordinate]
    task: Spec
    data: DataChoice
    models: Mapping[str, ModelChoice]
    """Without those that the budget leaves out."""
    metrics: Mapping[str, Spec]


@dataclass(frozen=True)
class Suite:
    path: Path
    budget: str
    table: Table
    """As written, with the budget and overrides laid over it."""
    top: Top
    labels: Sequence[str]
    sweep: Mapping[str, Sequence[Coordinate]]
    reference: Mapping[str, Coordinate]
    """The point of the sweep that the suite writes outside it, for the keys that it writes."""
    settings: Sequence[Setting]
    perturbations: Mapping[str, Spec]
    reported: Mapping[str, Reported]

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def title(self) -> str:
        return self.top.title or self.name


def describe_point(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{key.rpartition('.')[2]}={value}" for key, value in point.items())
