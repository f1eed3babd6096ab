"""Worker processes. Each has a pool of its own, so that one that dies takes only its own work down."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing.synchronize import Event
from typing import Any, Self, TypeVar

import torch
from rich.console import Console

from ..plan.probing import Crashed
from .control import Control

T = TypeVar("T")


@dataclass(frozen=True)
class Worker:
    """What work is given when it runs in a worker."""

    device: torch.device
    control: Control


class Workers:
    """Each starts when it first gets work. They take the GPUs in turn."""

    def __init__(self, count: int, device: torch.device, control: Control) -> None:
        spread = device.type == "cuda" and device.index is None
        self.devices = [torch.device("cuda", n % torch.cuda.device_count()) if spread else device for n in range(count)]
        self.control = control
        self._context = multiprocessing.get_context("spawn")
        self._stop: Event | None = None
        self._pools: dict[int, ProcessPoolExecutor] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.ask_to_stop()
        self.keep_only(0)

    def submit(self, slot: int, threads: int, work: Callable[[Worker], T]) -> Future[T]:
        if slot not in self._pools:
            self._stop = self._stop or self._context.Event()
            setup = self.devices[slot], self.control.deadline, self.control.console.quiet, self._stop
            self._pools[slot] = ProcessPoolExecutor(1, self._context, _start, setup)
        return self._pools[slot].submit(_do, work, threads)

    def result(self, slot: int, future: Future[T]) -> T:
        try:
            return future.result()
        except BrokenProcessPool:
            self._pools.pop(slot).shutdown()
            raise Crashed from None

    def call(self, work: Callable[[Worker], T]) -> T:
        """In the first worker, with all of this process's threads."""
        return self.result(0, self.submit(0, torch.get_num_threads(), work))

    def ask_to_stop(self) -> None:
        if self._stop:
            self._stop.set()

    def keep_only(self, count: int) -> None:
        for slot in [slot for slot in self._pools if slot >= count]:
            self._pools.pop(slot).shutdown()


_worker: Worker | None = None


def _start(device: torch.device, deadline: float, quiet: bool, stop: Event) -> None:
    global _worker
    if device.type == "cuda":
        torch.cuda.set_device(device)
    control = Control(Console(force_terminal=False, quiet=quiet), deadline)
    _worker = Worker(device, control)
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


def _do(work: Callable[[Worker], Any], threads: int) -> Any:
    assert _worker is not None
    torch.set_num_threads(threads)
    return work(_worker)
