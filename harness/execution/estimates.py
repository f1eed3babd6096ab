"""Estimates of time and memory, from a few measured steps."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import psutil
import torch

from ..cost.memory import peak_memory
from ..models.tiling import apply_whole
from ..plan.runs import Plan, Run, Training
from ..plan.state import RunState
from ..registry.options import INITIALISATION
from ..training.learner import Learner

SMALL_BATCH, SMALL_CROP, SMALL_IMAGE = 2, 64, 256
AFFORDABLE_SECONDS = 0.5


@dataclass(frozen=True)
class Estimate:
    seconds: float
    training_bytes: float


def memory_of(device: torch.device) -> int:
    return int(torch.cuda.mem_get_info(device)[1] if device.type == "cuda" else psutil.virtual_memory().total)


class Estimator:
    """Measures small inputs first and scales up, so that estimating a model that will not fit is safe."""

    def __init__(self, plan: Plan, device: torch.device) -> None:
        self.plan, self.device = plan, device
        self.measured: dict[str, Any] = {}
        self.counted_trainings: set[str] = set()

    def estimate(self, state: RunState) -> Estimate:
        run, seconds, memory = state.run, 0.0, 0.0
        training, images = run.training, sum(len(trial.images.images) for trial in state.missing())
        if training and not state.training and training.key not in self.counted_trainings:
            self.counted_trainings.add(training.key)
            shape = training.train.batch, training.train.crop, training.train.precision, training.train.loss
            per_step, memory = self._once((training.model.table, run.task.table, shape), lambda: self._step(training))
            checkpoint = self.plan.store.content("checkpoints", training.key)
            seconds = per_step * (training.steps - (checkpoint["history"]["step"] if checkpoint else 0))
            images += len(training.val.images) * training.train.validations if training.val else 0
        return Estimate(
            seconds + images * self._once((run.model.table, run.task.table), lambda: self._image(run)), memory
        )

    def _once(self, key: Any, measure: Callable[[], Any]) -> Any:
        if repr(key) not in self.measured:
            self.measured[repr(key)] = measure()
        return self.measured[repr(key)]

    def _step(self, training: Training) -> tuple[float, float]:
        train = training.train
        crop = train.crop and min(train.crop, SMALL_CROP)
        scale = train.batch / SMALL_BATCH * (train.crop / crop if train.crop and crop else 1) ** 2
        small = replace(training, model=training.model.without(INITIALISATION))
        (_, once), (seconds, twice) = (self._try(small, n * SMALL_BATCH, crop) for n in (1, 2))
        seconds, memory = seconds * scale / 2, once + (twice - once) * (scale - 1)
        if seconds < AFFORDABLE_SECONDS and memory < memory_of(self.device) / 2:
            return self._try(small, train.batch, train.crop)
        return seconds, memory

    def _try(self, training: Training, batch: int, crop: int | None) -> tuple[float, float]:
        resized = replace(training, train=replace(training.train, batch=batch, crop=crop))
        learner = Learner(resized, self.device, self.plan.store.cache)
        seconds = _seconds(lambda: float(learner.step(0)))
        return seconds, peak_memory(_Step(learner), torch.empty(0))

    def _image(self, run: Run) -> float:
        task, model = self.plan.task_of(run), self.plan.blank_model(run).to(self.device).eval()
        image: torch.Tensor = task.case(run.trials[0].images.images[0].sample, torch.Generator()).input
        part = image[:, :SMALL_IMAGE, :SMALL_IMAGE]
        with torch.no_grad():
            return _seconds(lambda: apply_whole(model, part, self.device)) * image.numel() / part.numel()


class _Step(torch.nn.Module):
    def __init__(self, learner: Learner) -> None:
        super().__init__()
        self.learner, self.trained = learner, learner.trained

    def forward(self, _: torch.Tensor) -> None:
        self.learner.step(0)


def _seconds(work: Callable[[], object]) -> float:
    """The best of a few calls; fewer if they are slow."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 5 and sum(times) < AFFORDABLE_SECONDS):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)
