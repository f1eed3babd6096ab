"""Gathers the entries that may be compared, and makes each run one row."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...results.schema import Floats
from ...store.records import Status
from .entries import Entry
from .recipes import families


def comparable(entries: Iterable[Entry]) -> list[list[Entry]]:
    """The entries of each section."""
    sections: dict[frozenset[tuple[str, Any]], list[Entry]] = defaultdict(list)
    for entry in entries:
        sections[frozenset(entry.setting.items())].append(entry)
    return list(sections.values())


def merged(entries: Sequence[Entry]) -> list[Entry]:
    """One entry for each distinct run of a section, model by model. Seeds of the same run are pooled."""
    alike: dict[tuple[str, str, str], list[Entry]] = defaultdict(list)
    for entry in _without_idle_keys(entries):
        identity = entry.provenance.identity
        alike[entry.model, identity, entry.provenance.recipe.get("folds_digest", "")].append(entry)
    runs = {key: _pooled(same) for key, same in alike.items()}
    scored = [(entry.model, entry.point) for entry in runs.values() if entry.scores]
    # A model that one folder left out needs no row of its own if another folder has it.
    kept = [
        e for e in runs.values() if e.scores or e.outcome.status is Status.FAILED or (e.model, e.point) not in scored
    ]
    models = list(dict.fromkeys(entry.model for entry in entries))
    return sorted(kept, key=lambda entry: models.index(entry.model))


def _without_idle_keys(entries: Sequence[Entry]) -> list[Entry]:
    """Drops from each point the keys that never change that model."""
    trimmed = []
    for family, _ in families(entries):
        active = [key for key in family[0].point if _changes(key, family)]
        trimmed += [replace(entry, point={key: entry.point[key] for key in active}) for entry in family]
    return trimmed


def _changes(key: str, family: Sequence[Entry]) -> bool:
    return any(
        one.provenance.identity != other.provenance.identity
        and all(value == other.point[name] for name, value in one.point.items() if name != key)
        for one, other in itertools.combinations(family, 2)
    )


def _pooled(entries: Sequence[Entry]) -> Entry:
    """A seed counts once. Where folders differ on it, as other hardware or test noise makes them, their mean counts."""
    entries = sorted(entries, key=lambda entry: not entry.scores)
    if len(entries) == 1:
        return entries[0]
    wanted = [
        pair for entry in reversed(entries) for pair in entry.outcomes.items() if pair[1].status is not Status.LEFT_OUT
    ]
    outcomes = dict(sorted(wanted, key=lambda pair: pair[1].status is Status.DONE)) or entries[0].outcomes
    scores, measurements = _versions([it.scores for it in entries]), _versions([it.measurements for it in entries])
    repeated = {seed for by_seed in scores.values() for seed, found in by_seed.items() if len(found) > 1}
    return replace(
        entries[0],
        point={key: value for entry in reversed(entries) for key, value in entry.point.items()},
        outcomes=dict(sorted(outcomes.items())),
        scores=_averaged(scores),
        measurements=_averaged(measurements),
        repeated=sorted(repeated),
        trainings=list(dict.fromkeys(training for entry in entries for training in entry.trainings)),
        curves=list({(it.seed, it.fold): it for entry in reversed(entries) for it in entry.curves}.values()),
    )


def _versions(tables: Sequence[dict[Any, dict[int, Floats]]]) -> dict[Any, dict[int, list[Floats]]]:
    """The different values of each seed, in an order that does not depend on that of the folders."""
    found: dict[Any, dict[int, dict[bytes, Floats]]] = defaultdict(lambda: defaultdict(dict))
    for table in tables:
        for key, by_seed in table.items():
            for seed, values in by_seed.items():
                found[key][seed][np.nan_to_num(values).tobytes()] = values
    return {
        key: {seed: [versions[name] for name in sorted(versions)] for seed, versions in by_seed.items()}
        for key, by_seed in found.items()
    }


def _averaged(versions: dict[Any, dict[int, list[Floats]]]) -> dict[Any, dict[int, Floats]]:
    return {key: {seed: np.mean(found, 0) for seed, found in by_seed.items()} for key, by_seed in versions.items()}
