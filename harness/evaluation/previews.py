"""Keeps a few images for the report's gallery: the first ones, which all models share, and this model's worst."""

import torch
from torch import Tensor

from ..store.store import Store
from .scoring import Scored

FIRST, WORST = 3, 2
LONGEST_SIDE = 512


class Previews:
    def __init__(self) -> None:
        self.first: dict[str, dict[str, Tensor]] = {}
        self.worst: list[tuple[float, str, dict[str, Tensor]]] = []

    def offer(self, label: str, scored: Scored, merit: float) -> None:
        if len(self.first) >= FIRST and merit >= self.worst[-1][0]:
            return
        arrays = _arrays(scored)
        if len(self.first) < FIRST:
            self.first[label] = arrays
        self.worst = sorted([*self.worst, (merit, label, arrays)], key=lambda entry: entry[0])[:WORST]

    def save(self, store: Store, key: str, weights: str) -> None:
        worst = {label: arrays for _, label, arrays in self.worst}
        kept = self.first | worst
        tensors = {f"{n}.{name}": array for n, arrays in enumerate(kept.values()) for name, array in arrays.items()}
        images = [{"image": label, "worst": label in worst} for label in kept]
        store.write("previews", key, {"weights": weights, "images": images}, tensors)


def _arrays(scored: Scored) -> dict[str, Tensor]:
    maps = {"input": scored.case.input, "truth": scored.case.target, "output": scored.output}
    height, width = scored.case.target.shape[1:]
    if scored.case.target.is_floating_point() and scored.case.input.shape[1:] == (height, width):
        # Cut, not shrunk: shrinking would hide the very noise that the reader wants to see.
        top, left = (max(0, side - LONGEST_SIDE) // 2 for side in (height, width))
        return {name: _stored(it[:, top : top + LONGEST_SIDE, left : left + LONGEST_SIDE]) for name, it in maps.items()}
    size = [max(1, round(side * min(1, LONGEST_SIDE / max(height, width)))) for side in (height, width)]
    return {name: _stored(_resized(it, size)) for name, it in maps.items()}


def _resized(image: Tensor, size: list[int]) -> Tensor:
    mode = "bilinear" if image.is_floating_point() else "nearest-exact"
    return torch.nn.functional.interpolate(image[None].float(), size, mode=mode)[0].to(image.dtype)


def _stored(image: Tensor) -> Tensor:
    if image.is_floating_point():
        return image.clamp(0, 1).mul(255).round().byte().permute(1, 2, 0)
    return image[0].short()
