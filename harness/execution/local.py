"""Does jobs on this machine: in this process, or in worker processes."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing.synchronize import Event

import torch
from rich.console import Console

from ..control import Control, Stopped
from ..errors import InputError
from ..plan.runs import Plan
from ..request import Request
from .job import do_job, record_failure

CRASH = "its worker process died, by a crash in native code or because the system ran out of memory"


def run_locally(
    request: Request, plan: Plan, keys: Sequence[str], device: torch.device, control: Control, jobs: int
) -> None:
    if jobs > 1:
        _run_in_workers(request, plan, keys, device, control, jobs)
    else:
        run_here(plan, keys, device, control)


def run_here(plan: Plan, keys: Sequence[str], device: torch.device, control: Control) -> None:
    taken = [key for key in keys if not do_job(plan, key, device, control, wait=False)]
    for key in taken:
        control.say(f"{plan.jobs[key][0].title}: waiting for another process that works on it")
        do_job(plan, key, device, control)


def same_plan(request: Request, keys: Sequence[str]) -> Plan:
    """The plan as another process makes it."""
    plan = request.plan()
    if not plan.jobs.keys() >= set(keys):
        raise InputError("A plugin or the data changed after the work was handed out. Run the command again.")
    return plan


def _run_in_workers(
    request: Request, plan: Plan, keys: Sequence[str], device: torch.device, control: Control, count: int
) -> None:
    """Each worker has a pool of its own, so that one that dies takes only its own job down."""
    context = multiprocessing.get_context("spawn")
    stop, waiting = context.Event(), deque(keys)
    threads = max(1, torch.get_num_threads() // count)
    spread = device.type == "cuda" and device.index is None
    devices = [torch.device("cuda", n % torch.cuda.device_count()) if spread else device for n in range(count)]

    def new_pool(slot: int) -> ProcessPoolExecutor:
        setup = _Setup(request, devices[slot], threads, control.deadline, control.console.quiet)
        return ProcessPoolExecutor(1, context, _start_worker, (setup, stop))

    pools = [new_pool(slot) for slot in range(min(count, len(keys)))]
    busy: dict[Future[None], tuple[int, str]] = {}
    try:
        while busy or (waiting and not control.should_stop):
            for slot in sorted(set(range(len(pools))) - {slot for slot, _ in busy.values()}):
                if waiting and not control.should_stop:
                    key = waiting.popleft()
                    busy[pools[slot].submit(_work, key)] = slot, key
            if control.should_stop:
                stop.set()
            for future in wait(busy, timeout=0.2, return_when=FIRST_COMPLETED).done:
                slot, key = busy.pop(future)
                try:
                    future.result()
                except BrokenProcessPool:
                    pools[slot] = new_pool(slot)
                    if not control.should_stop:
                        record_failure(plan.store, plan.jobs[key], CRASH)
                        control.say(f"{plan.jobs[key][0].title}: failed: {CRASH}")
    finally:
        stop.set()
        for pool in pools:
            pool.shutdown()
    control.stop_if_due()


@dataclass
class _Setup:
    request: Request
    device: torch.device
    threads: int
    deadline: float
    quiet: bool


_worker: tuple[_Setup, Control] | None = None
_plan: Plan | None = None


def _start_worker(setup: _Setup, stop: Event) -> None:
    global _worker
    torch.set_num_threads(setup.threads)
    if setup.device.type == "cuda":
        torch.cuda.set_device(setup.device)
    control = Control(Console(force_terminal=False, quiet=setup.quiet), setup.deadline)
    _worker = setup, control
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: setattr(control, "signal", number))

    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        while parent and parent.is_alive():
            if stop.is_set():
                control.signal = signal.SIGTERM
            parent.join(0.2)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def _work(key: str) -> None:
    global _plan
    assert _worker is not None
    setup, control = _worker
    _plan = _plan if _plan and key in _plan.jobs else same_plan(setup.request, [key])
    try:
        do_job(_plan, key, setup.device, control)
    except Stopped:
        return
