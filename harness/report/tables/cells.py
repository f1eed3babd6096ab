"""The columns of a table, and the text of each number in them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ...results.schema import Metric
from ..model.statistics import Difference
from ..model.table import Group, Result, Row, Section, plain
from .numbers import significant, with_prefix


@dataclass(frozen=True)
class Cell:
    text: str = ""
    value: float | None = None
    """What it sorts by."""
    best: bool = False


Column = tuple[str, Callable[[Row], Cell]]
BESIDE_THE_TEST = {"val": "Validation", "train": "Training"}
"""The measurements that stand beside a metric, by the start of their names."""


def metric_columns(section: Section, metric: Metric) -> list[Column]:
    columns: list[Column] = [(f"{metric.head} {'↑' if metric.higher_is_better else '↓'}", partial(_own_score, metric))]
    results = [result for row in section.rows if (result := row.result(metric))]
    if any(result.difference for result in results):
        columns.append((f"Δ {metric.title} [95%]", partial(_to_baseline, metric)))
    if any(result.in_sweep for result in results):
        columns.append((f"Δ {metric.title} in sweep [95%]", partial(_to_reference, metric)))
    if metric == next((each for each in section.metrics if each.needs_object), None):
        columns.append((f"{metric.title} on empty masks", partial(_on_empty, metric)))
    for role, head in BESIDE_THE_TEST.items():
        columns.append((f"{head} {metric.title}", partial(_beside, metric, f"{role}_{metric.name}")))
    return columns


def _on_empty(metric: Metric, row: Row) -> Cell:
    result = row.result(metric)
    return score_cell(metric, Result(result.on_empty)) if result and result.on_empty is not None else Cell()


def _beside(metric: Metric, name: str, row: Row) -> Cell:
    return score_cell(metric, row.measurements.get(name))


def _number(metric: Metric, value: float, sign: str = "") -> str:
    text = significant(value) if metric.digits is None else f"{value:{sign}.{metric.digits}f}"
    return text.replace("-", "−", 1) if text.startswith("-") else text


def score_cell(metric: Metric, result: Result | None) -> Cell:
    if not result:
        return Cell()
    spread = "" if result.spread is None else f" ± {_number(metric, result.spread)}"
    return Cell(_number(metric, result.mean) + spread, result.mean, result.best)


def _own_score(metric: Metric, row: Row) -> Cell:
    result = row.result(metric)
    # A paper's figure is not padded with digits that it never had.
    if result and row.group is Group.REPORTED and len(plain(result.mean)) < len(_number(metric, result.mean)):
        return Cell(plain(result.mean), result.mean)
    return score_cell(metric, result)


def measurement_cell(metric: Metric, row: Row) -> Cell:
    return score_cell(metric, row.measurements.get(metric.name))


def change_cell(metric: Metric, change: Difference | None) -> Cell:
    return Cell(_number(metric, change.value, "+z"), change.value) if change else Cell()


def _to_baseline(metric: Metric, row: Row) -> Cell:
    result = row.result(metric)
    return (
        Cell("baseline", 0.0)
        if result and row.baseline == row.title
        else _interval(metric, result.difference if result else None)
    )


def _to_reference(metric: Metric, row: Row) -> Cell:
    result = row.result(metric)
    return (
        Cell("reference", 0.0)
        if result and row.reference == row.title
        else _interval(metric, result.in_sweep if result else None)
    )


def _interval(metric: Metric, found: Difference | None) -> Cell:
    if not found or math.isnan(found.low):
        return change_cell(metric, found)
    value, low, high = (_number(metric, number, "+") for number in (found.value, found.low, found.high))
    return Cell(f"{value}{'*' if found.significant else ''} [{low}, {high}]", found.value)


def _cost(name: str, text: Callable[[float], str], row: Row) -> Cell:
    if not row.entry or row.group is Group.MISSING or math.isnan(value := getattr(row.entry.cost, name)):
        return Cell()
    if name.startswith("macs") and row.entry.cost.uncounted:
        none_learned = name == "macs_learned" and row.entry.cost.parameters == 0
        return Cell(f"≥ {text(value)}", value) if value else Cell("0", 0) if none_learned else Cell("unknown")
    return Cell(text(value), value)


COST_COLUMNS: list[Column] = [
    ("Params", partial(_cost, "parameters", with_prefix)),
    ("Learned MACs", partial(_cost, "macs_learned", with_prefix)),
    ("Fixed MACs", partial(_cost, "macs_fixed", with_prefix)),
    ("Latency (ms)", partial(_cost, "latency", lambda s: significant(s * 1e3) if s >= 1e-3 else f"{s * 1e3:.2f}")),
]
