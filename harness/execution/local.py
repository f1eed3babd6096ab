"""Does jobs on this machine: in this process, or in worker processes."""

import contextlib
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from functools import partial

import torch

from ..errors import InputError
from ..models.devices import deterministic
from ..plan.probing import Crashed, Rehearsal
from ..plan.request import Request
from ..plan.runs import Plan
from ..store.records import Timed
from . import tuning
from .control import Control, Stopped
from .costs import Costs
from .job import do_group, record_failure
from .scheduling import Group, Schedule, may_have_children, schedule
from .workers import Worker, Workers

SECONDS_WORTH_A_RESTART = 60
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


def run_locally(
    request: Request, plan: Plan, keys: Sequence[str], costs: Costs, workers: Workers, jobs: int | None
) -> None:
    """`jobs` is the number of workers, if the user has chosen one."""
    device, control = workers.device, workers.control
    chosen = schedule(plan, keys, device, jobs)
    # A new process is the only way to other settings, once torch has read them.
    worth_a_restart = jobs is None and not tuning.came_in_time and chosen.seconds > SECONDS_WORTH_A_RESTART
    if chosen.workers > 1 or (worth_a_restart and device.type == "cpu" and may_have_children()):
        return run_in_workers(request, plan, chosen, costs, workers)
    with deterministic(request.deterministic):
        run_here(plan, chosen.groups, device, control)
    costs.measure_missing(device, control)


def run_here(plan: Plan, groups: Sequence[Group], device: torch.device, control: Control) -> None:
    taken = [do_group(plan, group, device, control, wait=False) for group in groups]
    for group in filter(None, taken):
        do_group(plan, group, device, control)


def same_plan(request: Request, keys: Sequence[str]) -> Plan:
    """The plan as another process makes it."""
    plan = request.plan()
    if not plan.jobs.keys() >= set(keys):
        raise InputError(CHANGED)
    return plan


def run_in_workers(request: Request, plan: Plan, chosen: Schedule, costs: Costs, workers: Workers) -> None:
    """A crash may be the fault of a job's company. So the job is tried outside its group, and then all alone."""
    control, groups = workers.control, list(chosen.groups)
    crashed = _hand_out(request, groups, chosen.workers, chosen.threads, workers)
    singles = [[key] for group in crashed if len(group) > 1 for key in group]
    crashed = [group for group in crashed if len(group) == 1]
    crashed += _hand_out(request, singles, chosen.workers, chosen.threads, workers)
    workers.keep_only(1)
    if chosen.workers > 1:
        crashed = _hand_out(request, crashed, 1, chosen.threads, workers)
    for (key,) in crashed:
        record_failure(plan.store, plan.jobs[key], str(Crashed()))
        control.say(f"{plan.jobs[key][0].title}: failed: {Crashed()}")
    costs.measure_missing(workers.device_of(0), control, lambda key: workers.call(partial(_measure, request, key)))


def _hand_out(request: Request, groups: Sequence[Group], count: int, threads: int, workers: Workers) -> list[Group]:
    """Returns the groups whose worker died."""
    control, waiting, crashed = workers.control, deque(groups), []
    busy: dict[Future[None], tuple[int, Group]] = {}
    while busy or (waiting and not control.should_stop):
        for slot in sorted(set(range(count)) - {slot for slot, _ in busy.values()}):
            if waiting and not control.should_stop:
                group = waiting.popleft()
                busy[workers.submit(slot, threads, partial(_work, request, group))] = slot, group
        if control.should_stop:
            workers.ask_to_stop()
        workers.relay()
        for future in wait(busy, timeout=0.2, return_when=FIRST_COMPLETED).done:
            slot, group = busy.pop(future)
            try:
                workers.result(slot, future)
            except Crashed:
                crashed.append(group)
    control.stop_if_due()
    return crashed


_plan: Plan | None = None


def _plan_in_worker(request: Request, keys: Sequence[str]) -> Plan:
    global _plan
    if _plan is None or not _plan.jobs.keys() >= set(keys):
        _plan = same_plan(request, keys)
    return _plan


def _rehearse(rehearsal: Rehearsal, worker: Worker) -> None:
    rehearsal()


def _work(request: Request, group: Group, worker: Worker) -> None:
    with contextlib.suppress(Stopped), deterministic(request.deterministic):
        do_group(_plan_in_worker(request, group), group, worker.device, worker.control)


def _measure(request: Request, key: str, worker: Worker) -> Timed:
    costs = Costs(_plan_in_worker(request, []), "")
    if key not in costs.models:
        raise InputError(CHANGED)
    return costs.measure_one(key, worker.device)
