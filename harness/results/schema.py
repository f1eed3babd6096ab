"""What a cube holds, as typed values: its writer is given these, and its readers get them back.

A field's name is that of its variable, coordinate or attribute in the cube. One that a cube lacks takes its default.
"""

import math
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..store.records import Origin, Outcome, Status

Floats = NDArray[np.float64]
Point = dict[str, Any]
"""The coordinate along each sweep dimension."""
UNPERTURBED = "none"


@dataclass(frozen=True)
class Image:
    image: str
    dataset: str
    split: str
    digest: str
    duplicate_of: str = ""
    group: str = ""
    empty: bool = False
    """Whether its truth is empty, and some metric cannot score it with the others."""
    held_out_in: int = -1


@dataclass(frozen=True)
class Perturbation:
    perturbation: str = UNPERTURBED
    kind: str = UNPERTURBED
    strength: float = 0.0
    unit: str = ""
    target: str = "unmoved"


@dataclass(frozen=True)
class Metric:
    """A metric or a measurement."""

    name: str
    title: str = ""
    unit: str = ""
    digits: int | None = None
    higher_is_better: bool = True
    needs_object: bool = False
    exact: float | None = None
    definition: str = ""
    images: int | None = None
    """How many a score on training or validation images is taken from."""

    @property
    def head(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title


class RecipeSource(IntEnum):
    """Where a model's recipe stands in its suite. Where recipes are equally common, the highest is the usual one."""

    OWN_TABLE = 0
    OWN_SWEEP = 1
    SUITE = 2


@dataclass(frozen=True)
class Provenance:
    origin: Origin = Origin.UNKNOWN
    conditions: dict[str, Any] = field(default_factory=dict)
    pooled: str = ""
    recipe: dict[str, Any] = field(default_factory=dict)
    recipe_source: RecipeSource = RecipeSource.SUITE
    options: dict[str, Any] = field(default_factory=dict)
    identity: str = ""
    task_code: str = ""
    note: str = ""

    def pools(self, metric: str) -> bool:
        return metric in self.pooled.split(",")


@dataclass(frozen=True)
class Cost:
    parameters: float = math.nan
    macs: float = field(default=math.nan, metadata={"unit": "MAC"})
    macs_learned: float = field(default=math.nan, metadata={"unit": "MAC"})
    macs_fixed: float = field(default=math.nan, metadata={"unit": "MAC"})
    latency: float = field(default=math.nan, metadata={"unit": "s"})
    memory: float = field(default=math.nan, metadata={"unit": "B"})
    uncounted: str = ""
    input_size: str = ""


@dataclass(frozen=True)
class Training:
    """Where a training was done, which need not be where the cube was written."""

    training_device: str = ""
    training_threads: str = ""
    training_versions: str = ""
    training_seconds: float = field(default=math.nan, metadata={"unit": "s"})


@dataclass(frozen=True)
class RunResults:
    outcome: Outcome
    training: Training = field(default_factory=Training)
    scores: dict[str, Floats] = field(default_factory=dict)
    """(perturbations, images), by metric. NaN where the run did not score an image."""
    measurements: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelResults:
    """One model at one sweep point."""

    model: str
    point: Point
    provenance: Provenance
    cost: Cost
    runs: dict[tuple[int, int | None], RunResults]
    """By seed and fold."""


@dataclass(frozen=True)
class About:
    title: str = ""
    name: str = ""
    budget: str = ""
    baseline: str = ""
    protocol: str = ""
    precision: str = ""
    device: str = ""
    suite: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    data: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    duplicates: list[Any] = field(default_factory=list)
    reported: list[dict[str, Any]] = field(default_factory=list)
    reference: dict[str, Any] = field(default_factory=dict)
    """The sweep's point as the suite writes it outside `[sweep]`, as far as it does."""
    renamed: dict[str, str] = field(default_factory=dict)
    """Today's digests, by those that version 0.3.0 had for the same model or validation images."""


@dataclass(frozen=True, eq=False)
class Study:
    about: About
    images: list[Image]
    perturbations: list[Perturbation]
    """The first is none."""
    sweep: dict[str, list[Any]]
    metrics: list[Metric]
    measurements: list[Metric]
    models: list[ModelResults]

    @cached_property
    def seeds(self) -> list[int]:
        return list(dict.fromkeys(seed for model in self.models for seed, _ in model.runs))

    @cached_property
    def folds(self) -> list[int | None]:
        """`[None]` without cross-validation."""
        return list(dict.fromkeys(fold for model in self.models for _, fold in model.runs))

    @cached_property
    def left_out(self) -> list[str]:
        """Why each image is not in the means, or nothing if it is."""
        reasons = [
            f"repeats {image.duplicate_of}" if image.duplicate_of else "its truth is empty" if image.empty else ""
            for image in self.images
        ]
        for dataset in dict.fromkeys(image.dataset for image in self.images):
            places = [place for place, it in enumerate(self.images) if it.dataset == dataset and not reasons[place]]
            exact = self._reproduced(places)
            for place, model in exact.items() if len(exact) < len(places) else ():
                reasons[place] = f"reproduced exactly by {model}"
        return reasons

    def _reproduced(self, places: list[int]) -> dict[int, str]:
        found: dict[int, str] = {}
        for metric, model in ((metric, model) for metric in self.metrics for model in self.models):
            if metric.exact is None or model.provenance.pools(metric.name):
                continue
            for run in (run for run in model.runs.values() if metric.name in run.scores):
                scores = run.scores[metric.name][:, places]
                # Where every image is exact, as without noise, the mean is that score, and no image distorts it.
                exact = (scores >= metric.exact) & (scores < metric.exact).any(axis=1, keepdims=True)
                found = {places[at]: model.model for at in np.flatnonzero(exact.any(axis=0))} | found
        return found


def most_telling(outcomes: list[Outcome]) -> Outcome:
    return min(outcomes, key=lambda outcome: list(Status).index(outcome.status))
