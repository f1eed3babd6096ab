"""Names the rows of a section and sorts them into groups."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..hashing import canonical_json
from .entries import Entry, Source
from .table import Group, Row, plain

_FOLLOW_FROM = {"fraction": ("data_digest",), "epochs": ("steps",), "steps": ("epochs",)}
"""What else changes in a recipe when a key is swept."""


def rows_of(entries: Sequence[Entry]) -> list[Row]:
    points = [{_own_key(key, entry.model): value for key, value in entry.point.items()} for entry in entries]
    swept = list(dict.fromkeys(key for point in points for key in point))
    training = [key for key in swept if key.startswith("train.")]
    rows = []
    for entry, point in zip(entries, points, strict=True):
        # A model that the sweep passed by still says where it stands.
        recipe = {"train": json.loads(entry.texts["recipe"] or "{}")}
        point |= {key: value for key in training if key not in point and (value := look_up(recipe, key)) is not None}
        row = Row(entry.model, _group(entry), entry, {_short(key, swept): point[key] for key in swept if key in point})
        row.notes += [entry.texts["note"]] if entry.texts["note"] else []
        rows.append(row)
    _tell_apart(rows, entries)
    _set_apart_other_recipes(rows, [key.removeprefix("train.") for key in training])
    return rows


def reported_rows(sources: Sequence[Source], dataset: str, conditions: dict[str, Any]) -> list[tuple[Row, Any]]:
    """Figures from papers that were taken on this dataset under these conditions, each with its scores."""
    figures = {
        (figure["label"], figure["source"]): figure["scores"]
        for source in sources
        for figure in source.parsed("reported", [])
        if figure["dataset"] == dataset and figure["conditions"].items() <= conditions.items()
    }
    return [
        (Row(label, Group.REPORTED, notes=[f"Reported in: {source}"]), scores)
        for (label, source), scores in figures.items()
    ]


def look_up(tree: Any, dotted: str) -> Any:
    for name in dotted.split("."):
        tree = tree.get(name) if isinstance(tree, dict) else None
    return tree


def _own_key(key: str, model: str) -> str:
    """`models.m6.encoder.J` becomes `encoder.J`, and `models.m6.train.lr` becomes `train.lr`."""
    if key.startswith(f"models.{model}."):
        return key.removeprefix(f"models.{model}.")
    return key.split(".", 2)[-1] if key.startswith("models.") else key


def _short(key: str, keys: Sequence[str]) -> str:
    last = key.rpartition(".")[2]
    unique = sum(other.rpartition(".")[2] == last for other in keys) == 1
    return last if unique and last != "name" else key.removesuffix(".name")


def _group(entry: Entry) -> Group:
    if not entry.scores:
        return Group.MISSING
    return {"trained": Group.TRAINED, "pretrained": Group.PRETRAINED}.get(entry.texts["origin"], Group.FIXED)


def _tell_apart(rows: Sequence[Row], entries: Sequence[Entry]) -> None:
    """Different models under one label get their folder's name or, if that is the same too, their identity."""
    for marks in ([e.source.path.resolve().name for e in entries], [e.texts["identity"][:6] for e in entries]):
        titles = Counter(row.title for row in rows)
        clashing = {row.model for row in rows if titles[row.title] > 1}
        for row, entry, mark in zip(rows, entries, marks, strict=True):
            if row.model in clashing:
                row.model = f"{entry.model} [{mark}]"


def _set_apart_other_recipes(rows: Sequence[Row], swept: Sequence[str]) -> None:
    """The common recipe is the one that most models share. Swept keys do not count."""
    ignored = {name for key in swept for name in (key, *_FOLLOW_FROM.get(key, ()))}
    recipes = {
        row: _without(json.loads(row.entry.texts["recipe"] or "{}"), ignored)
        for row in rows
        if row.entry and row.group is Group.TRAINED
    }
    if not recipes:
        return
    shares = Counter(recipe for _, recipe in {(row.model, canonical_json(r)) for row, r in recipes.items()})

    def commonness(row: Row) -> tuple[int, bool]:
        """A tie goes to the suite's own `[train]`."""
        own = row.entry and row.entry.source.parsed("suite", {}).get("models", {}).get(row.entry.model, {}).get("train")
        return shares[canonical_json(recipes[row])], not own and not recipes[row].get("initialisation")

    common = recipes[max(recipes, key=commonness)]
    for row, recipe in recipes.items():
        if recipe != common:
            row.group = Group.DIFFERENT
            row.notes.insert(0, f"Trained with {_differences(recipe, common)}")


def _without(recipe: dict[str, Any], ignored: set[str], prefix: str = "") -> dict[str, Any]:
    return {
        key: _without(value, ignored, f"{prefix}{key}.") if isinstance(value, dict) else value
        for key, value in recipe.items()
        if prefix + key not in ignored
    }


def _differences(recipe: dict[str, Any], common: dict[str, Any]) -> str:
    keys = [key for key in recipe | common if recipe.get(key) != common.get(key)]
    said = [f"{key} {plain(recipe.get(key))}, not {plain(common.get(key))}" for key in keys if key != "data_digest"]
    return "; ".join(said + ["other images"] * ("data_digest" in keys and "data" not in keys))
