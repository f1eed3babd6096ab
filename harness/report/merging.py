"""Gathers the entries that may be compared, and makes each run one row."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ..hashing import canonical_json
from .entries import Entry


def comparable(entries: Iterable[Entry]) -> list[list[Entry]]:
    """The entries of each section."""
    sections: dict[frozenset[tuple[str, Any]], list[Entry]] = defaultdict(list)
    for entry in entries:
        sections[frozenset(entry.setting.items())].append(entry)
    return list(sections.values())


def merged(entries: Sequence[Entry]) -> list[Entry]:
    """One entry for each distinct run of a section, model by model. Seeds of the same run are pooled."""
    runs: dict[tuple[str, str], Entry] = {}
    for entry in _without_idle_keys(entries):
        key = entry.model, entry.texts["identity"] or canonical_json(entry.point)
        runs[key] = _pooled(runs[key], entry) if key in runs else entry
    scored = [(entry.model, entry.point) for entry in runs.values() if entry.scores]
    # A model that one folder left out needs no row of its own if another folder has it.
    kept = [e for e in runs.values() if e.scores or e.outcome[0] == "failed" or (e.model, e.point) not in scored]
    models = list(dict.fromkeys(entry.model for entry in entries))
    return sorted(kept, key=lambda entry: models.index(entry.model))


def _without_idle_keys(entries: Sequence[Entry]) -> list[Entry]:
    """Drops from each point the keys that never change that model."""
    families: dict[tuple[int, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        families[id(entry.source), entry.model].append(entry)
    trimmed = []
    for family in families.values():
        active = [key for key in family[0].point if _changes(key, family)]
        trimmed += [replace(entry, point={key: entry.point[key] for key in active}) for entry in family]
    return trimmed


def _changes(key: str, family: Sequence[Entry]) -> bool:
    return any(
        one.texts["identity"] != other.texts["identity"]
        and all(value == other.point[name] for name, value in one.point.items() if name != key)
        for one, other in itertools.combinations(family, 2)
    )


def _pooled(first: Entry, second: Entry) -> Entry:
    """Where both have a seed, the first one's results stand."""
    if second.scores and not first.scores:
        first, second = second, first
    done = {seed: outcome for seed, outcome in second.outcomes.items() if outcome[0] == "done"}
    wanted = {seed: outcome for seed, outcome in second.outcomes.items() if outcome[0] != "left out"}
    drawn = {(curve.seed, curve.fold) for curve in first.curves}
    return replace(
        first,
        point=second.point | first.point,
        duplicates=second.duplicates | first.duplicates,
        outcomes=wanted | first.outcomes | done,
        scores=_joined(first.scores, second.scores),
        measurements=_joined(first.measurements, second.measurements),
        curves=first.curves + [curve for curve in second.curves if (curve.seed, curve.fold) not in drawn],
    )


def _joined(first: dict[Any, dict[int, Any]], second: dict[Any, dict[int, Any]]) -> dict[Any, dict[int, Any]]:
    return {key: first.get(key, {}) | second.get(key, {}) | first.get(key, {}) for key in first | second}
