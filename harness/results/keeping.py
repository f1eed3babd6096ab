"""Keeps the rows of an output folder that a command with `--only` did not run."""

import math
from dataclasses import replace

from .schema import Study


def fit_together(study: Study, earlier: Study) -> bool:
    """Whether the rows of both can stand in one cube: they may differ only in their models, seeds and metrics."""

    def frame(each: Study) -> list[object]:
        images = [(image.image, image.digest, image.held_out_in) for image in each.images]
        return [images, each.perturbations, each.sweep, each.folds, each.about.budget]

    definitions = {metric.name: metric.definition for metric in study.metrics}
    alike = all(definitions.get(metric.name, metric.definition) == metric.definition for metric in earlier.metrics)
    return alike and frame(study) == frame(earlier)


def joined(study: Study, earlier: Study) -> Study:
    """The study, with the earlier one's rows of the models that it lacks."""
    now, before, order = study.about, earlier.about, list(study.about.suite["models"])
    kept = [model for model in earlier.models if model.model not in {it.model for it in study.models}]
    if before.device != now.device:
        kept = [replace(model, cost=replace(model.cost, latency=math.nan, memory=math.nan)) for model in kept]
    models = sorted(kept + study.models, key=lambda it: order.index(it.model) if it.model in order else len(order))
    recipes = [model.provenance.recipe for model in models]
    about = replace(
        now,
        baseline=next((model.model for model in models if model.model == now.suite.get("baseline")), ""),
        protocol=", ".join(sorted({str(model.provenance.conditions["protocol"]) for model in models})),
        precision=", ".join(sorted({recipe["precision"] for recipe in recipes if recipe})) or now.precision,
        data={role: sets + [it for it in before.data[role] if it not in sets] for role, sets in now.data.items()},
        renamed=before.renamed | now.renamed,
    )
    pairs = zip(study.images, earlier.images, strict=True)
    images = [replace(image, duplicate_of=image.duplicate_of or other.duplicate_of) for image, other in pairs]
    metrics, measurements = (
        ours + [metric for metric in theirs if metric.name not in {it.name for it in ours}]
        for ours, theirs in ((study.metrics, earlier.metrics), (study.measurements, earlier.measurements))
    )
    return replace(study, about=about, images=images, metrics=metrics, measurements=measurements, models=models)
