"""Estimates of time and memory, from a few measured steps."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean, median
from typing import Any

import numpy as np
import torch

from ..models.cost.memory import peak_memory
from ..models.devices import using_threads
from ..models.predictors import goes_in_tiles
from ..models.tiling import TILE, apply_whole, pixels_in_tiles
from ..plan.runs import Plan, Run, Training, Trial
from ..plan.state import RunState
from ..registry.contracts.experiments import Case, Measurement
from ..registry.contracts.offers import NetworkOffers
from ..registry.options import INITIALISATION
from ..registry.spec import fixed_encoders
from ..store.records import Checkpoint
from .scheduling import Group, Schedule, finishing_time, memory_of
from .sharing import SharedPasses
from .training.learner import Learner

SMALL_BATCH, SMALL_CROP, SMALL_IMAGE = 2, 64, 128
AFFORDABLE_SECONDS = 3.0
"""For one step or image at its true size."""
REPEATED_SECONDS = 0.5
IMAGES_TRIED = 3
MOST_SECONDS_ESTIMATING = 60


@dataclass(frozen=True)
class Estimate:
    seconds: float
    shared_seconds: float
    """The part of them that goes into a fixed encoder, which a group spends once."""
    training_bytes: float


Seconds = np.ndarray
"""Of a model alone, and of one that finds its encoder's pass done."""


class Estimator:
    """Measures small inputs first and scales up, so that estimating a model that will not fit is safe."""

    def __init__(self, plan: Plan, device: torch.device, schedule: Schedule) -> None:
        self.plan, self.device, self.schedule, self.began = plan, device, schedule, time.monotonic()
        self.passes = SharedPasses(math.inf)
        self.by_job: dict[str, list[Estimate]] = defaultdict(list)
        self.measured: dict[str, Any] = {}
        self.counted_trainings: set[str] = set()

    def of_model(self, states: Sequence[RunState]) -> list[Estimate]:
        """With the threads that a worker will have. Once time is short, one run stands for the model's others."""
        found: list[Estimate] = []
        with using_threads(self.schedule.threads):
            for state in states:
                late = found and time.monotonic() - self.began > MOST_SECONDS_ESTIMATING
                found.append(found[-1] if late else self._estimate(state))
        for state, estimate in zip(states, found, strict=True):
            self.by_job[state.run.job_key].append(estimate)
        return found

    def total(self) -> float:
        """For the models that were estimated."""

        def length(group: Group) -> float:
            shared = [sum(each.shared_seconds for each in self.by_job[key]) for key in group]
            return sum(each.seconds for key in group for each in self.by_job[key]) - sum(shared) + max(shared)

        return finishing_time(list(map(length, self.schedule.groups)), self.schedule.workers)

    def _estimate(self, state: RunState) -> Estimate:
        run, training, memory = state.run, state.run.training, 0.0
        seconds = sum((self._trial(run, trial) for trial in state.missing()), np.zeros(2))
        if training and not state.training and training.key not in self.counted_trainings:
            self.counted_trainings.add(training.key)
            train = training.train
            shape = train.batch, train.crop, train.precision, train.loss, train.optimizer
            per_step, memory = self._once((training.model.table, run.task.table, shape), lambda: self._step(training))
            checkpoint = self.plan.store.read(Checkpoint, training.key)
            steps = training.steps - (checkpoint.history.step if checkpoint else 0)
            reading = self._once((training.source.digest, run.task.table), lambda: self._first_reading(training))
            seconds += per_step * steps + reading * min(len(training.images.images), steps * train.batch)
            validations = min(train.validations, training.steps) * steps / training.steps
            seconds += validations * sum(self._trial(run, trial) for trial in run.trials if trial.role == "val")
        return Estimate(seconds[0], max(0, seconds[0] - seconds[1]), memory)

    def _once(self, key: Any, measure: Callable[[], Any]) -> Any:
        if repr(key) not in self.measured:
            self.measured[repr(key)] = measure()
        return self.measured[repr(key)]

    def _step(self, training: Training) -> tuple[Seconds, float]:
        train = training.train
        crop = train.crop and min(train.crop, SMALL_CROP)
        scale = train.batch / SMALL_BATCH * (train.crop / crop if train.crop and crop else 1) ** 2
        small = replace(training, model=training.model.without(INITIALISATION))
        (_, once), (seconds, twice) = (self._try(small, n * SMALL_BATCH, crop) for n in (1, 2))
        seconds, memory = seconds * scale / 2, once + (twice - once) * (scale - 1)
        if seconds[0] < AFFORDABLE_SECONDS and memory < memory_of(self.device) / 2:
            return self._try(small, train.batch, train.crop)
        return seconds, memory

    def _try(self, training: Training, batch: int, crop: int | None) -> tuple[Seconds, float]:
        resized = replace(training, train=replace(training.train, batch=batch, crop=crop))
        learner = Learner(resized, self.device, self.plan.store.cache)
        seconds = self._alone_and_following(learner.model, lambda: float(learner.step(0)))
        return seconds, peak_memory(_Step(learner), torch.empty(0))

    def _first_reading(self, training: Training) -> float:
        """What an image costs the first time that it is drawn, beyond what it costs later."""
        samples = [image.sample for image in training.images.images]
        crop = training.train.crop and min(training.train.crop, SMALL_CROP)
        batches = training.task.build(cache=self.plan.store.cache).batches(samples, crop, self.device)
        draws = [partial(batches, [position], torch.Generator()) for position in _spread(len(samples))]
        return max(0.0, fmean(_timed(draw)[0] - _timed(draw)[0] for draw in draws))

    def _trial(self, run: Run, trial: Trial) -> Seconds:
        images = trial.images.images
        key = trial.images.name, trial.task.table, [spec.table for spec in trial.metrics.values()]
        around, inputs = self._once(key, lambda: self._around_the_model(run, trial))
        sizes = [self._once((run.model.table, x.shape), partial(self._apply, run, x)) for x in inputs]
        seconds: Seconds = len(images) * (around + np.mean(sizes or [np.zeros(2)], 0))
        return seconds

    def _around_the_model(self, run: Run, trial: Trial) -> tuple[float, list[torch.Tensor]]:
        """The seconds that reading and scoring an image take, and a few inputs. Measurements are not estimated."""
        task, images, seconds, inputs = self.plan.task_of(run), trial.images.images, [], []
        metrics = [spec.build(**task.model_arguments) for spec in trial.metrics.values()]
        if any(isinstance(metric, Measurement) for metric in metrics):
            return 0.0, []

        def read_and_score(position: int) -> Case:
            case = task.case(images[position].sample, torch.Generator())
            for metric in metrics:
                metric(case.target, case.target, case.valid)
            return case

        for position in _spread(len(images)):
            spent, case = _timed(partial(read_and_score, position))
            seconds.append(spent)
            inputs.append(case.input[:, :1, :1].clone().expand_as(case.input))
        return median(seconds), inputs

    @torch.no_grad()
    def _apply(self, run: Run, like: torch.Tensor) -> Seconds:
        model: Any = self.plan.blank_model(run).to(self.device).eval()
        tiled = goes_in_tiles(model, like)
        pixels = pixels_in_tiles(model, like) if tiled else like[0].numel()

        def per_pixel(side: int) -> Seconds:
            part = torch.rand(like[:, :side, :side].shape)
            seconds = self._alone_and_following(model, lambda: apply_whole(model, part, self.device))
            if tiled and NetworkOffers.of(model).statistics:
                seconds += _seconds(lambda: model.statistics(part[None].to(self.device), slice(None), slice(None)))
            return np.asarray(seconds / part[0].numel())

        rate = per_pixel(SMALL_IMAGE)
        if rate[0] * like[0, :TILE, :TILE].numel() < AFFORDABLE_SECONDS:
            rate = per_pixel(TILE)
        return np.asarray(rate * pixels)

    def _alone_and_following(self, model: torch.nn.Module, work: Callable[[], object]) -> Seconds:
        alone = _seconds(work)
        if not fixed_encoders(model):
            return np.array([alone, alone])
        self.passes.serve(model, is_foreign=False)
        self.passes.wanted_later = True
        try:
            return np.array([alone, _seconds(work)])
        finally:
            self.passes.wanted_later = False
            self.passes.forget()


class _Step(torch.nn.Module):
    def __init__(self, learner: Learner) -> None:
        super().__init__()
        self.learner, self.trained = learner, learner.trained

    def forward(self, _: torch.Tensor) -> None:
        self.learner.step(0)


def _spread(count: int) -> list[int]:
    return sorted({count * (2 * number + 1) // (2 * IMAGES_TRIED) for number in range(IMAGES_TRIED)})


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def _seconds(work: Callable[[], object]) -> float:
    """The median of a few calls after the first; fewer if they are slow."""
    work()
    times = [_timed(work)[0]]
    while len(times) < 9 and sum(times) < REPEATED_SECONDS:
        times.append(_timed(work)[0])
    return median(times)
