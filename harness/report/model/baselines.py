"""Picks the rows that each row is compared with."""

from collections.abc import Sequence
from typing import NamedTuple

from .table import Heading


class Pairing(NamedTuple):
    partners: dict[Heading, Heading]
    note: str = ""
    """What readers must know about the choice."""


def baselines_of(rows: Sequence[Heading], name: str) -> Pairing:
    """A swept baseline stands at the row's own point as far as both are swept, and otherwise at its reference."""
    measured = [row for row in rows if row.entry and row.entry.scores]
    candidates = [row for row in rows if row.entry and row.answers_to(name)]
    candidates.sort(key=lambda row: (row not in measured, not _is_reference(row)))
    if not candidates or candidates[0] not in measured:
        return Pairing({}, name and f"The baseline, {name}, has no result here, so there are no differences.")
    others = [row for row in measured if row not in candidates]
    shared = [key for key in candidates[0].point if len(candidates) > 1 and any(key in row.point for row in others)]
    partners = {}
    for row in measured:
        alike = (c for c in candidates if all(c.point.get(key) == row.point[key] for key in shared if key in row.point))
        if baseline := next((candidate for candidate in alike if candidate in measured), None):
            partners[row] = baseline
    if not shared:
        return Pairing(partners, f"Δ is the difference to {candidates[0].title}.")
    note = f"Δ is the difference to {candidates[0].without(shared).title} at the same {' and '.join(shared)}"
    if any(key not in row.point for row in others for key in shared):
        note += f", or to {candidates[0].title} for a row without one"
    return Pairing(partners, f"{note}.")


def references_of(rows: Sequence[Heading], baselines: Pairing) -> Pairing:
    """The point that each swept model's other points are compared with, unless their baseline already does that."""
    families: dict[str, list[Heading]] = {}
    for row in (row for row in rows if row.entry and row.entry.scores and row.entry.point):
        families.setdefault(row.model, []).append(row)
    partners: dict[Heading, Heading] = {}
    for family in (family for family in families.values() if len(family) > 1):
        theirs = {baselines.partners.get(row) for row in family}
        if len(theirs) > 1 or not theirs <= set(family):
            partners |= dict.fromkeys(family, max(family, key=_is_reference))
    named = "; ".join(dict.fromkeys(reference.title for reference in partners.values()))
    return Pairing(partners, named and f"Δ in sweep is the difference to the same model's reference: {named}.")


def _is_reference(row: Heading) -> bool:
    return bool(row.entry and row.entry.point.items() <= row.entry.source.study.about.reference.items())
