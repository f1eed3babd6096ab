"""The cube's `image` and `perturbation` dimensions."""

from typing import Any

from ..plan.runs import Plan
from .folder import UNPERTURBED


def image_coordinates(plan: Plan, empty_apart: bool) -> dict[str, list[Any]]:
    """`empty_apart` tells whether a metric cannot score the images whose truth is empty with the others."""
    division = plan.divisions[0]
    fold_of = {image.label: it.number for it in division.folds if it.held_out for image in it.held_out.images}
    rows = []
    for images in division.tested:
        crossed, counted = images is division.train, set(images.without_empty.images)
        rows += [
            {
                "image": image.label,
                "dataset": images.name,
                "split": "cv" if crossed else "test",
                "digest": image.digest,
                "duplicate_of": plan.repeats.get(image.label, ""),
                "group": str("" if image.sample.group is None else image.sample.group)
                .encode(errors="backslashreplace")
                .decode(),
                "empty": int(empty_apart and image not in counted),
                "held_out_in": fold_of[image.label] if crossed else -1,
            }
            for image in images.images
        ]
    return {name: [row[name] for row in rows] for name in rows[0]}


def perturbation_coordinates(plan: Plan) -> dict[tuple[str, str], dict[str, Any]]:
    """By the perturbation's label in the suite, and the target."""
    none = {"perturbation": UNPERTURBED, "kind": UNPERTURBED, "strength": 0.0, "unit": "", "target": "unmoved"}
    entries = {(UNPERTURBED, "unmoved"): none}
    for label, spec in plan.suite.perturbations.items():
        built = spec.build()
        for target in built.targets:
            entries[label, target] = {
                "perturbation": f"{label} {target}" if len(built.targets) > 1 else label,
                "kind": spec.name,
                "strength": float(built.strength),
                "unit": getattr(built, "unit", ""),
                "target": target,
            }
    return entries
