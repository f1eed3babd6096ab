"""Lets a task work on one image at a time, while the model works on many small ones at once."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from ...models.devices import full_float32, seed_everything
from ...models.tiling import apply_batch, apply_tiled
from ...registry.contracts.experiments import Task

BATCH_PIXELS = 2**15
"""Beyond this, a model's work outweighs the cost of calling it."""


def predict_images(model: torch.nn.Module, task: Task, images: Sequence[Tensor], device: torch.device) -> list[Tensor]:
    """`task.predict` of each image. A rehearsal shows what the task will ask, which is then done in batches."""
    seed_everything(0, device)
    asked: list[Tensor] = []

    def rehearse(x: Tensor) -> Tensor:
        asked.append(x.clone())
        return x.new_zeros(task.model_arguments["out_channels"], *x.shape[1:])

    def answer(x: Tensor) -> Tensor:
        expected, output = answers.popleft() if answers else (x[:0], x)
        # A task may ask something else once it has true answers.
        return output if torch.equal(x, expected) else apply_tiled(model, x, device)

    with torch.no_grad(), full_float32():
        for image in images if len(images) > 1 else ():
            task.predict(rehearse, image.clone())
        outputs = dict(_in_batches(model, asked, device))
        answers = deque((x, outputs[place]) for place, x in enumerate(asked))
        return [task.predict(answer, image) for image in images]


def _in_batches(model: torch.nn.Module, inputs: Sequence[Tensor], device: torch.device) -> Iterator[tuple[int, Tensor]]:
    by_shape = defaultdict(list)
    for place, x in enumerate(inputs):
        by_shape[x.shape].append(place)
    for (_, height, width), places in by_shape.items():
        count = BATCH_PIXELS // (height * width)  # A task may have enlarged the images.
        if count < 2:
            yield from ((place, apply_tiled(model, inputs[place], device)) for place in places)
            continue
        batches = torch.stack([inputs[place] for place in places]).split(count)
        yield from zip(places, (output for it in batches for output in apply_batch(model, it, device)), strict=True)
