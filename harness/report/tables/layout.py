"""Lays the table model out as cells of text, which every format then only has to draw."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from ...results.schema import UNPERTURBED, Metric, Perturbation
from ...store.records import Status
from ..model.table import Group, Row, Section, plain
from . import captions
from .cells import (
    BESIDE_THE_TEST,
    COST_COLUMNS,
    Cell,
    Column,
    change_cell,
    measurement_cell,
    metric_columns,
    score_cell,
)

MOST_LEFT_OUT_ROWS = 4
HEADINGS = {
    Group.TRAINED: "Trained here, under one recipe",
    Group.DIFFERENT: "Trained here, under other recipes (not ranked)",
    Group.PRETRAINED: "Pretrained",
    Group.FIXED: "Fixed, not learned",
    Group.REPORTED: "Reported in papers, not measured here",
    Group.MISSING: "No result",
}


@dataclass(frozen=True)
class Line:
    title: str
    stubs: list[str]
    """The title, split over the leading columns."""
    cells: list[Cell]
    mark: str = ""
    """Its footnotes' letters."""
    reported: bool = False
    message: str = ""
    """Stands in place of the cells."""


@dataclass(frozen=True)
class Grid:
    caption: str
    stubs: list[str]
    clusters: list[list[str]]
    """The heads of the columns of numbers. A cluster stays together when a wide grid is split."""
    groups: dict[str, list[Line]]
    notes: list[str] = field(default_factory=list)
    footnotes: dict[str, str] = field(default_factory=dict)

    @property
    def heads(self) -> list[str]:
        return [head for cluster in self.clusters for head in cluster]

    @property
    def columns(self) -> list[list[int]]:
        """The place of each head, cluster by cluster."""
        places = itertools.count()
        return [[next(places) for _ in cluster] for cluster in self.clusters]

    @property
    def lines(self) -> list[Line]:
        return [line for lines in self.groups.values() for line in lines]

    def blocks(self, width: Callable[[int], int], room: int) -> list[list[int]]:
        """The columns, in runs that fit into `room`."""
        blocks: list[list[int]] = [[]]
        for columns in self.columns:
            for run in [columns] if sum(map(width, columns)) <= room else [[column] for column in columns]:
                if blocks[-1] and sum(map(width, blocks[-1] + run)) > room:
                    blocks.append([])
                blocks[-1] += run
        return blocks


def grids_of(section: Section) -> Iterator[Grid]:
    """Scores and cost; then measurements, and each metric under perturbations, where there are any."""
    beside = {f"{role}_{metric.name}" for role in BESIDE_THE_TEST for metric in section.metrics}
    clusters = [metric_columns(section, metric) for metric in section.metrics]
    yield _by_model(
        section, section.rows, [*clusters, COST_COLUMNS], captions.caption(section), captions.section_notes(section)
    )
    if rest := [m for m in section.measurements if m.name not in beside]:
        rows = [row for row in section.rows if any(m.name in row.measurements for m in rest)]
        columns: list[list[Column]] = [[(m.head, partial(measurement_cell, m))] for m in rest]
        yield _by_model(section, rows, columns, f"Measurements. {captions.caption(section, cost=False)}", [])
    if section.perturbations and section.measured:
        yield from (_by_perturbation(section, metric) for metric in section.metrics)


def _by_model(
    section: Section, rows: Sequence[Row], clusters: list[list[Column]], caption: str, notes: list[str]
) -> Grid:
    clusters = [kept for cluster in clusters if (kept := [c for c in cluster if any(c[1](row).text for row in rows)])]
    keys = list(dict.fromkeys(key for row in rows for key in row.point))
    left_out = [
        row for row in rows if row.entry and not row.entry.scores and row.entry.outcome.status is Status.LEFT_OUT
    ]
    left_out = left_out if len(left_out) > MOST_LEFT_OUT_ROWS else []
    letters: dict[str, str] = {}
    groups: dict[str, list[Line]] = {}
    for group, members in section.groups():
        for row in (row for row in members if row in rows and row not in left_out):
            message = captions.brief(captions.why_missing(row)) if group is Group.MISSING else ""
            marks = [letters.setdefault(note, _letter(len(letters))) for note in captions.row_notes(row, section)]
            stubs = [row.model, *(plain(row.point[key]) if key in row.point else "" for key in keys)]
            cells = [cell(row) for cluster in clusters for _, cell in cluster]
            line = Line(row.title, stubs, cells, ",".join(marks), group is Group.REPORTED, message)
            groups.setdefault(HEADINGS[group], []).append(line)
    if left_out:
        notes = [f"Left out of this budget or command: {', '.join(row.title for row in left_out)}.", *notes]
    heads = [[head for head, _ in cluster] for cluster in clusters]
    return Grid(caption, ["Model", *keys], heads, groups, notes, {mark: note for note, mark in letters.items()})


def _by_perturbation(section: Section, metric: Metric) -> Grid:
    rows = [row for _, members in section.groups() for row in members if row.entry and row.result(metric)]

    def line(perturbation: Perturbation | None) -> Line:
        label = perturbation.perturbation if perturbation else UNPERTURBED
        title = label.removesuffix(f" {perturbation.target}") if perturbation else label
        results = [row.result(metric, label) for row in rows]
        pairs = [
            (score_cell(metric, result), change_cell(metric, result.change if result else None)) for result in results
        ]
        return Line(title, [title], [cell for pair in pairs for cell in pair])

    groups = {"Unperturbed": [line(None)]}
    for perturbation in sorted(section.perturbations, key=lambda p: p.target != "unmoved"):
        groups.setdefault(f"Scored against the {perturbation.target} target", []).append(line(perturbation))
    heads = [[row.title_with_group, "change"] for row in rows]
    notes = ["Change is the difference to the same model's unperturbed score. table.csv has the intervals."]
    if any(cell.best for lines in groups.values() for found in lines for cell in found.cells):
        notes.append(captions.BOLD)
    return Grid(
        f"{metric.head} under perturbations. {captions.caption(section, cost=False)}",
        ["Perturbation"],
        heads,
        groups,
        notes,
    )


def _letter(index: int) -> str:
    return (_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("a") + index % 26)
