"""Divides images into training, validation and test sets that share nothing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..data.survey import Image, ImageSet
from ..errors import InputError
from ..store.hashing import seed_from
from ..suite.suite import DataChoice


@dataclass(frozen=True, eq=False)
class Fold:
    """Without cross-validation there is one, whose `number` is None."""

    number: int | None
    train: ImageSet | None
    held_out: ImageSet | None


@dataclass(frozen=True, eq=False)
class Division:
    sets: Mapping[str, Sequence[ImageSet]]
    """Under `train`, `val` and `test`."""
    train: ImageSet | None
    val: ImageSet | None
    """Without copies of training images."""
    folds: Sequence[Fold]

    @property
    def tested(self) -> list[ImageSet]:
        """The sets that get a table: under cross-validation the training set, and then the test sets."""
        return [*([self.train] if self.train and self.folds[0].held_out else []), *self.sets["test"]]

    def images(self, role: str) -> Iterator[Image]:
        return (image for images in self.sets[role] for image in images.images)

    def duplicates(self) -> list[tuple[str, str]]:
        first: dict[str, Image] = {}
        everything = (image for role in self.sets for image in self.images(role))
        return [(first[it.pixels].label, it.label) for it in everything if first.setdefault(it.pixels, it) is not it]


def divide(surveyed: Mapping[str, Sequence[ImageSet]], choice: DataChoice) -> Division:
    sets = {role: list(images) for role, images in surveyed.items()}
    train = _joined(sets["train"])
    if train and (choice.split.val or choice.split.test):
        groups, total = _groups(train, choice.split.seed), len(train.images)
        for role in ("test", "val"):
            if share := getattr(choice.split, role):
                taken: list[Image] = []
                while groups and len(taken) < max(1, round(share * total)):
                    taken += groups.pop()
                taken = _in_order(train, taken)[: getattr(choice.limit, role)]
                sets[role] = [train.part(taken, f"{len(taken)} images set aside as {role}")]
        if not groups:
            raise InputError(f"data.split: nothing of the {total} images of {train.name} is left to train on.")
        train = train.part(_in_order(train, [image for group in groups for image in group]))
        sets["train"] = [train]
    val = _joined(sets["val"])
    if val and train:
        trained_on = {image.pixels for image in train.images}
        val = val.part([image for image in val.images if image.pixels not in trained_on])
        if not val.images:
            raise InputError("data.val: every validation image is also a training image.")
    _require_groups_apart(sets)
    if train and choice.folds:
        return Division(sets, train, val, _folds(train, choice.folds, choice.split.seed))
    return Division(sets, train, val, [Fold(None, train, None)])


def subset(images: ImageSet, fraction: float, seed: int) -> ImageSet:
    """For one seed, a smaller fraction lies within every larger one."""
    if fraction == 1:
        return images
    shuffled = sorted(images.images, key=lambda image: seed_from("fraction", seed, image.digest))
    return images.part(_in_order(images, shuffled[: max(1, round(fraction * len(shuffled)))]))


def _joined(sets: Sequence[ImageSet]) -> ImageSet | None:
    if len(sets) < 2:
        return sets[0] if sets else None
    images = [image for each in sets for image in each.images]
    return ImageSet("+".join(each.name for each in sets), images, "; ".join(each.note for each in sets if each.note))


def _in_order(images: ImageSet, chosen: Sequence[Image]) -> list[Image]:
    wanted = set(chosen)
    return [image for image in images.images if image in wanted]


def _groups(images: ImageSet, seed: int) -> list[list[Image]]:
    """Images that must stay together, because they share a group or are copies, in a seeded order."""
    from scipy.cluster.hierarchy import DisjointSet

    linked = DisjointSet(image.pixels for image in images.images)
    member_of: dict[str, str] = {}
    for image in images.images:
        if image.sample.group is not None:
            linked.merge(image.pixels, member_of.setdefault(image.sample.group, image.pixels))
    groups = defaultdict(list)
    for image in images.images:
        groups[linked[image.pixels]].append(image)
    return sorted(groups.values(), key=lambda group: seed_from("split", seed, min(image.pixels for image in group)))


def _folds(train: ImageSet, count: int, seed: int) -> list[Fold]:
    groups = _groups(train, seed)
    if len(groups) < count:
        raise InputError(f"data.folds = {count}: {train.name} has only {len(groups)} separate images or groups.")
    held_out: list[set[Image]] = [set() for _ in range(count)]
    for group in sorted(groups, key=len, reverse=True):
        min(held_out, key=len).update(group)
    return [
        Fold(number, train.part([it for it in train.images if it not in held]), train.part(_in_order(train, [*held])))
        for number, held in enumerate(held_out)
    ]


def _require_groups_apart(sets: Mapping[str, Sequence[ImageSet]]) -> None:
    def groups(role: str) -> set[str]:
        return {it.sample.group for each in sets[role] for it in each.images if it.sample.group is not None}

    for one, other in (("train", "test"), ("val", "test"), ("train", "val")):
        if shared := sorted(groups(one) & groups(other)):
            raise InputError(
                f"data.{one} and data.{other} share {len(shared)} groups, such as {shared[0]!r}, which would flatter "
                "the scores. Move each group to one side, or let data.split divide them."
            )
