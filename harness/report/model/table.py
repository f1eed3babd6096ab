"""The table model: every number of a report, before any format. Nothing in it changes once it is made."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ...results.folder import Results
from ...results.schema import UNPERTURBED, Floats, Metric, Perturbation
from ...store.records import Status
from .entries import Entry
from .statistics import Difference, Groups, Scores, groups_of


class Group(StrEnum):
    """Rows are ranked only within a group. Groups are shown in this order."""

    TRAINED = "trained"
    DIFFERENT = "trained differently"
    PRETRAINED = "pretrained"
    FIXED = "fixed"
    REPORTED = "reported"
    MISSING = "no result"


RANKED = (Group.TRAINED, Group.PRETRAINED, Group.FIXED)


@dataclass(frozen=True)
class Result:
    mean: float
    spread: float | None = None
    """The standard deviation over seeds or, with one seed, over folds."""
    scores: Scores | None = None
    on_empty: float | None = None
    """The mean over the images that are scored apart."""
    best: bool = False
    difference: Difference | None = None
    """To the row's baseline."""
    differences: Floats | None = None
    """The same for each image."""
    in_sweep: Difference | None = None
    """To the row's reference."""
    change: Difference | None = None
    """From the row's own unperturbed score."""


@dataclass(frozen=True, eq=False)
class Heading:
    """What a row is of."""

    model: str
    """Its label, with its folder where two folders use one label for different models."""
    group: Group
    entry: Entry | None
    """None for a figure from a paper."""
    point: dict[str, Any]
    """The swept keys that change this model, by their short names."""
    notes: Sequence[str]

    def without(self, keys: Collection[str]) -> "Heading":
        """One that names this row but for some swept keys."""
        return Heading(self.model, self.group, None, {k: v for k, v in self.point.items() if k not in keys}, ())

    def answers_to(self, name: str) -> bool:
        """A row is chosen by its model's label, or by the whole name that tables show."""
        return name in (self.title, self.model, self.entry and self.entry.model)

    @property
    def title(self) -> str:
        return title_of(self.model, self.point)

    @property
    def title_with_group(self) -> str:
        """For places where rows of all groups stand side by side."""
        return self.title if self.group is Group.TRAINED else f"{self.title} ({self.group})"

    @property
    def seeds(self) -> list[int]:
        """Those that are done."""
        outcomes = self.entry.outcomes if self.entry else {}
        return sorted(seed for seed, outcome in outcomes.items() if outcome.status is Status.DONE)


@dataclass(frozen=True, eq=False)
class Row(Heading):
    results: Mapping[tuple[str, str], Result]
    """By metric and perturbation."""
    measurements: Mapping[str, Result]
    baseline: str = ""
    reference: str = ""
    """The titles of the rows that it is compared with. The reference is its model at the sweep's reference point."""

    def result(self, metric: Metric, perturbation: str = UNPERTURBED) -> Result | None:
        return self.results.get((metric.name, perturbation))


@dataclass(frozen=True)
class Images:
    """Those of a section. One that any folder leaves out is left out for all rows, so that they stay paired."""

    scored: list[str]
    """Their contents, in the order of the scores."""
    duplicates: dict[str, str]
    """The labels of those left out as repeats, and of what each repeats."""
    exact: dict[str, str]
    """The labels of those left out because their score is infinite, and which model gets it."""
    empty: set[str]
    namings: list[dict[str, str]]
    """The images' groups, as each folder has them."""

    def counted_in(self, metric: Metric) -> list[str]:
        with_object = [content for content in self.scored if content not in self.empty]
        return with_object if metric.needs_object and with_object else self.scored

    def groups(self, contents: Sequence[str]) -> Groups | None:
        return groups_of(*([naming[content] for content in contents] for naming in self.namings))

    @property
    def independent_units(self) -> int:
        """How many groups there are, or else images."""
        groups = self.groups(self.scored)
        return len(self.scored) if groups is None else int(groups.max()) + 1


@dataclass(frozen=True)
class Section:
    """Rows under the same conditions, budget and test data. Only those from one `hardware` keep their timings."""

    title: str
    dataset: str
    setting: dict[str, Any]
    differs: list[str]
    """What sets it apart from the other sections."""
    images: Images
    metrics: list[Metric]
    measurements: list[Metric]
    perturbations: list[Perturbation]
    """Without `none`."""
    sources: list[Results]
    rows: list[Row]
    notes: list[str]

    @property
    def measured(self) -> list[Row]:
        return [row for row in self.rows if row.entry and row.results]

    def groups(self) -> Iterator[tuple[Group, list[Row]]]:
        for group in Group:
            if rows := [row for row in self.rows if row.group is group]:
                yield group, rows


@dataclass(frozen=True)
class Table:
    title: str
    sections: list[Section]
    sources: list[Results]


def title_of(model: str, point: Mapping[str, Any]) -> str:
    texts = {key: plain(value) for key, value in point.items()}
    values = ", ".join(f"{key}: {text}" if "=" in text else f"{key}={text}" for key, text in texts.items())
    return f"{model} ({values})" if values else model


def plain(value: Any) -> str:
    """A setting as a suite would write it."""
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}={plain(item)}" for key, item in value.items()) + "}"
    return "none" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
