"""One look for each model, in every figure."""

from dataclasses import dataclass

from ..model.table import Row, Table

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
"""Okabe and Ito's colours for colour-blind readers, with grey in place of a yellow that is too faint on white."""
MARKERS = "osD^vP<X>ph"
DASHES = ("-", "--", ":", "-.")


@dataclass(frozen=True)
class Style:
    colour: str
    marker: str
    dashes: str


def styles_of(table: Table) -> dict[Row, Style]:
    """A colour for each network. Its other recipes, and networks beyond the palette, differ in marker and dashes."""
    recipes: dict[tuple[str, ...], list[str]] = {}
    styles = {}
    for row in (
        row for section in table.sections for row in section.rows if row.entry and (row.results or row.entry.curves)
    ):
        assert row.entry
        network = (row.model, *(str(value) for key, value in row.entry.point.items() if "train." not in key))
        titles = recipes.setdefault(network, [])
        titles += [] if row.title in titles else [row.title]
        lap, colour = divmod(list(recipes).index(network), len(COLOURS))
        variant = lap + titles.index(row.title)
        styles[row] = Style(COLOURS[colour], MARKERS[variant % len(MARKERS)], DASHES[variant % len(DASHES)])
    return styles
