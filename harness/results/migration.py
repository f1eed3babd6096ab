"""Works out for a cube of version 0.3.0 what later ones state, but for groups and empty masks."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..registry.overlay import value_at
from ..store.hashing import canonical_json
from .schema import ModelResults, RecipeSource, Study

EXACT_PSNR = 200.0


def migrated(study: Study) -> Study:
    return replace(
        study,
        about=replace(study.about, reference=_reference(study)),
        images=[replace(image, held_out_in=fold) for image, fold in zip(study.images, _folds(study), strict=True)],
        metrics=[replace(it, exact=EXACT_PSNR) if it.name.partition("(")[0] == "psnr" else it for it in study.metrics],
        models=[_with_whole_recipe(model, study) for model in study.models],
    )


def _reference(study: Study) -> dict[str, Any]:
    suite, reference = study.about.suite, {}
    for key, coordinates in study.sweep.items():
        written = value_at(suite, key.split("."))
        # The cube names a swept table by text, so it is found by its place in the sweep.
        swept = suite.get("sweep", {}).get(key, [])
        reference[key] = coordinates[swept.index(written)] if written in swept else written
    return reference


def _folds(study: Study) -> list[int]:
    folds, crossed = np.full(len(study.images), -1), np.array([image.split == "cv" for image in study.images])
    for (_, fold), run in (pair for model in study.models for pair in model.runs.items()):
        for scores in run.scores.values() if fold is not None else ():
            folds[crossed & np.isfinite(scores[0])] = fold
    return list(map(int, folds))


def _with_whole_recipe(model: ModelResults, study: Study) -> ModelResults:
    suite, sets, recipe = study.about.suite, study.about.data.get("val", []), model.provenance.recipe
    if recipe and sets:
        # One set is known by its digest, which a later cube can translate. Several were joined, or swept.
        known_by = sets[0]["digest"] if len(sets) == 1 else canonical_json([suite["data"].get("val"), sets])
        recipe = recipe | {"val": "+".join(each["name"] for each in sets), "val_digest": known_by}
    written, source = suite.get("models", {}).get(model.model), RecipeSource.SUITE
    if isinstance(written, dict) and "train" in written:
        source = RecipeSource.OWN_TABLE
    elif any(key.startswith(f"models.{model.model}.train") for key in study.sweep):
        source = RecipeSource.OWN_SWEEP
    return replace(model, provenance=replace(model.provenance, recipe=recipe, recipe_source=source))
