"""Panels, legends and files: what all figures share."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..tables.numbers import printable

DPI = 170


@dataclass(frozen=True)
class Drawing:
    name: str
    """The stem of its files. It holds no text of the user's."""
    section: int | None
    """Its section's number, if it belongs to one."""
    caption: str
    figure: Figure

    def rendered(self) -> tuple[bytes, bytes]:
        """As PNG and as PDF."""
        png, pdf = io.BytesIO(), io.BytesIO()
        FigureCanvasAgg(self.figure).print_png(png, pil_kwargs={"compress_level": 3})  # type: ignore[no-untyped-call]
        self.figure.set_layout_engine("none")  # Laying out takes as long as drawing, so it is done once.
        self.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        return png.getvalue(), pdf.getvalue()


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({
            "text.parse_math": False, "pdf.fonttype": 42, "font.size": 8, "axes.titlesize": 8.5, "figure.dpi": DPI,
            "axes.spines.top": False, "axes.spines.right": False, "axes.grid": True, "grid.color": "#e9e9e9",
            "axes.axisbelow": True, "axes.formatter.useoffset": False, "legend.frameon": False, "lines.markersize": 5,
            "lines.linewidth": 1.3,
        })  # fmt: skip
        yield


def panels(count: int, *, across: int = 3, height: float = 2.5, share_y: bool = False) -> tuple[Figure, list[Axes]]:
    across = min(count, across)
    down = math.ceil(count / across)
    figure = Figure(figsize=(max(5.0, 2.6 * across + 0.5, 7.0 * (across > 1)), height * down), layout="constrained")
    axes = list(figure.subplots(down, across, squeeze=False, sharey=share_y).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def add_legend(figure: Figure, entries: dict[str, Line2D]) -> None:
    """Below the panels, in room of its own."""
    labels = [wrapped(label, 70) for label in entries]
    width, height = figure.get_size_inches()
    longest = max(len(line) for label in labels for line in label.split("\n"))
    across = max(1, min(len(labels), int(width / (0.068 * longest + 0.6))))
    lines = math.ceil(sum(label.count("\n") + 1 for label in labels) / across)
    figure.set_size_inches(width, height + 0.17 * lines + 0.1)
    figure.legend(list(entries.values()), labels, loc="outside lower center", ncols=across)


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width, max_lines=3, placeholder=" …")
