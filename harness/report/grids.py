"""Lays the table model out as cells of text, which every format then only has to draw."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from . import captions
from .entries import UNPERTURBED
from .numbers import significant, with_prefix
from .statistics import Difference
from .table import Group, Metric, Perturbation, Result, Row, Section, plain

HEADINGS = {
    Group.TRAINED: "Trained here, under one recipe",
    Group.DIFFERENT: "Trained here, under other recipes (not ranked)",
    Group.PRETRAINED: "Pretrained",
    Group.FIXED: "Not learned",
    Group.REPORTED: "Reported in papers, not measured here",
    Group.MISSING: "No result",
}


@dataclass(frozen=True)
class Cell:
    text: str = ""
    value: float | None = None
    """What it sorts by."""
    best: bool = False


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
    def lines(self) -> list[Line]:
        return [line for lines in self.groups.values() for line in lines]

    def blocks(self, width: Callable[[int], int], room: int) -> list[list[int]]:
        """The columns, in runs that fit into `room`."""
        blocks: list[list[int]] = [[]]
        start = 0
        for cluster in self.clusters:
            columns = list(range(start, start + len(cluster)))
            start += len(cluster)
            for run in [columns] if sum(map(width, columns)) <= room else [[column] for column in columns]:
                if blocks[-1] and sum(map(width, blocks[-1] + run)) > room:
                    blocks.append([])
                blocks[-1] += run
        return blocks


Column = tuple[str, Callable[[Row], Cell]]


def grids_of(section: Section) -> Iterator[Grid]:
    """Scores and cost; then measurements, and each metric under perturbations, where there are any."""
    beside = {m.name: m for m in section.measurements if m.name in [f"train_{x.name}" for x in section.metrics]}
    clusters = [_metric_columns(section, metric, f"train_{metric.name}" in beside) for metric in section.metrics]
    yield _by_model(
        section, section.rows, [*clusters, _COSTS], captions.caption(section), captions.section_notes(section)
    )
    if rest := [m for m in section.measurements if m.name not in beside]:
        rows = [row for row in section.rows if any(m.name in row.measurements for m in rest)]
        columns: list[list[Column]] = [[(m.head, partial(_measurement, m))] for m in rest]
        yield _by_model(section, rows, columns, f"Measurements. {captions.caption(section)}", [])
    if section.perturbations and section.measured:
        yield from (_by_perturbation(section, metric) for metric in section.metrics)


def _by_model(
    section: Section, rows: Sequence[Row], clusters: list[list[Column]], caption: str, notes: list[str]
) -> Grid:
    clusters = [kept for cluster in clusters if (kept := [c for c in cluster if any(c[1](row).text for row in rows)])]
    keys = list(dict.fromkeys(key for row in rows for key in row.point))
    letters: dict[str, str] = {}
    groups: dict[str, list[Line]] = {}
    for group, members in section.groups():
        left_out: dict[str, list[str]] = {}
        for row in (row for row in members if row in rows):
            message = captions.why_missing(row) if group is Group.MISSING else ""
            if row.entry and row.entry.outcome[0] == "left out" and message:
                left_out.setdefault(message, []).append(row.title)
                continue
            marks = [letters.setdefault(note, _letter(len(letters))) for note in captions.row_notes(row, section)]
            stubs = [row.model, *(plain(row.point[key]) if key in row.point else "" for key in keys)]
            cells = [cell(row) for cluster in clusters for _, cell in cluster]
            line = Line(row.title, stubs, cells, ",".join(marks), group is Group.REPORTED, message)
            groups.setdefault(HEADINGS[group], []).append(line)
        notes = notes + [
            f"{captions.sentence(why[0].upper() + why[1:])[:-1]}: {', '.join(titles)}."
            for why, titles in left_out.items()
        ]
    heads = [[head for head, _ in cluster] for cluster in clusters]
    return Grid(caption, ["Model", *keys], heads, groups, notes, {mark: note for note, mark in letters.items()})


def _by_perturbation(section: Section, metric: Metric) -> Grid:
    rows = [row for _, members in section.groups() for row in members if row.entry and row.result(metric)]

    def line(perturbation: Perturbation | None) -> Line:
        label = perturbation.label if perturbation else UNPERTURBED
        title = label.removesuffix(f" {perturbation.target}") if perturbation else label
        results = [row.result(metric, label) for row in rows]
        pairs = [(_score(metric, result), _change(metric, result and result.change)) for result in results]
        return Line(title, [title], [cell for pair in pairs for cell in pair])

    groups = {"Unperturbed": [line(None)]}
    for perturbation in sorted(section.perturbations, key=lambda p: p.target != "unmoved"):
        groups.setdefault(f"Scored against the {perturbation.target} target", []).append(line(perturbation))
    heads = [[row.title + ("" if row.group is Group.TRAINED else f" ({row.group})"), "change"] for row in rows]
    notes = ["Change is the difference to the same model's unperturbed score. table.csv has the intervals."]
    if any(cell.best for lines in groups.values() for found in lines for cell in found.cells):
        notes.append("Bold: the best of its group, and those not distinguishable from it.")
    return Grid(
        f"{metric.head} under perturbations. {captions.caption(section)}", ["Perturbation"], heads, groups, notes
    )


def _metric_columns(section: Section, metric: Metric, with_training: bool) -> list[Column]:
    columns: list[Column] = [(f"{metric.head} {'↑' if metric.higher_is_better else '↓'}", partial(_own_score, metric))]
    if any(result.difference for row in section.rows if (result := row.result(metric))):
        columns.append((f"Δ {metric.title} [95%]", partial(_difference, metric)))
    if with_training:
        columns.append(
            (f"Training {metric.title}", lambda row: _score(metric, row.measurements.get(f"train_{metric.name}")))
        )
    return columns


def _number(metric: Metric, value: float, sign: str = "") -> str:
    text = significant(value) if metric.digits is None else f"{value:{sign}.{metric.digits}f}"
    return text.replace("-", "−", 1) if text.startswith("-") else text


def _score(metric: Metric, result: Result | None) -> Cell:
    if not result:
        return Cell()
    spread = "" if result.spread is None else f" ± {_number(metric, result.spread)}"
    return Cell(_number(metric, result.mean) + spread, result.mean, result.best)


def _own_score(metric: Metric, row: Row) -> Cell:
    result = row.result(metric)
    # A paper's figure is not padded with digits that it never had.
    if result and row.group is Group.REPORTED and len(plain(result.mean)) < len(_number(metric, result.mean)) - 1:
        return Cell(plain(result.mean), result.mean)
    return _score(metric, result)


def _measurement(metric: Metric, row: Row) -> Cell:
    return _score(metric, row.measurements.get(metric.name))


def _change(metric: Metric, change: Difference | None) -> Cell:
    return Cell(_number(metric, change.value, "+"), change.value) if change else Cell()


def _difference(metric: Metric, row: Row) -> Cell:
    result = row.result(metric)
    if result and row.baseline is row:
        return Cell("baseline", 0.0)
    found = result and result.difference
    if not found or math.isnan(found.low):
        return _change(metric, found)
    value, low, high = (_number(metric, number, "+") for number in (found.value, found.low, found.high))
    return Cell(f"{value}{'*' * found.significant} [{low}, {high}]", found.value)


def _cost(name: str, text: Callable[[float], str], row: Row) -> Cell:
    if not row.entry or row.group is Group.MISSING or math.isnan(value := row.entry.cost[name]):
        return Cell()
    if name.startswith("macs") and row.entry.texts["uncounted"]:
        return Cell(f"≥ {text(value)}", value) if value else Cell("unknown" if name == "macs_fixed" else "0")
    return Cell(text(value), value)


_COSTS: list[Column] = [
    ("Params", partial(_cost, "parameters", with_prefix)),
    ("Learned MACs", partial(_cost, "macs_learned", with_prefix)),
    ("Fixed MACs", partial(_cost, "macs_fixed", with_prefix)),
    ("Latency (ms)", partial(_cost, "latency", lambda s: significant(s * 1e3) if s >= 1e-3 else f"{s * 1e3:.2f}")),
]


def _letter(index: int) -> str:
    return (_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("a") + index % 26)
