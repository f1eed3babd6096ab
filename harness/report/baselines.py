"""Picks the row that each row is compared with."""

from collections.abc import Sequence
from typing import Any

from .rows import look_up
from .table import Row


def answers_to(row: Row, name: str) -> bool:
    """A row is chosen by its model's label, or by the whole name that tables show."""
    return name in (row.title, row.model, row.entry and row.entry.model)


def assign_baselines(rows: Sequence[Row], name: str) -> list[str]:
    """Sets each measured row's baseline, and returns what readers must know about the choice.

    A swept baseline stands at the row's own point as far as both are swept, and otherwise at its default point.
    """
    measured = [row for row in rows if row.entry and row.entry.scores]
    candidates = [row for row in rows if row.entry and answers_to(row, name)]
    candidates.sort(key=lambda row: (row not in measured, not _as_written(row)))
    if not candidates or candidates[0] not in measured:
        return [f"The baseline, {name}, has no result here, so there are no differences."] if name else []
    others = [row for row in measured if row not in candidates]
    shared = [key for key in candidates[0].point if len(candidates) > 1 and any(key in row.point for row in others)]
    for row in measured:
        alike = (c for c in candidates if all(c.point.get(key) == row.point[key] for key in shared if key in row.point))
        row.baseline = next((candidate for candidate in alike if candidate in measured), None)
    if not shared:
        return [f"Δ is the difference to {candidates[0].title}."]
    against = candidates[0].without(shared).title
    unswept = any(key not in row.point for row in others for key in shared)
    otherwise = f", or to {candidates[0].title} for a row without one" if unswept else ""
    return [f"Δ is the difference to {against} at the same {' and '.join(shared)}{otherwise}."]


def assign_references(rows: Sequence[Row]) -> list[str]:
    """Sets the point that each swept model's other points are compared with, unless their baseline already does."""
    families: dict[str, list[Row]] = {}
    for row in (row for row in rows if row.entry and row.entry.scores and row.entry.point):
        families.setdefault(row.model, []).append(row)
    references = []
    for family in (family for family in families.values() if len(family) > 1):
        reference = max(family, key=_as_written)
        if len({row.baseline for row in family}) > 1 or family[0].baseline not in family:
            references.append(reference.title)
            for row in family:
                row.reference = reference
    return [f"Δ in sweep is the difference to the same model's reference: {'; '.join(references)}."] * bool(references)


def _as_written(row: Row) -> bool:
    """Whether this sweep point is what the suite says without its sweep."""
    assert row.entry
    source = row.entry.source
    suite = source.parsed("suite", {})

    def written(key: str) -> Any:
        """The cube names a swept table by text, so it is found by its place in the sweep."""
        value, swept = look_up(suite, key), suite.get("sweep", {}).get(key, [])
        return source.results.cube[key].values[swept.index(value)] if value in swept else value

    return all(value == written(key) for key, value in row.entry.point.items())
