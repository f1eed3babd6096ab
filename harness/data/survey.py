"""Opens every image of a dataset once before any work, to refuse bad files and to know the set by its content."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from ..errors import InputError
from ..registry.contracts.experiments import Sample, Task, Truth
from ..registry.contracts.offers import DatasetOffers
from ..registry.reads import mark_as_keyed
from ..registry.spec import Spec
from ..store.hashing import digest, file_digest
from ..store.records import Survey
from ..store.store import Store
from .files import DataFiles
from .images import read_image
from .likeness import likeness_of

REVISION = 3
MOST_PROBLEMS_SHOWN = 10


@dataclass(frozen=True)
class Image:
    label: str
    sample: Sample
    pixels: str
    """A digest that is equal for copies of one image, in whatever format, grey or colour."""
    digest: str
    """Covers the truth too."""
    likeness: str = ""
    truth: Truth = field(default_factory=Truth, compare=False)


@dataclass(frozen=True, eq=False)
class ImageSet:
    name: str
    images: Sequence[Image]
    note: str = ""
    whole: bool = True

    @cached_property
    def digest(self) -> str:
        """Labels count, because the test noise is derived from them."""
        return digest([(image.label, image.digest) for image in self.images])

    @cached_property
    def content_digest(self) -> str:
        return digest([image.digest for image in self.images])

    @cached_property
    def unordered_digest(self) -> str:
        return digest(sorted(image.digest for image in self.images))

    @cached_property
    def without_empty(self) -> "ImageSet":
        """Unless none would be left."""
        return self.part([image for image in self.images if not image.truth.empty] or self.images)

    def part(self, images: Sequence[Image], note: str = "") -> "ImageSet":
        if len(images) == len(self.images):
            return self
        return replace(self, images=images, note="; ".join(filter(None, [self.note, note])), whole=False)


def survey(dataset: Spec, limit: int | None, task: Spec, files: DataFiles, store: Store) -> ImageSet:
    built = dataset.trial(dataset.name, files=files)
    try:
        listed = list(built.samples())
    except InputError:
        raise
    except Exception as error:
        raise InputError(dataset.explain(error)) from None
    offers = DatasetOffers.of(built)
    name, samples = str(offers.name or dataset.name), listed[:limit]
    if not samples:
        raise InputError(f"the dataset {name} has no images.")
    if repeated := [each for each, count in Counter(sample.name for sample in samples).items() if count > 1]:
        raise InputError(f"the dataset {name} has several images named {repeated[0]!r}.")
    key = digest([REVISION, task.fingerprint, [[_state(path) for path in _paths(sample)] for sample in samples]])
    mark_as_keyed(path for sample in samples for path in _paths(sample) if path)
    if not (found := store.read(Survey, key)):
        store.write(key, found := Survey(images=_open_all(samples, task.build(cache=store.cache))))
    images = [
        Image(_printable(f"{name}/{sample.name}"), sample, pixels, content, likeness, Truth(empty, shares))
        for sample, (pixels, content, likeness, empty, shares) in zip(samples, found.images, strict=True)
    ]
    notes = [offers.note, f"the first {limit} of {len(listed)} images" if len(samples) < len(listed) else ""]
    return ImageSet(_printable(name), images, "; ".join(filter(None, notes)), whole=len(samples) == len(listed))


def _printable(name: str) -> str:
    """A file name need not be valid UTF-8, but a label must."""
    return name.encode(errors="backslashreplace").decode()


def _paths(sample: Sample) -> tuple[Path | None, ...]:
    return sample.image, sample.mask, sample.noisy


def _state(path: Path | None) -> tuple[str, int, int, int] | None:
    if path is None:
        return None
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    return str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _open_all(samples: Sequence[Sample], task: Task) -> list[Any]:
    def attempt(sample: Sample) -> tuple[Any, ...] | InputError:
        try:
            truth = noted if isinstance(noted := task.check(sample), Truth) else Truth()
            return *_digests(sample), truth.empty, list(truth.shares)
        except InputError as error:
            return InputError(*error.problems)  # A fresh one, whose traceback holds no pixels.

    with ThreadPoolExecutor(min(torch.get_num_threads(), 8)) as pool:
        outcomes = list(pool.map(attempt, samples))
    if problems := list(dict.fromkeys(str(outcome) for outcome in outcomes if isinstance(outcome, InputError))):
        if len(problems) > MOST_PROBLEMS_SHOWN:
            problems[MOST_PROBLEMS_SHOWN:] = [f"… and {len(problems) - MOST_PROBLEMS_SHOWN} more files."]
        raise InputError(*problems)
    return [outcome for outcome in outcomes if isinstance(outcome, tuple)]


def _digests(sample: Sample) -> tuple[str, str, str]:
    def of_pixels(pixels: torch.Tensor) -> str:
        return digest([list(pixels.shape), hashlib.sha256(pixels.contiguous().numpy().data).hexdigest()])

    picture = read_image(sample.image)
    grey = picture.with_channels(1).pixels
    pixels = of_pixels(grey)
    full = pixels if len(picture.pixels) == 1 else of_pixels(picture.pixels)
    partners = [path and file_digest(path) for path in _paths(sample)[1:]]
    return pixels, digest([full, picture.levels, partners]), likeness_of(grey[0].numpy())
