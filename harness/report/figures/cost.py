"""Quality against cost."""

from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from ..model.table import Group, Row, Section
from .canvas import Drawing, add_legend, panels
from .style import Style

_AXES = {"parameters": "Parameters", "macs": "MACs, learned and fixed", "latency": "Latency (ms)"}


def pareto_front(points: Sequence[tuple[float, float]], higher_is_better: bool) -> list[tuple[float, float]]:
    """The (cost, score) pairs that no other beats at the same cost or less, from cheap to dear."""
    sign = 1 if higher_is_better else -1
    front: list[tuple[float, float]] = []
    for cost, score in sorted(points, key=lambda point: (point[0], -sign * point[1])):
        if not front or sign * score > sign * front[-1][1]:
            front.append((cost, score))
    return front


def cost_figure(section: Section, number: int, styles: dict[Row, Style]) -> Iterator[Drawing]:
    metric = section.metrics[0]
    scores = {row: result.mean for row in section.measured if (result := row.result(metric))}
    # A model that does no work, such as the identity, has no place on a logarithmic axis.
    rows = [row for row in scores if _cost(row, "macs") or _cost(row, "parameters") or _incomplete(row)]
    if len(rows) < 2:
        return
    figure, axes = panels(len(_AXES), share_y=True)
    legend = {row.title_with_group: _mark(row, styles) for row in rows}
    for panel, (name, label) in zip(axes, _AXES.items(), strict=True):
        points = {row: (_cost(row, name), scores[row]) for row in rows if _cost(row, name)}
        for row, (cost, score) in points.items():
            panel.add_line(_mark(row, styles, [cost], [score]))
        rivals = [point for row, point in points.items() if row.group is Group.TRAINED]
        if len(front := pareto_front(rivals, metric.higher_is_better)) > 1:
            (legend["Pareto front"],) = panel.step(
                *zip(*front, strict=True), "--", where="post", c="#888", lw=1, zorder=1
            )
        panel.set_xlabel(label)
        panel.margins(y=0.1)
        _logarithmic(panel, [cost for cost, _ in points.values()])
    axes[0].set_ylabel(metric.head)
    add_legend(figure, legend)
    caption = (
        "Quality against cost. The Pareto front is taken over the filled marks: the models trained here under one "
        "recipe. A cost that is zero or incomplete is not drawn."
    )
    yield Drawing(f"cost-{number}", number, caption, figure)


def _incomplete(row: Row) -> bool:
    return bool(row.entry and row.entry.cost.uncounted)


def _cost(row: Row, name: str) -> float:
    """Zero where it is unknown."""
    value = getattr(row.entry.cost, name) if row.entry and not (name == "macs" and _incomplete(row)) else 0
    return value * (1e3 if name == "latency" else 1) if value > 0 else 0


def _mark(row: Row, styles: dict[Row, Style], x: Sequence[float] = (), y: Sequence[float] = ()) -> Line2D:
    style = styles[row]
    face = style.colour if row.group is Group.TRAINED else "none"
    return Line2D(x, y, linestyle="", marker=style.marker, color=style.colour, markerfacecolor=face, ms=6, mew=1.3)


def _logarithmic(panel: Axes, costs: Sequence[float]) -> None:
    if not costs:
        panel.set_xticks([])
        return
    panel.set_xlim(min(costs) / 1.7, max(costs) * 1.7)
    panel.set_xscale("log")
    panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(costs) < 15 * min(costs) else (1,), numticks=7))
    panel.xaxis.set_minor_locator(NullLocator())
    panel.xaxis.set_major_formatter(FuncFormatter(_tick))


def _tick(value: float, _: int) -> str:
    power = max(0, min(4, (len(f"{value:.0f}") - 1) // 3)) if value >= 1e4 else 0
    return f"{value / 1000**power:g}{' kMGT'[power]}".strip()
