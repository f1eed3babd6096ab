"""Names the rows of a section and sorts them into groups."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ..hashing import canonical_json
from .entries import Entry, Source
from .table import Group, Row, plain

_KNOWN_BY_DIGEST = {"data": "other images", "val": "other validation images", "folds": "other folds"}
"""The parts of a recipe that are compared by their content, with the words for a difference that their names hide."""


def rows_of(entries: Sequence[Entry]) -> list[Row]:
    points = [{_own_key(key, entry.model): value for key, value in entry.point.items()} for entry in entries]
    swept = list(dict.fromkeys(key for point in points for key in point))
    training = [key for key in swept if key.startswith("train.")]
    rows = []
    for entry, point in zip(entries, points, strict=True):
        # A model that the sweep passed by still says where it stands.
        recipe = {"train": entry.recipe}
        point |= {key: value for key in training if key not in point and (value := look_up(recipe, key)) is not None}
        row = Row(entry.model, _group(entry), entry, {_short(key, swept): point[key] for key in swept if key in point})
        row.notes += [entry.texts["note"]] if entry.texts["note"] else []
        rows.append(row)
    _tell_apart(rows, entries)
    _set_apart_other_recipes(rows)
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


def recipes_by_model(rows: Sequence[Row]) -> dict[str, frozenset[str]]:
    """The recipes that each model was trained under: several, if they are swept."""
    models = dict.fromkeys(row.model for row in rows)
    return {model: frozenset(_content(row) for row in rows if row.model == model) for model in models}


def _set_apart_other_recipes(rows: Sequence[Row]) -> None:
    """The common recipes are those that most models share."""
    trained = [row for row in rows if row.group is Group.TRAINED]
    if not trained:
        return
    recipes = recipes_by_model(trained)
    shares = Counter(recipes.values())

    def commonness(row: Row) -> tuple[Any, ...]:
        """A tie goes to the suite's own `[train]`, and never to the order of the folders."""
        assert row.entry
        entry = row.entry
        own = entry.source.parsed("suite", {}).get("models", {}).get(entry.model, {})
        has_own = isinstance(own, dict) and "train" in own
        swept_alone = any(key.startswith(f"models.{entry.model}.train") for key in entry.point)
        plain_start, ours = not entry.recipe.get("initialisation"), recipes[row.model]
        return shares[ours], plain_start and not has_own, not swept_alone, len(ours), sorted(ours)

    leader = max(trained, key=commonness).model
    common = [row.entry.recipe for row in trained if row.entry and row.model == leader]
    for row in (row for row in trained if _content(row) not in recipes[leader]):
        assert row.entry
        row.group = Group.DIFFERENT
        row.notes.insert(0, f"Trained with {_differences(row.entry.recipe, common)}")


def _content(row: Row) -> str:
    """Its recipe without the names of the datasets, which can differ for the same images."""
    recipe = row.entry.recipe if row.entry else {}
    return canonical_json({key: value for key, value in recipe.items() if key not in _KNOWN_BY_DIGEST})


def _differences(recipe: dict[str, Any], common: Sequence[dict[str, Any]]) -> str:
    def differs(key: str, others: Sequence[dict[str, Any]]) -> bool:
        return all(recipe.get(key) != other.get(key) for other in others)

    def compared(others: Sequence[dict[str, Any]]) -> Iterator[str]:
        for key in (key for key in recipe | others[0] if not key.endswith("_digest")):
            if key in _KNOWN_BY_DIGEST and not differs(f"{key}_digest", others):
                continue
            if differs(key, others):
                usual = " or ".join(dict.fromkeys(plain(other.get(key)) for other in others))
                yield f"{key} {plain(recipe.get(key))}, not {usual}"
            elif key in _KNOWN_BY_DIGEST:
                yield _KNOWN_BY_DIGEST[key]

    # Each of its values may be one of the sweep's, and only their combination not.
    return "; ".join(list(compared(common)) or compared(common[:1]))
