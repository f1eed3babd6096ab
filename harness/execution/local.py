"""Does jobs on this machine: in this process, or in worker processes."""

import contextlib
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from functools import partial

import torch

from ..errors import InputError
from ..plan.probing import Crashed, Rehearsal
from ..plan.request import Request
from ..plan.runs import Plan
from ..store.records import Timed
from .control import Control, Stopped
from .costs import Costs
from .job import do_job, record_failure
from .workers import Worker, Workers

CHANGED = "A plugin or the data changed after the work was handed out. Run the command again."


def plan_safely(request: Request, confirm: Callable[[str], bool] | None, workers: Workers) -> tuple[Request, Plan]:
    """A user's model is first built in a worker. The request then tells other processes which ones to stay clear of."""
    crashing = set()

    def rehearse(rehearsal: Rehearsal) -> None:
        try:
            workers.call(partial(_rehearse, rehearsal))
        except Crashed:
            crashing.add(rehearsal.key)
            raise

    plan = request.plan(confirm, rehearse)
    return replace(request, crashing=crashing), plan


def run_here(plan: Plan, keys: Sequence[str], device: torch.device, control: Control) -> None:
    taken = [key for key in keys if not do_job(plan, key, device, control, wait=False)]
    for key in taken:
        control.say(f"{plan.jobs[key][0].title}: waiting for another process that works on it")
        do_job(plan, key, device, control)


def same_plan(request: Request, keys: Sequence[str]) -> Plan:
    """The plan as another process makes it."""
    plan = request.plan()
    if not plan.jobs.keys() >= set(keys):
        raise InputError(CHANGED)
    return plan


def run_in_workers(request: Request, plan: Plan, keys: Sequence[str], costs: Costs, workers: Workers) -> None:
    control, waiting, slots = workers.control, deque(keys), range(len(workers.devices))
    threads = max(1, torch.get_num_threads() // len(slots))
    busy: dict[Future[None], tuple[int, str]] = {}
    while busy or (waiting and not control.should_stop):
        for slot in sorted(set(slots) - {slot for slot, _ in busy.values()}):
            if waiting and not control.should_stop:
                key = waiting.popleft()
                busy[workers.submit(slot, threads, partial(_work, request, key))] = slot, key
        if control.should_stop:
            workers.ask_to_stop()
        for future in wait(busy, timeout=0.2, return_when=FIRST_COMPLETED).done:
            slot, key = busy.pop(future)
            try:
                workers.result(slot, future)
            except Crashed as crash:
                if not control.should_stop:
                    record_failure(plan.store, plan.jobs[key], str(crash))
                    control.say(f"{plan.jobs[key][0].title}: failed: {crash}")
    control.stop_if_due()
    workers.keep_only(1)
    costs.measure_missing(workers.devices[0], control, lambda key: workers.call(partial(_measure, request, key)))


_plan: Plan | None = None


def _plan_in_worker(request: Request, keys: Sequence[str]) -> Plan:
    global _plan
    if _plan is None or not _plan.jobs.keys() >= set(keys):
        _plan = same_plan(request, keys)
    return _plan


def _rehearse(rehearsal: Rehearsal, worker: Worker) -> None:
    rehearsal()


def _work(request: Request, key: str, worker: Worker) -> None:
    with contextlib.suppress(Stopped):
        do_job(_plan_in_worker(request, [key]), key, worker.device, worker.control)


def _measure(request: Request, key: str, worker: Worker) -> Timed:
    costs = Costs(_plan_in_worker(request, []), "")
    if key not in costs.models:
        raise InputError(CHANGED)
    return costs.measure_one(key, worker.device)
