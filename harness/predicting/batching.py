"""Lets a task work on one image at a time, while the model works on many small ones at once."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from ..contracts.experiments import Task
from ..devices import full_float32, seed_everything
from ..models.tiling import apply_batch, apply_tiled

BATCH_PIXELS = 2**15
"""Beyond this, a model's work outweighs the cost of calling it."""


class _Unanswered(BaseException):
    """Carries an input from within the task, past any `except Exception`, to where a batch is gathered."""


def predict_images(model: torch.nn.Module, task: Task, images: Sequence[Tensor], device: torch.device) -> list[Tensor]:
    """`task.predict` of each image. It is called anew until the model has answered all that it asks."""
    seed_everything(0, device)
    with torch.no_grad(), full_float32():
        if len(images) == 1:
            return [task.predict(lambda x: apply_tiled(model, x, device), images[0])]
        answers: list[list[Tensor]] = [[] for _ in images]
        results: dict[int, Tensor] = {}
        while waiting := [index for index in range(len(images)) if index not in results]:
            asked: dict[torch.Size, dict[int, Tensor]] = defaultdict(dict)
            for index in waiting:
                try:
                    results[index] = _replay(task, images[index], answers[index])
                except _Unanswered as question:
                    asked[question.args[0].shape][index] = question.args[0]
            for inputs in asked.values():
                for index, output in zip(inputs, _outputs(model, list(inputs.values()), device), strict=True):
                    answers[index].append(output)
        return [results[index] for index in range(len(images))]


def _replay(task: Task, image: Tensor, answers: Sequence[Tensor]) -> Tensor:
    unused = list(answers)

    def answer(x: Tensor) -> Tensor:
        if not unused:
            raise _Unanswered(x)
        return unused.pop(0).clone()

    return task.predict(answer, image.clone())


def _outputs(model: torch.nn.Module, inputs: Sequence[Tensor], device: torch.device) -> list[Tensor]:
    """A task may have enlarged the images, so the batches are cut to size here."""
    count = BATCH_PIXELS // inputs[0][0].numel()
    if count < 2:
        return [apply_tiled(model, x, device) for x in inputs]
    return [output for batch in torch.stack(list(inputs)).split(count) for output in apply_batch(model, batch, device)]
