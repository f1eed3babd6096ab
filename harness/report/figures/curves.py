"""Curves over training, perturbations and sweeps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from ...results.schema import UNPERTURBED
from ..model.table import Result, Row, Section, Table, plain
from .canvas import Drawing, add_legend, panels, wrapped
from .style import Style

POINTS_PER_CURVE = 150
BARS = "Bars show the table's standard deviation."


@dataclass
class _Series:
    style: Style
    points: list[tuple[Any, Result]] = field(default_factory=list)

    def draw(self, panel: Axes, categories: Sequence[Any] = ()) -> Line2D:
        points = sorted(((categories.index(x) if categories else x, y) for x, y in self.points), key=lambda p: p[0])
        xs, means, style = [x for x, _ in points], [y.mean for _, y in points], self.style
        if any(y.spread for _, y in points):
            panel.errorbar(xs, means, [y.spread or 0 for _, y in points], fmt="none", ecolor=style.colour, elinewidth=1)
        return panel.plot(xs, means, color=style.colour, marker=style.marker, linestyle=style.dashes, ms=4)[0]


def training_figure(section: Section, number: int, styles: dict[Row, Style]) -> Iterator[Drawing]:
    frames = {row: [curve.frame() for curve in row.entry.curves] for row in section.rows if row.entry}
    found = (str(column) for curves in frames.values() for frame in curves for column in frame if frame[column].count())
    columns = [column for column in dict.fromkeys(found) if column == "loss" or column.startswith("val_")]
    if not columns:
        return
    figure, axes = panels(len(columns))
    heads = {"loss": "Training loss"} | {
        f"val_{metric.name}": f"Validation {metric.head}" for metric in section.metrics
    }
    legend = {}
    for panel, column in zip(axes, columns, strict=True):
        settled = []
        for row, curves in frames.items():
            for points in (_thinned(frame, column) for frame in curves if column in frame and frame[column].count()):
                style = styles[row]
                marker = style.marker if len(points) < 12 else ""
                (legend[row.title],) = panel.plot(*points.T, c=style.colour, ls=style.dashes, marker=marker, ms=3, lw=1)
                settled += points[len(points) // 20 :, 1].tolist()
        finite = np.array(settled)[np.isfinite(settled)]
        if column == "loss" and finite.size and (span := np.ptp(finite)):
            # The first steps would flatten all the rest.
            panel.set_ylim(finite.min() - span / 20, finite.max() + span / 5)
        panel.set(xlabel="Step", ylabel=heads.get(column, column))
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    add_legend(figure, legend)
    caption = (
        "Training, with one line per seed and fold. Losses are comparable only where the recipe's loss is the same."
    )
    yield Drawing(f"training-{number}", number, caption, figure)


def _thinned(frame: pd.DataFrame, column: str) -> np.ndarray:
    """(step, value) pairs, averaged over runs of steps."""
    points = frame[["step", column]].dropna()
    return points.groupby(np.arange(len(points)) * POINTS_PER_CURVE // len(points)).mean().to_numpy()


def perturbation_figure(section: Section, number: int, styles: dict[Row, Style]) -> Iterator[Drawing]:
    metric = section.metrics[0]
    kinds = list(dict.fromkeys((p.kind, p.unit) for p in section.perturbations))
    plots = [
        (kind, unit, target, steps)
        for kind, unit in kinds
        for target in ("unmoved", "moved")
        if (steps := [p for p in section.perturbations if (p.kind, p.unit, p.target) == (kind, unit, target)])
    ]
    if not plots:
        return
    figure, axes = panels(len(plots), across=4 if len(plots) > 4 else 2, height=2.2, share_y=True)
    legend = {}
    for panel, (kind, unit, target, steps) in zip(axes, plots, strict=True):
        moves = any(p.kind == kind and p.target == "moved" for p in section.perturbations)
        # No movement is a movement of 0, but the strength of any other perturbation may have another neutral value.
        strengths = ([(0.0, UNPERTURBED)] if moves else []) + [(p.strength, p.perturbation) for p in steps]
        for row in section.measured:
            points = [(strength, result) for strength, label in strengths if (result := row.result(metric, label))]
            legend[row.title_with_group] = _Series(styles[row], points).draw(panel)
        panel.set_title(wrapped(f"{kind}, {target} target" if moves else kind, 36))
        panel.set_xlabel(f"Strength ({unit})" if unit else "Strength")
        panel.set_ylabel(metric.head if (spec := panel.get_subplotspec()) and spec.is_first_col() else "")
    add_legend(figure, legend)
    yield Drawing(f"perturbations-{number}", number, f"Scores under each perturbation. {BARS}", figure)


def sweep_figures(table: Table, styles: dict[Row, Style]) -> Iterator[Drawing]:
    """One figure per swept key, with a panel for each setting of the rest."""
    plots: dict[str, dict[Any, tuple[Section, dict[str, _Series]]]] = defaultdict(dict)
    for section in (section for section in table.sections if section.metrics):
        for row in section.measured:
            assert row.entry
            numbers = {key: value for key, value in row.entry.swept.items() if not isinstance(value, str | bool)}
            for key, value in (numbers | row.point).items() if (result := row.result(section.metrics[0])) else ():
                assert result
                setting = (
                    section.metrics[0],
                    tuple(item for item in section.setting.items() if item[0] != key or key in row.point),
                )
                rest = row.without([key])
                series = plots[key].setdefault(setting, (section, {}))[1]
                series.setdefault(rest.title_with_group, _Series(styles[row])).points.append((value, result))
    for number, (key, settings) in enumerate(plots.items(), 1):
        if curves := [plot for plot in settings.values() if any(len(s.points) > 1 for s in plot[1].values())]:
            yield _sweep(key, number, curves)


def _sweep(key: str, number: int, curves: Sequence[tuple[Section, dict[str, _Series]]]) -> Drawing:
    figure, axes = panels(len(curves), height=2.7)
    legend: dict[str, Line2D] = {}
    for panel, (section, lines) in zip(axes, curves, strict=True):
        values = list({plain(x): x for series in lines.values() for x, _ in series.points}.values())
        numeric = all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)
        legend |= {label: series.draw(panel, () if numeric else values) for label, series in lines.items()}
        if numeric and min(values) > 0 and max(values) > 12 * min(values):
            panel.set_xscale("log")
            panel.xaxis.set_minor_locator(NullLocator())
        names = [wrapped(plain(value), max(8, 70 // len(values))) for value in values]
        panel.set_xticks(values if numeric else range(len(values)), names)
        panel.margins(x=0.05 if numeric else 0.25)
        title = [part for part in section.title.split(", ") if not part.startswith(f"{key} ")]
        panel.set(xlabel=key, ylabel=section.metrics[0].head, title=wrapped(", ".join(title), 40))
    add_legend(figure, legend)
    return Drawing(f"sweep-{number}", None, f"Scores over {key}. {BARS}", figure)
