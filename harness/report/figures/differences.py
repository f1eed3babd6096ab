"""Each image's difference to the baseline."""

from collections.abc import Iterator

import numpy as np

from ..model.table import Row, Section
from .canvas import Drawing, panels, wrapped
from .style import Style


def differences_figure(section: Section, number: int, styles: dict[Row, Style]) -> Iterator[Drawing]:
    metric = section.metrics[0]
    compared = [
        (row, found.difference, found.differences)
        for _, rows in section.groups()
        for row in rows
        if (found := row.result(metric)) and found.difference and found.differences is not None
    ]
    count = len(section.images.counted_in(metric))
    if not compared or count < 2:
        return
    labels = [wrapped(row.title, 42) for row, _, _ in compared]
    line_height = 0.18 + 0.12 * max(label.count("\n") + 1 for label in labels)
    figure, (panel,) = panels(1)
    figure.set_size_inches(8.3, 0.7 + line_height * len(compared))
    jitter = np.random.default_rng(0).uniform(-0.28, 0.28, count)
    crowded = count > 200
    for place, (row, mean, by_image) in enumerate(compared):
        dots = {"ms": 1.5 if crowded else 3, "alpha": 0.55, "mew": 0, "rasterized": crowded, "zorder": 1}
        panel.plot(by_image, place + jitter, "o", color=styles[row].colour, **dots)  # type: ignore[arg-type]
        panel.plot([mean.low, mean.high], [place, place], color="black", lw=1.6)
        panel.plot(mean.value, place, "D", color="black", markerfacecolor="white", ms=4)
    panel.axvline(0, color="#555", lw=0.8)
    panel.set_yticks(range(len(compared)), labels)
    panel.set_ylim(len(compared) - 0.5, -0.5)
    panel.grid(visible=False, axis="y")
    against = {row.baseline for row, _, _ in compared}
    panel.set_xlabel(
        wrapped(f"{metric.head} less that of {against.pop() if len(against) == 1 else 'the baseline'}", 90)
    )
    caption = "Each image's difference, averaged over seeds. In black: the table's difference, with its 95% interval."
    yield Drawing(f"differences-{number}", number, caption, figure)
