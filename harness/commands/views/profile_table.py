"""The table that `harness profile` prints."""

from collections.abc import Mapping

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from ...models.cost import Count, PartCount, Timing
from ...report.tables.numbers import printable, with_prefix

MOST_PARTS = 12


def profile_table(rows: Mapping[str, tuple[Count, Timing]], input_size: str, hardware: str) -> Group:
    """Each model's cost, and under it the cost of its parts."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    table.add_column("Model", overflow="fold")
    for head in ("Parameters", "Learned\nMACs", "Fixed\nMACs", "Latency", "Peak\nmemory"):
        table.add_column(head, justify="right", no_wrap=True)
    notes = [f"One pass on {input_size}, on {hardware}. Fixed MACs are FFTs, fixed filters and element-wise work."]
    for label, (count, timing) in rows.items():
        cells = _cells(count, timing.latency, "≥ " if count.uncounted else "")
        table.add_row(Text(printable(label)), *cells, with_prefix(timing.memory, "B"), style="bold")
        for name, (part, latency) in _parts(count, timing).items():
            table.add_row(Text(f"  {name}"), *_cells(part, latency))
        table.add_section()
        if count.uncounted:
            notes.append(f"{label}: the counts are incomplete. Not counted: {', '.join(count.uncounted)}.")
    return Group(table, *(Text(printable(note)) for note in notes))


def _cells(count: PartCount, latency: float, bound: str = "") -> list[str]:
    macs = [bound + with_prefix(value) for value in (count.macs_learned, count.macs_fixed)]
    return [f"{count.parameters:,}", *macs, f"{latency * 1e3:,.2f} ms"]


def _parts(count: Count, timing: Timing) -> dict[str, tuple[PartCount, float]]:
    """The parts that cost anything, and the rest. A model of one part, or a long chain of layers, is not split."""
    parts = {
        name: (part, timing.parts.get(name, 0.0)) for name, part in count.parts.items() if part.parameters or part.macs
    }
    if not 1 < len(parts) <= MOST_PARTS:
        return {}
    rest = PartCount(
        max(0, count.parameters - sum(part.parameters for part, _ in parts.values())),
        max(0, count.macs_learned - sum(part.macs_learned for part, _ in parts.values())),
        max(0, count.macs_fixed - sum(part.macs_fixed for part, _ in parts.values())),
    )
    if rest.parameters or rest.macs:
        parts["(the rest)"] = rest, max(0.0, timing.latency - sum(latency for _, latency in parts.values()))
    return parts
