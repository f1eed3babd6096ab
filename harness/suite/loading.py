"""Validates a whole suite, and reports all its mistakes at once."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, Problems, suggestion
from ..registry.options import options_of
from ..registry.overlay import Table, merged, value_at, with_value
from ..registry.registry import Registry
from .limits import MAX_RUNS
from .setting import SettingReader
from .suite import Suite
from .sweep import points, read_axes
from .tables import Reported, Top, read_table

Override = tuple[Sequence[str], Any]


def budgets_of(written: Table) -> list[str]:
    budgets = written.get("budget")
    return list(dict.fromkeys(["full", *(budgets if isinstance(budgets, dict) else ())]))


def load_suite(
    path: Path,
    written: Table,
    registry: Registry,
    budget: str = "full",
    overrides: Sequence[Override] = (),
    only: Sequence[str] = (),
) -> Suite:
    if budget not in budgets_of(written):
        raise InputError(f"{path}: there is no budget {budget!r}. {suggestion(budget, budgets_of(written))}")
    problems = Problems()
    with problems.gathering(f"{path}: "):
        suite = _validate(path, written, registry, budget, overrides, only)
    problems.raise_if_any()
    # The others too, so that a typo does not wait for the day its budget is used. Overrides suit only this one.
    for other in budgets_of(written):
        if other != budget and not overrides:
            with problems.gathering(f"{path}: with the budget {other}: "):
                _validate(path, written, registry, other, (), (), most_points=1)
    problems.raise_if_any()
    return suite


def _validate(
    path: Path,
    written: Table,
    registry: Registry,
    budget: str,
    overrides: Sequence[Override],
    only: Sequence[str],
    most_points: int | None = None,
) -> Suite:
    problems = Problems()
    reader = SettingReader(registry, path.parent, problems)
    table = _overlaid(written, budget, overrides)
    top = _top(table, reader)
    labels = _chosen_labels(top, only, problems)
    axes, reported = [], {}
    with problems.gathering():
        fixed = [list(override) for override, _ in overrides]
        axes = [axis for axis in read_axes(top.sweep or {}, list(top.models)) if axis.path not in fixed]
    for label, figures in (top.reported or {}).items():
        with problems.gathering():
            reported[label] = read_table(Reported, figures, f"reported.{label}")
    runs = math.prod(len(axis.values) for axis in axes) * len(top.seeds) * len(labels)
    _require_few_runs(runs, problems)

    active = [label for label in labels if label in only or label not in top.leave_out]
    table = {key: value for key, value in table.items() if key != "budget"}
    checked = table | {"train": top.train, "metrics": top.metrics}
    read = [reader.read(*at, active) for at in itertools.islice(points(checked, axes), most_points)]
    perturbations = reader.labelled("perturbation", top.perturbations, "perturbations")
    problems.raise_if_any()
    settings = [setting for setting in read if setting]
    if folds := settings[0].data.folds:
        _require_few_runs(runs * folds, problems)
    if (folds or settings[0].data.split.test) and any(axis.path[:2] == ["data", "train"] for axis in axes):
        raise InputError("sweep: data.train cannot vary while the test images are taken from it.")
    if not active:
        raise InputError("leave_out: no model is left.")
    sweep = {axis.key: list(axis.values) for axis in axes}
    reference = {it.key: at for it in axes for at, value in it.values.items() if value == value_at(table, it.path)}
    return Suite(path, budget, table, top, labels, sweep, reference, settings, perturbations, reported)


def _overlaid(written: Table, budget: str, overrides: Sequence[Override]) -> Table:
    budgets = written.get("budget")
    overlay = budgets.get(budget) if isinstance(budgets, dict) else None
    table = merged(written, overlay) if isinstance(overlay, dict) else written
    for path, value in overrides:
        table = with_value(table, path, value)
    return dict(table)


def _top(table: Table, reader: SettingReader) -> Top:
    """The top-level keys. Mistaken ones are noted and dropped, so that the rest can still be checked."""
    with reader.problems.gathering():
        return read_table(Top, table, "", reader.hint)
    sound = {}
    for key, option in options_of(Top).items():
        with Problems().gathering():
            sound |= {key: option.validate(table[key], key)} if key in table else {}
    if not {"task", "data", "models"} <= sound.keys():
        reader.problems.raise_if_any()
    return Top(**sound)


def _chosen_labels(top: Top, only: Sequence[str], problems: Problems) -> list[str]:
    named = {"baseline": [top.baseline] if top.baseline else [], "leave_out": top.leave_out, "--only": only}
    for where, labels in named.items():
        for label in labels:
            if label not in top.models:
                problems.add(f"{where}: there is no model {label!r}. {suggestion(label, top.models)}")
    for label in top.models:
        if not label.strip() or not label.isprintable():
            problems.add(f"models: the label {label!r} should be printable text on one line.")
    if len(set(top.seeds)) < len(top.seeds):
        problems.add(f"seeds = {list(top.seeds)}: a seed is listed twice.")
    return [label for label in top.models if not only or label in only]


def _require_few_runs(runs: int, problems: Problems) -> None:
    if runs > MAX_RUNS:
        raise InputError(*problems.found, f"it asks for {runs:,} runs, and the limit is {MAX_RUNS:,}. Split it.")
