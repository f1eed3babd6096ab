"""Opens every image of a dataset once before any work, to refuse bad files and to know the set by its content."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch

from ..contracts.experiments import Sample, Task
from ..errors import InputError
from ..hashing import digest, file_digest
from ..registry.spec import Spec
from ..store.store import Store
from .files import DataFiles
from .images import read_image

REVISION = 1
MOST_PROBLEMS_SHOWN = 10


@dataclass(frozen=True)
class Image:
    label: str
    sample: Sample
    pixels: str
    """A digest that is equal for copies of one image, in whatever format, grey or colour."""
    digest: str
    """Covers the truth too."""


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
    name, samples = str(getattr(built, "name", dataset.name)), listed[:limit]
    if not samples:
        raise InputError(f"the dataset {name} has no images.")
    if repeated := [each for each, count in Counter(sample.name for sample in samples).items() if count > 1]:
        raise InputError(f"the dataset {name} has several images named {repeated[0]!r}.")
    key = digest([REVISION, task.fingerprint, [[_state(path) for path in _paths(sample)] for sample in samples]])
    digests = store.content("surveys", key)
    if digests is None:
        digests = _open_all(samples, task.build(cache=store.cache))
        store.write("surveys", key, digests)
    images = [Image(_printable(f"{name}/{s.name}"), s, *pair) for s, pair in zip(samples, digests, strict=True)]
    notes = [getattr(built, "note", ""), f"the first {limit} of {len(listed)} images" * (len(samples) < len(listed))]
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


def _open_all(samples: Sequence[Sample], task: Task) -> list[tuple[str, str]]:
    def attempt(sample: Sample) -> tuple[str, str] | InputError:
        try:
            task.check(sample)
            return _digests(sample)
        except InputError as error:
            return InputError(*error.problems)  # A fresh one, whose traceback holds no pixels.

    with ThreadPoolExecutor(min(torch.get_num_threads(), 8)) as pool:
        outcomes = list(pool.map(attempt, samples))
    if problems := list(dict.fromkeys(str(outcome) for outcome in outcomes if isinstance(outcome, InputError))):
        more = len(problems) - MOST_PROBLEMS_SHOWN
        raise InputError(*problems[:MOST_PROBLEMS_SHOWN], *[f"… and {more} more files."] * (more > 0))
    return [outcome for outcome in outcomes if isinstance(outcome, tuple)]


def _digests(sample: Sample) -> tuple[str, str]:
    def of_pixels(pixels: torch.Tensor) -> str:
        return digest([list(pixels.shape), hashlib.sha256(pixels.contiguous().numpy().data).hexdigest()])

    picture = read_image(sample.image)
    grey = of_pixels(picture.with_channels(1).pixels)
    full = grey if len(picture.pixels) == 1 else of_pixels(picture.pixels)
    return grey, digest([full, picture.levels, [path and file_digest(path) for path in _paths(sample)[1:]]])
