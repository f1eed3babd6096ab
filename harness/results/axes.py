"""The cube's `image` and `perturbation` dimensions."""

from typing import Any

from ..data.survey import Image
from ..plan.runs import Plan
from .folder import UNPERTURBED


def image_coordinates(plan: Plan) -> dict[str, list[str]]:
    division = plan.divisions[0]
    crossed = [(division.train, "cv")] if division.train and division.folds[0].held_out else []
    columns: dict[str, list[str]] = {name: [] for name in ("image", "dataset", "split", "digest", "duplicate_of")}
    for images, split in [*crossed, *((each, "test") for each in division.sets["test"])]:
        seen = plan.seen if split == "test" else plan.seen_outside_folds
        first: dict[str, Image] = {}
        for image in images.images:
            earlier = first.setdefault(image.pixels, image)
            duplicate_of = seen.get(image.pixels) or ("" if earlier is image else earlier.label)
            for column, value in zip(
                columns.values(), (image.label, images.name, split, image.digest, duplicate_of), strict=True
            ):
                column.append(value)
    return columns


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
