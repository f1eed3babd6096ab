"""Keeps a few images for the report's gallery: the first ones, which all models share, and this model's worst."""

from typing import Any

import torch
from torch import Tensor

from ...store.records import FIRST_PREVIEWS, Previewed, Previews
from ...store.store import under
from .scoring import Scored

WORST = 4
"""More than a gallery shows, since it goes by the mean over seeds and leaves some images out."""
LONGEST_SIDE = 512


class Gallery:
    def __init__(self, record: Previews | None = None) -> None:
        """`record` holds what was kept when the scoring stopped."""
        self.kept: dict[str, tuple[float | None, dict[str, Tensor]]] = {}
        for number, entry in enumerate(record.images if record else ()):
            assert record is not None
            self.kept[entry.image] = entry.merit, under(f"{number}.", record.tensors)

    def offer(self, label: str, scored: Scored, merit: float | None) -> None:
        """An image without a `merit` is never among the worst."""
        merits = {name: merit for name, (merit, _) in self.kept.items()} | {label: merit}
        ranked = {name: merit for name, merit in merits.items() if merit is not None}
        wanted = {*list(merits)[:FIRST_PREVIEWS], *sorted(ranked, key=ranked.__getitem__)[:WORST]}
        if label in wanted:
            self.kept[label] = merit, _arrays(scored)
        self.kept = {name: entry for name, entry in self.kept.items() if name in wanted}

    def fields(self) -> dict[str, Any]:
        """For a record."""
        numbered = enumerate(arrays for _, arrays in self.kept.values())
        tensors = {f"{number}.{name}": array for number, arrays in numbered for name, array in arrays.items()}
        return {"images": [Previewed(label, merit) for label, (merit, _) in self.kept.items()], "tensors": tensors}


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
