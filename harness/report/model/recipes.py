"""Finds the recipes that most models were trained under, and says how the others depart from them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ...store.hashing import canonical_json
from .entries import Entry
from .table import plain

Recipe = dict[str, Any]
_KNOWN_BY_DIGEST = {"data": "other images", "val": "other validation images", "folds": "other folds"}
"""The parts of a recipe that are compared by their content, with the words for a difference that their names hide."""


def families(entries: Sequence[Entry]) -> list[tuple[list[Entry], frozenset[str]]]:
    """Each model of each folder, with the recipes that it was trained under: several, if they are swept."""
    found = defaultdict(list)
    for entry in entries:
        found[entry.model, entry.source].append(entry)
    return [(family, frozenset(map(_content, family))) for family in found.values()]


def departures(entries: Sequence[Entry]) -> dict[Entry, str]:
    trained = [entry for entry in entries if entry.provenance.recipe]
    if not (models := families(trained)):
        return {}
    shares = Counter(recipes for _, recipes in models)

    def commonness(model: tuple[list[Entry], frozenset[str]]) -> tuple[Any, ...]:
        """A tie goes to the suite's own `[train]`, and never to the order of the folders."""
        about, recipes = model[0][0].provenance, model[1]
        return shares[recipes], "initialisation" not in about.recipe, about.recipe_source, len(recipes), sorted(recipes)

    leader, common = max(models, key=commonness)
    usual, others = [it.provenance.recipe for it in leader], (it for it in trained if _content(it) not in common)
    return {entry: f"Trained with {_departure(entry.provenance.recipe, usual)}" for entry in others}


def _content(entry: Entry) -> str:
    """Its recipe without the names of the datasets, which can differ for the same images."""
    return canonical_json({key: it for key, it in entry.provenance.recipe.items() if key not in _KNOWN_BY_DIGEST})


def _departure(recipe: Recipe, usual: Sequence[Recipe]) -> str:
    # Each of its values may be one of the sweep's, and only their combination not.
    return "; ".join(_differences(recipe, usual)) or "; ".join(_differences(recipe, usual[:1]))


def _differences(recipe: Recipe, usual: Sequence[Recipe]) -> Iterator[str]:
    def differs(key: str) -> bool:
        return all(recipe.get(key) != other.get(key) for other in usual)

    for key in recipe | usual[0]:
        if key.endswith("_digest") or (key in _KNOWN_BY_DIGEST and not differs(f"{key}_digest")):
            continue
        if differs(key):
            values = " or ".join(dict.fromkeys(plain(other.get(key)) for other in usual))
            yield f"{key} {plain(recipe.get(key))}, not {values}"
        elif key in _KNOWN_BY_DIGEST:
            yield _KNOWN_BY_DIGEST[key]
