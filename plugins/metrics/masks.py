"""Scores of one predicted mask against the true one, both class indices (1, H, W).

Each is a mean over the classes other than the background. A class whose score would be 0/0, such as one that neither
mask holds, is left out. If no class remains, nothing could go wrong, and the score is perfect. That
would reward a model for finding nothing, so tables show the images without an object apart.
"""

import math
from collections.abc import Iterator
from statistics import fmean
from typing import Annotated, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

import harness

from .outlines import distances, outline, with_gaps_filled


class Counts(NamedTuple):
    """Pixels of one class: true and false positives and negatives."""

    tp: int
    fp: int
    fn: int
    tn: int


class MaskMetric:
    revision = 1
    higher_is_better = True
    needs_object = True

    def __init__(self, out_channels: int = 2) -> None:
        self.classes = range(1, max(out_channels, 2))

    def _arrays(self, *masks: Tensor) -> list[np.ndarray]:
        if any(mask.is_floating_point() for mask in masks):
            raise harness.InputError(
                f"The metric {type(self).__name__} scores masks, so it needs the segmentation task."
            )
        return [mask[0].to(torch.uint8 if len(self.classes) < 256 else torch.int64).numpy() for mask in masks]


class Overlap(MaskMetric):
    def ratio(self, counts: Counts) -> tuple[int, int]:
        raise NotImplementedError

    def _counts(self, output: np.ndarray, target: np.ndarray) -> Iterator[Counts]:
        for index in self.classes:
            predicted, true = output == index, target == index
            tp, positives, members = (int(np.count_nonzero(x)) for x in (predicted & true, predicted, true))
            yield Counts(tp, positives - tp, members - tp, true.size - positives - members + tp)

    def per_class(self, output: Tensor, target: Tensor, valid: Tensor | None) -> list[float]:
        masks = [mask if valid is None else mask[valid.numpy()] for mask in self._arrays(output, target)]
        return [part / whole for part, whole in map(self.ratio, self._counts(*masks)) if whole] or [1.0]

    def __call__(self, output: Tensor, target: Tensor, valid: Tensor | None = None, /) -> float:
        return fmean(self.per_class(output, target, valid))


class Dice(Overlap):
    """Dice coefficient: 2 TP / (2 TP + FP + FN)."""

    title = "Dice"

    def ratio(self, counts: Counts) -> tuple[int, int]:
        return 2 * counts.tp, 2 * counts.tp + counts.fp + counts.fn


class Jaccard(Overlap):
    """Jaccard index, or intersection over union: TP / (TP + FP + FN)."""

    title = "Jaccard"

    def ratio(self, counts: Counts) -> tuple[int, int]:
        return counts.tp, counts.tp + counts.fp + counts.fn


class ThresholdedJaccard(Jaccard):
    """The score of ISIC 2018: the image's Jaccard index, or 0 if that is under 0.65."""

    title = "Thresholded Jaccard"

    def __call__(self, output: Tensor, target: Tensor, valid: Tensor | None = None, /) -> float:
        jaccard = super().__call__(output, target, valid)
        return jaccard if jaccard >= 0.65 else 0.0


class Sensitivity(Overlap):
    """The share of the object that was found: TP / (TP + FN)."""

    title = "Sensitivity"

    def ratio(self, counts: Counts) -> tuple[int, int]:
        return counts.tp, counts.tp + counts.fn


class Specificity(Overlap):
    """The share of the rest that was left alone: TN / (TN + FP)."""

    title = "Specificity"
    needs_object = False

    def ratio(self, counts: Counts) -> tuple[int, int]:
        return counts.tn, counts.tn + counts.fp

    def _counts(self, output: np.ndarray, target: np.ndarray) -> Iterator[Counts]:
        # Classes that neither mask holds would each add a free 1.
        return (counts for counts in super()._counts(output, target) if counts.tn < target.size)


class OutlineMetric(MaskMetric):
    perfect: float

    def score(self, predicted: np.ndarray, true: np.ndarray, diagonal: float) -> float:
        """From the points of two outlines, of which one may be empty."""
        raise NotImplementedError

    def __call__(self, output: Tensor, target: Tensor, valid: Tensor | None = None, /) -> float:
        masks = self._arrays(output, target)
        if valid is not None and not valid.all():
            if not valid.any():
                return self.perfect
            masks = with_gaps_filled(masks, valid.contiguous().numpy())
        outlines = ([outline(mask == index) for mask in masks] for index in self.classes)
        diagonal = math.hypot(*target.shape[1:])
        scores = [self.score(predicted, true, diagonal) for predicted, true in outlines if len(predicted) or len(true)]
        return fmean(scores or [self.perfect])


class HD95(OutlineMetric):
    """Hausdorff distance between the outlines at the 95th percentile, in the mask's pixels.

    The larger of the two directions. If only one mask holds the class, it is the image's diagonal.
    """

    title, unit, digits = "HD95", "px", 1
    higher_is_better = False
    perfect = 0.0

    def score(self, predicted: np.ndarray, true: np.ndarray, diagonal: float) -> float:
        if not (len(predicted) and len(true)):
            return diagonal
        return max(float(np.percentile(distances(*pair), 95)) for pair in ((predicted, true), (true, predicted)))


class BoundaryF1(OutlineMetric):
    """F1 of the outline pixels that lie within `tolerance` pixels of the other outline.

    The default tolerance is 0.75% of the mask's diagonal.
    """

    title = "Boundary F1"
    perfect = 1.0

    def __init__(self, out_channels: int = 2, tolerance: Annotated[float, Field(ge=0)] | None = None) -> None:
        super().__init__(out_channels)
        self.tolerance = tolerance

    def score(self, predicted: np.ndarray, true: np.ndarray, diagonal: float) -> float:
        if not (len(predicted) and len(true)):
            return 0.0
        tolerance = 0.0075 * diagonal if self.tolerance is None else self.tolerance
        precision, recall = (
            float(np.mean(distances(*pair, tolerance + 1) <= tolerance))
            for pair in ((predicted, true), (true, predicted))
        )
        return 2 * precision * recall / (precision + recall) if precision else 0.0
