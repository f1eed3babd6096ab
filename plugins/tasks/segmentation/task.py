"""Segmentation: the network works at one size, and is scored at each mask's own."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from safetensors.torch import load_file
from torch import Tensor

import harness

from .batches import Augmentation, MaskBatches
from .masks import IGNORED, read_mask
from .resizing import ResizedCopies, as_seen, classes_at, mask_file


class Segmentation:
    """Gives each pixel one of `classes` classes, of which 0 is the background.

    Images are resized to `size` × `size`. Mask pixels that hold `ignore` are neither trained on nor scored.
    `augment = "upright"` never mirrors, and turns only slightly: use it where left and right or up and down matter.
    """

    revision = 1
    metrics = ("dice", "jaccard", "thresholded_jaccard", "sensitivity", "specificity", "hd95", "boundary_f1")
    pooled_metrics = ()
    training_images_scored = 200

    def __init__(
        self,
        cache: Path,
        classes: Annotated[int, Field(ge=2, le=IGNORED)] = 2,
        channels: Literal[1, 3] = 1,
        size: Annotated[int, Field(ge=8, le=2048)] = 256,
        ignore: int | None = None,
        augment: Augmentation = "full",
    ) -> None:
        if ignore is not None and 0 <= ignore < classes:
            raise harness.InputError(
                f"ignore = {ignore}: that is one of the classes 0 to {classes - 1}. Use a value such as 255."
            )
        self.classes, self.channels, self.size, self.ignore = classes, channels, size, ignore
        self.augment = augment
        self.copies = ResizedCopies(cache / f"segmentation-copies-{self.revision}", size, channels, classes, ignore)

    @property
    def model_arguments(self) -> Mapping[str, Any]:
        return {"in_channels": self.channels, "out_channels": self.classes}

    @property
    def conditions(self) -> Mapping[str, str | float]:
        # Size and colour are a method's own choice: the masks that it is scored against stay the same.
        ignored = {} if self.ignore is None else {"ignore": self.ignore}
        return {"protocol": "standard", "classes": self.classes, **ignored}

    @property
    def recipe(self) -> Mapping[str, Any]:
        return {"epochs": 30, "batch": 16, "lr": 1e-3, "loss": {"dice": 1.0, "cross_entropy": 1.0}, "select": "best"}

    def check(self, sample: harness.Sample) -> harness.Truth:
        shares = load_file(self.copies.path(sample))["shares"].tolist()
        return harness.Truth(empty=not any(shares[1:]), shares=shares)

    def controls(self, truths: Sequence[harness.Truth]) -> dict[str, dict[str, Any]]:
        answer = _best_constant_class(truths)
        return {
            "all object" if self.classes == 2 else f"all class {answer}": {"name": "constant_class", "answer": answer}
        }

    def batches(self, samples: Sequence[harness.Sample], crop: int | None, device: torch.device) -> MaskBatches:
        files = [self.copies.path(sample) for sample in samples]
        masks = (load_file(file)["mask"] for file in files)
        if not any(((mask > 0) & (mask != IGNORED)).any() for mask in masks):
            # A model that learnt to predict nothing would score a perfect Dice on such masks.
            cause = "Check the masks" if self.ignore is None else f"If {self.ignore} marks the object, remove `ignore`"
            raise harness.InputError(f"No training mask holds anything but background at size = {self.size}. {cause}.")
        return MaskBatches(files, crop or self.size, self.augment, device)

    def case(self, sample: harness.Sample, generator: torch.Generator) -> harness.Case:
        image = load_file(self.copies.path(sample))["image"]
        mask = torch.from_numpy(read_mask(mask_file(sample), self.classes, self.ignore))
        ignored = mask == IGNORED
        return harness.Case(image, mask.masked_fill_(ignored, 0).long()[None], ~ignored if ignored.any() else None)

    def finish(self, output: Tensor, case: harness.Case) -> Tensor:
        return classes_at(output, (case.target.shape[1], case.target.shape[2]))

    def predict(self, model: Callable[[Tensor], Tensor], image: Tensor) -> Tensor:
        return classes_at(model(as_seen(image, self.channels, self.size)), (image.shape[1], image.shape[2]))


def _best_constant_class(truths: Sequence[harness.Truth]) -> int:
    """By mean Dice, which is taken over the classes that the truth or the answer holds, the background aside."""
    shares = np.array([truth.shares for truth in truths])[:, 1:]
    dice = 2 * shares / (1 + shares) / np.maximum(1, np.count_nonzero(shares, axis=1))[:, None]
    return 1 + int(dice.sum(axis=0).argmax())
