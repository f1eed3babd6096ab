"""Decides which jobs go together, and in how many processes. No timing enters, so the choice repeats."""

import heapq
import multiprocessing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import psutil
import torch

from ..plan.runs import Plan, Run
from ..store.hashing import digest

MOST_IN_GROUP = 32
SHARE_OF_MEMORY = 0.25
"""For a group's weights, and again for its shared passes."""
BYTES_PER_PARAMETER = 20
"""The weight, its gradient, two moments and the best copy."""
BYTES_PER_PIXEL = 12_000
"""Of a training batch: M6's maps and the shared features."""
BYTES_PER_WORKER = 3e9
"""The libraries, and scoring a large image."""

USUAL_SIDE, USUAL_TEST_PIXELS = 256, 150_000
MOST_MACS_PER_PIXEL = 1e6
"""A network with more parameters does most of its work at a lower resolution."""
MACS_PER_SECOND = 5e10
"""Of one thread."""
ENCODER_SHARE = 0.5
THREAD_EXPONENT = 0.55
"""Two threads are 1.46 times as fast as one."""
SECONDS_TO_START_WORKERS = 8
PIXELS_THAT_FILL_A_GPU, MOST_WORKERS_PER_GPU = 2**17, 4

Group = Sequence[str]
"""The keys of jobs that take their steps together."""


@dataclass(frozen=True)
class Schedule:
    groups: Sequence[Group]
    workers: int
    seconds: float
    """A rough figure, good only for choosing between schedules."""

    @property
    def threads(self) -> int:
        return _threads_each(self.workers)


def _threads_each(workers: int) -> int:
    return max(1, torch.get_num_threads() // workers)


def memory_of(device: torch.device) -> int:
    return int(torch.cuda.mem_get_info(device)[1] if device.type == "cuda" else psutil.virtual_memory().total)


def groups_of(plan: Plan, keys: Sequence[str], memory: float) -> list[Group]:
    """Trainings with the same batches and the same fixed encoder, as many as fit in a share of `memory`."""
    groups: list[list[str]] = []
    filling: dict[str, list[str]] = {}
    for key in keys:
        company = _company(plan.jobs[key][0])
        group = filling.get(company, [])
        size = sum(plan.jobs[each][0].parameters for each in (*group, key)) * BYTES_PER_PARAMETER
        if not group or len(group) == MOST_IN_GROUP or size > memory * SHARE_OF_MEMORY:
            groups.append(group := [])
            filling[company] = group
        group.append(key)
    return list(groups)


def _company(run: Run) -> str:
    if not (run.training and run.fixed_encoders):
        return run.job_key
    training, train = run.training, run.training.train
    batches = training.task.fingerprint, training.images.content_digest, training.seed, train.batch, train.crop
    return digest([batches, train.precision, run.fixed_encoders])


def schedule(plan: Plan, keys: Sequence[str], device: torch.device, workers: int | None) -> Schedule:
    """With `workers` = None, their number is the fastest that fits in memory."""
    seconds = {key: sum(map(_scoring_seconds, plan.jobs[key])) + _training_seconds(plan.jobs[key][0]) for key in keys}
    counts = [workers] if workers else _worker_counts(plan, keys, device)
    options = (_arranged(groups_of(plan, keys, memory_of(device) / n), seconds, n, device) for n in counts)
    return min(options, key=lambda it: it.seconds + SECONDS_TO_START_WORKERS * (it.workers > 1))


def may_have_children() -> bool:
    return not multiprocessing.current_process().daemon


def _worker_counts(plan: Plan, keys: Sequence[str], device: torch.device) -> list[int]:
    if not keys or not may_have_children():
        return [1]
    cores, pixels = torch.get_num_threads(), max(_batch_pixels(plan.jobs[key][0]) for key in keys)
    fitting = int(memory_of(device) // (BYTES_PER_WORKER + pixels * BYTES_PER_PIXEL))
    counts = {cores // threads for threads in range(1, cores + 1)}
    if device.type == "cuda":
        cards = torch.cuda.device_count() if device.index is None else 1
        per_card = max(1, min(PIXELS_THAT_FILL_A_GPU // max(pixels, 1), MOST_WORKERS_PER_GPU, fitting))
        counts, fitting = {1, *(cards * count for count in range(1, per_card + 1))}, cores
    return sorted({max(1, min(count, fitting, len(keys))) for count in counts})


def _arranged(groups: Sequence[Group], seconds: dict[str, float], workers: int, device: torch.device) -> Schedule:
    """Halves the longest groups where that keeps the workers busy enough to pay for the further encoder passes."""

    def length(group: Group) -> float:
        times = [seconds[key] for key in group]
        return sum(times) * (1 - ENCODER_SHARE) + max(times) * ENCODER_SHARE

    def ways() -> Iterator[list[Group]]:
        current = sorted(groups, key=length, reverse=True) if workers > 1 else list(groups)
        yield current
        for _ in range(workers if 1 < workers > len(groups) / 4 else 0):
            if longest := next((group for group in current if len(group) > 1), None):
                others = [group for group in current if group is not longest]
                yield (current := sorted([*others, longest[::2], longest[1::2]], key=length, reverse=True))

    speed = _threads_each(workers) ** THREAD_EXPONENT if device.type == "cpu" else 1
    options = (Schedule(way, workers, finishing_time(list(map(length, way)), workers) / speed) for way in ways())
    return min(options, key=lambda it: it.seconds)


def finishing_time(lengths: Sequence[float], workers: int) -> float:
    """If each piece of work goes, in order, to the first worker that is free."""
    busy_until = [0.0] * workers
    for length in lengths:
        heapq.heapreplace(busy_until, busy_until[0] + length)
    return max(busy_until)


def _batch_pixels(run: Run) -> int:
    return run.training.train.batch * (run.training.train.crop or USUAL_SIDE) ** 2 if run.training else 0


def _seconds_per_pixel(run: Run) -> float:
    macs = min(run.parameters, MOST_MACS_PER_PIXEL)
    return macs / MACS_PER_SECOND / (1 - ENCODER_SHARE * bool(run.fixed_encoders))


def _training_seconds(run: Run) -> float:
    return 2 * _seconds_per_pixel(run) * _batch_pixels(run) * run.training.steps if run.training else 0


def _scoring_seconds(run: Run) -> float:
    return _seconds_per_pixel(run) * USUAL_TEST_PIXELS * sum(len(trial.images.images) for trial in run.trials)
