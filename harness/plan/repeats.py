"""Finds the images that a score must leave out, because a model may have met them before the test."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..data.files import DataFiles
from ..data.likeness import NearCopies
from ..data.survey import Image, ImageSet
from ..errors import Problems
from ..models.weights import StoredWeights
from ..registry.contracts.offers import DatasetOffers
from ..registry.registry import Registry
from .splits import Division


class Seen(NamedTuple):
    label: str
    pixels: str
    likeness: str


def repeats_of(divisions: Sequence[Division], pretrained_on: Sequence[Seen]) -> dict[str, str]:
    """What each repeated test or held-out image repeats, by its label."""
    validated = [*_seen(image for each in divisions if each.val for image in each.val.images), *pretrained_on]
    trained = _seen(image for each in divisions for image in each.images("train"))
    division, repeats = divisions[0], dict[str, str]()
    if division.sets["test"]:
        original_of = _finder([*trained, *validated])
        for images in division.sets["test"]:
            repeats |= _repeats(images, original_of)
    if division.train and division.folds[0].held_out:
        fold_of = {it.label: fold for fold in division.folds if fold.held_out for it in fold.held_out.images}
        original_of = _finder([*validated, *trained], lambda image, seen: fold_of.get(seen) is not fold_of[image])
        repeats |= _repeats(division.train, original_of)
    return repeats


def pretraining_images(weights: Iterable[StoredWeights], registry: Registry, files: DataFiles) -> list[Seen]:
    seen = []
    for each in weights:
        published = dict(_marks_of_datasets(each.trained_on, registry, files))
        known = {pixels: likeness or published.get(pixels, "") for pixels, likeness in each.seen.items()} or published
        seen += [Seen(f"a training image of {each.name}", *marks) for marks in known.items()]
    return seen


def _marks_of_datasets(trained_on: str, registry: Registry, files: DataFiles) -> Iterator[tuple[str, str]]:
    named = set(re.findall(r"\w+", trained_on.lower()))
    for plugin in (plugin for plugin in registry.plugins("dataset") if plugin.name in named):
        with Problems().gathering():  # One that needs options is not known by its name alone.
            yield from DatasetOffers.of(registry.build("dataset", plugin.name, files=files)).marks


def _seen(images: Iterable[Image]) -> list[Seen]:
    return list(dict.fromkeys(Seen(image.label, image.pixels, image.likeness) for image in images))


def _finder(
    seen: Sequence[Seen], counts: Callable[[str, str], bool] = lambda image, seen: True
) -> Callable[[Image], str]:
    """`counts` tells, from the two labels, whether the model that scores an image has met the other."""
    copies: dict[str, list[Seen]] = {}
    for each in seen:
        copies.setdefault(each.pixels, []).append(each)
    near = NearCopies([each.likeness for each in seen])

    def original_of(image: Image) -> str:
        found = [*copies.get(image.pixels, ()), *(seen[position] for position in near.of(image.likeness))]
        return next((each.label for each in found if counts(image.label, each.label)), "")

    return original_of


def _repeats(images: ImageSet, original_of: Callable[[Image], str]) -> Iterator[tuple[str, str]]:
    """Within one set only an exact copy is left out: neighbouring slices or frames are alike, and all are meant."""
    first: dict[str, Image] = {}
    for image in images.images:
        earlier = first.setdefault(image.pixels, image)
        if original := original_of(image) or ("" if earlier is image else earlier.label):
            yield image.label, original
