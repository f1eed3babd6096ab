"""Paired comparisons of scores that vary with both the seed and the image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...results.schema import Floats

ALPHA = 0.05
SMALLEST_P = 1e-12
Groups = NDArray[np.intp]


@dataclass(frozen=True)
class Scores:
    """One model's scores on one test set."""

    values: Floats
    """(seeds, images), all finite."""
    seeds: tuple[int, ...]
    trained: bool
    """Whether a seed is another training. If not, seeds differ only in test noise, which each image draws anew."""
    pooled: bool = False
    groups: Groups | None = None
    """The number of each image's group, from 0 up, if images share any."""

    def terms(self) -> Floats:
        """Values whose mean over images is each seed's score.

        A pooled score is no mean, so its terms are each image's influence on it (the delta method).
        """
        if not self.pooled:
            return self.values
        errors = 10 ** (-self.values / 10)
        pooled = errors.mean(axis=1, keepdims=True)
        return np.asarray(-10 * np.log10(pooled) - 10 / math.log(10) * (errors / pooled - 1))


@dataclass(frozen=True)
class Difference:
    value: float
    low: float
    high: float
    """The 95% interval, for this comparison alone. NaN with a single image or group."""
    p: float

    @property
    def significant(self) -> bool:
        return self.p < ALPHA


def sources_of_chance(samples: Sequence[Floats]) -> list[tuple[Floats, float]]:
    """The (co)variance of each sample's mean along its last axis, and its degrees of freedom."""
    return [(np.cov(sample) / count, count - 1) for sample in samples if (count := sample.shape[-1]) > 1]


def chance_of_images(by_image: Floats, groups: Groups | None) -> list[tuple[Floats, float]]:
    """The same for a mean over images, of which those of one group are not independent.

    The variance is the jackknife's over groups, and unequal groups leave fewer degrees of freedom (Kish's effective
    number). With equal groups, this is the t-test on their means.
    """
    if groups is None:
        return sources_of_chance([by_image])
    sizes = np.bincount(groups)
    if len(sizes) < 2:
        return []
    sums = np.apply_along_axis(lambda values: np.bincount(groups, values), -1, by_image)
    without_each = (sums.sum(-1, keepdims=True) - sums) / (len(groups) - sizes)
    moves = without_each - by_image.mean(-1, keepdims=True)
    effective = sizes.sum() ** 2 / (sizes**2).sum()
    return [(np.inner(moves, moves) * (len(sizes) - 1) / len(sizes), max(1.0, effective - 1))]


def groups_of(*namings: Sequence[str]) -> Groups | None:
    """Numbers the groups. Images belong together if any of the namings gives them the same name."""
    if not any(any(names) for names in namings):
        return None
    from scipy.cluster.hierarchy import DisjointSet

    linked = DisjointSet(range(len(namings[0])))
    for names in namings:
        first: dict[str, int] = {}
        for image, name in enumerate(names):
            linked.merge(image, first.setdefault(name, image) if name else image)
    return np.unique([linked[image] for image in range(len(namings[0]))], return_inverse=True)[1]


def squared_margin(sources: Sequence[tuple[Floats, float]], alpha: float) -> Floats:
    """Each source takes its own t quantile (Banerjee's interval).

    One pooled quantile (Satterthwaite's) finds too many differences with as few as three seeds.
    """
    from scipy.special import stdtrit

    return np.asarray(sum(stdtrit(freedom, alpha / 2) ** 2 * variance for variance, freedom in sources))


def difference(scores: Scores, reference: Scores) -> Difference:
    """The mean of `scores` less that of `reference`, paired over images, and over seeds where both have the same."""
    from scipy.optimize import brentq

    ours, theirs = scores.terms(), reference.terms()
    by_image = ours.mean(axis=0) - theirs.mean(axis=0)
    value = float(by_image.mean())
    if not (over_images := chance_of_images(by_image, scores.groups)):
        return Difference(value, math.nan, math.nan, math.nan)
    if scores.seeds == reference.seeds:
        by_seed = [(ours - theirs).mean(axis=1)] if scores.trained or reference.trained else []
    else:
        by_seed = [terms.mean(axis=1) for terms, side in ((ours, scores), (theirs, reference)) if side.trained]
    sources = over_images + sources_of_chance(by_seed)

    def half_width(alpha: float) -> float:
        return math.sqrt(squared_margin(sources, alpha))

    if abs(value) <= half_width(0.999):
        p = 1.0
    elif abs(value) >= half_width(SMALLEST_P):
        p = SMALLEST_P
    else:
        p = math.exp(brentq(lambda log_p: half_width(math.exp(log_p)) - abs(value), math.log(SMALLEST_P / 2), 0))
    return Difference(value, value - half_width(ALPHA), value + half_width(ALPHA), p)


def holm(differences: Sequence[Difference]) -> list[Difference]:
    """The same differences, with p-values that are corrected for the whole family."""
    p = np.array([found.p for found in differences])
    order = np.argsort(p)
    p[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))
    return [Difference(d.value, d.low, d.high, float(corrected)) for d, corrected in zip(differences, p, strict=True)]


def best_of(rivals: Sequence[Scores], higher_is_better: bool) -> list[bool]:
    """For each rival, whether it is the best or cannot be told from the best. Nothing is best without a test."""
    if len(rivals) < 2 or not chance_of_images(rivals[0].values[0], rivals[0].groups):
        return [False] * len(rivals)
    means = np.array([rival.terms().mean() for rival in rivals])
    leader = int(means.argmax() if higher_is_better else means.argmin())
    behind = holm([difference(rival, rivals[leader]) for index, rival in enumerate(rivals) if index != leader])
    tied = [not found.significant for found in behind]
    return [*tied[:leader], True, *tied[leader:]]
