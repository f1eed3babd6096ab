"""Names the rows of a section and sorts them into groups."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ...registry.overlay import value_at
from ...store.records import Origin
from .entries import Entry
from .recipes import departures
from .table import Group, Heading, title_of

_GROUPS = {Origin.TRAINED: Group.TRAINED, Origin.PRETRAINED: Group.PRETRAINED}


def headings_of(entries: Sequence[Entry]) -> list[Heading]:
    points, departing = _points(entries), departures([entry for entry in entries if entry.scores])
    headings = []
    for entry, name, point in zip(entries, _names(entries, points), points, strict=True):
        group = Group.DIFFERENT if entry in departing else _GROUPS.get(entry.provenance.origin, Group.FIXED)
        notes = list(filter(None, [departing.get(entry), entry.provenance.note]))
        headings.append(Heading(name, group if entry.scores else Group.MISSING, entry, point, notes))
    return headings


def _points(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    own = [{_own_key(key, entry.model): value for key, value in entry.point.items()} for entry in entries]
    swept = list(dict.fromkeys(key for point in own for key in point))
    points = []
    for entry, point in zip(entries, own, strict=True):
        # A model that a sweep of the recipe passed by still says where it stands.
        values = {key: point.get(key, value_at({"train": entry.provenance.recipe}, key.split("."))) for key in swept}
        points.append({_short(key, swept): value for key, value in values.items() if value is not None})
    return points


def _own_key(key: str, model: str) -> str:
    """`models.m6.encoder.J` becomes `encoder.J`, and `models.m6.train.lr` becomes `train.lr`."""
    if key.startswith(f"models.{model}."):
        return key.removeprefix(f"models.{model}.")
    return key.split(".", 2)[-1] if key.startswith("models.") else key


def _short(key: str, keys: Sequence[str]) -> str:
    last = key.rpartition(".")[2]
    unique = sum(other.rpartition(".")[2] == last for other in keys) == 1
    return last if unique and last != "name" else key.removesuffix(".name")


def _names(entries: Sequence[Entry], points: Sequence[dict[str, Any]]) -> list[str]:
    """Different models under one label get their folder's name or, if that is the same too, their identity."""
    names = [entry.model for entry in entries]
    for marks in ([it.source.path.resolve().name for it in entries], [it.provenance.identity[:6] for it in entries]):
        titles = Counter(zip(names, map(title_of, names, points), strict=True))
        clashing = {name for (name, _), uses in titles.items() if uses > 1}
        marked = (f"{entry.model} [{mark}]" for entry, mark in zip(entries, marks, strict=True))
        names = [longer if name in clashing else name for name, longer in zip(names, marked, strict=True)]
    return names
