"""The report's figures. matplotlib loads only when this package does."""

from collections.abc import Iterator, Sequence

from ..model.table import Table
from .canvas import Drawing
from .cost import cost_figure
from .curves import perturbation_figure, sweep_figures, training_figure
from .differences import differences_figure
from .gallery import Scene
from .samples import samples_figure
from .style import styles_of


def drawings_of(table: Table, galleries: Sequence[Sequence[Scene]]) -> Iterator[Drawing]:
    """Scores are drawn in each section's first metric."""
    styles = styles_of(table)
    drawn: list[set[object]] = []
    for number, section in enumerate(table.sections, 1):
        if section.metrics and section.measured:
            yield from cost_figure(section, number, styles)
            yield from differences_figure(section, number, styles)
            yield from perturbation_figure(section, number, styles)
        yield from samples_figure(galleries[number - 1], number)
        # One training may serve several test sets.
        curves: set[object] = {curve.file for row in section.rows if row.entry for curve in row.entry.curves}
        if curves and curves not in drawn:
            drawn.append(curves)
            yield from training_figure(section, number, styles)
    yield from sweep_figures(table, styles)
