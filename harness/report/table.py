"""The table model: every number of a report, before any format."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ..results.folder import UNPERTURBED
from .entries import Entry, Source
from .statistics import Difference, Groups, Scores, groups_of


class Group(StrEnum):
    """Rows are ranked only within a group. Groups are shown in this order."""

    TRAINED = "trained"
    DIFFERENT = "trained differently"
    PRETRAINED = "pretrained"
    FIXED = "fixed"
    REPORTED = "reported"
    MISSING = "no result"

    @property
    def ranked(self) -> bool:
        return self in (Group.TRAINED, Group.PRETRAINED, Group.FIXED)


@dataclass(frozen=True)
class Metric:
    """A metric or a measurement."""

    name: str
    title: str
    unit: str
    digits: int | None
    higher_is_better: bool
    needs_object: bool = False
    """Whether the images whose truth is empty are scored apart."""

    @property
    def head(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title


@dataclass(frozen=True)
class Perturbation:
    label: str
    kind: str
    strength: float
    unit: str
    target: str


@dataclass
class Result:
    mean: float
    spread: float | None = None
    """The standard deviation over seeds or, with one seed, over folds."""
    scores: Scores | None = None
    best: bool = False
    difference: Difference | None = None
    """To the row's baseline."""
    in_sweep: Difference | None = None
    """To the row's reference."""
    change: Difference | None = None
    """From the row's own unperturbed score."""
    on_empty: float | None = None
    """The mean over the images that are scored apart."""


@dataclass(eq=False)
class Row:
    model: str
    """Its label, with its folder where two folders use one label for different models."""
    group: Group
    entry: Entry | None = None
    """None for a figure from a paper."""
    point: dict[str, Any] = field(default_factory=dict)
    """The swept keys that change this model, by their short names."""
    results: dict[tuple[str, str], Result] = field(default_factory=dict)
    """By metric and perturbation."""
    measurements: dict[str, Result] = field(default_factory=dict)
    baseline: "Row | None" = None
    reference: "Row | None" = None
    """The same model at the sweep's reference point."""
    notes: list[str] = field(default_factory=list)

    def without(self, keys: Collection[str]) -> "Row":
        """A row that names this one but for some swept keys."""
        return Row(self.model, self.group, point={key: value for key, value in self.point.items() if key not in keys})

    @property
    def title(self) -> str:
        texts = {key: plain(value) for key, value in self.point.items()}
        values = ", ".join(f"{key}: {text}" if "=" in text else f"{key}={text}" for key, text in texts.items())
        return f"{self.model} ({values})" if values else self.model

    @property
    def title_with_group(self) -> str:
        """For places where rows of all groups stand side by side."""
        return self.title if self.group is Group.TRAINED else f"{self.title} ({self.group})"

    @property
    def seeds(self) -> list[int]:
        """Those that are done."""
        return sorted(s for s, (status, _) in self.entry.outcomes.items() if status == "done") if self.entry else []

    def result(self, metric: Metric, perturbation: str = UNPERTURBED) -> Result | None:
        return self.results.get((metric.name, perturbation))


@dataclass
class Section:
    """Rows under the same conditions, budget and test data. Only those from one `hardware` keep their timings."""

    dataset: str
    setting: dict[str, Any]
    rows: list[Row]
    metrics: list[Metric]
    measurements: list[Metric]
    perturbations: list[Perturbation]
    """Without `none`."""
    images: dict[str, str]
    """The labels of the scored images by their content, in the order of the scores."""
    duplicates: dict[str, str]
    """The labels of the images left out, and of what each repeats."""
    exact: dict[str, str]
    """The labels of the images left out because their score is infinite, and which model gets it."""
    empty: set[str]
    """The contents of those of `images` whose truth is empty."""
    namings: list[dict[str, str]]
    """The images' groups by their content, as each folder has them."""
    sources: list[Source]
    title: str = ""
    differs: list[str] = field(default_factory=list)
    """What sets it apart from the other sections."""
    notes: list[str] = field(default_factory=list)

    @property
    def measured(self) -> list[Row]:
        return [row for row in self.rows if row.entry and row.results]

    def counted_in(self, metric: Metric) -> list[str]:
        """The contents of the images in this metric's mean."""
        with_object = [content for content in self.images if content not in self.empty]
        return with_object if metric.needs_object and with_object else list(self.images)

    def image_groups(self, contents: Collection[str]) -> Groups | None:
        return groups_of(*([naming.get(content, "") for content in contents] for naming in self.namings))

    @property
    def independent_units(self) -> int:
        """How many groups there are, or else images."""
        groups = self.image_groups(self.images)
        return len(self.images) if groups is None else int(groups.max()) + 1

    def groups(self) -> Iterator[tuple[Group, list[Row]]]:
        for group in Group:
            if rows := [row for row in self.rows if row.group is group]:
                yield group, rows


@dataclass(frozen=True)
class Table:
    title: str
    sections: list[Section]
    sources: list[Source]


def plain(value: Any) -> str:
    """A setting as a suite would write it."""
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}={plain(item)}" for key, item in value.items()) + "}"
    return "none" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
