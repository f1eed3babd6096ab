"""Worker processes. Each has a pool of its own, so that one that dies takes only its own work down."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.synchronize import Event
from types import ModuleType
from typing import Any, Self, TypeVar

import torch
from rich.console import Console

from ..plan.probing import Crashed
from .control import Control
from .progress import Bars

T = TypeVar("T")
SECONDS_BETWEEN_NEWS = 0.2


@dataclass(frozen=True)
class Worker:
    """What work is given when it runs in a worker."""

    device: torch.device
    control: Control


class Workers:
    """Each starts when it first gets work. They take the GPUs in turn."""

    def __init__(self, device: torch.device, control: Control) -> None:
        self.device, self.control = device, control
        self._context = multiprocessing.get_context("spawn")
        self._stop: Event | None = None
        self._pools: dict[int, ProcessPoolExecutor] = {}
        self._news: dict[int, Connection] = {}

    def device_of(self, slot: int) -> torch.device:
        spread = self.device.type == "cuda" and self.device.index is None
        return torch.device("cuda", slot % torch.cuda.device_count()) if spread else self.device

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.ask_to_stop()
        self.keep_only(0)

    def submit(self, slot: int, threads: int, work: Callable[[Worker], T]) -> Future[T]:
        if slot in self._pools:
            return self._pools[slot].submit(_do, work, threads)
        self._stop = self._stop or self._context.Event()
        self._news[slot], sender = self._context.Pipe(duplex=False)
        setup = self.device_of(slot), self.control.deadline, sender, self._stop
        self._pools[slot] = ProcessPoolExecutor(1, self._context, _start, setup)
        with sender, _without_main_module():
            return self._pools[slot].submit(_do, work, threads)

    def relay(self) -> None:
        """Shows what the workers have said and shown."""
        for slot, news in self._news.items():
            with contextlib.suppress(EOFError, OSError):
                while news.poll():
                    method, *arguments = news.recv()
                    getattr(self.control.display, method)(*arguments, *([] if method == "say" else [slot]))

    def result(self, slot: int, future: Future[T]) -> T:
        try:
            return future.result()
        except BrokenProcessPool:
            self._end(slot)
            raise Crashed from None
        finally:
            self.relay()

    def call(self, work: Callable[[Worker], T]) -> T:
        """In the first worker, with all of this process's threads."""
        return self.result(0, self.submit(0, torch.get_num_threads(), work))

    def ask_to_stop(self) -> None:
        if self._stop:
            self._stop.set()

    def keep_only(self, count: int) -> None:
        for slot in [slot for slot in self._pools if slot >= count]:
            self._end(slot)

    def _end(self, slot: int) -> None:
        self.relay()
        self._news.pop(slot).close()
        self._pools.pop(slot).shutdown()
        self.control.display.finish(slot)


@contextlib.contextmanager
def _without_main_module() -> Iterator[None]:
    """A new process would run the user's script again, and it needs nothing from there."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


class _Relayed(Bars):
    """A worker's display, which is the parent's."""

    def __init__(self, sender: Connection) -> None:
        self.sender, self.shown_at = sender, 0.0

    def say(self, text: str) -> None:
        self._send("say", text)

    def show(self, title: str, done: int, total: int, slot: int = 0) -> None:
        if time.monotonic() - self.shown_at > SECONDS_BETWEEN_NEWS:
            self.shown_at = time.monotonic()
            self._send("show", title, done, total)

    def finish(self, slot: int = 0) -> None:
        self._send("finish")

    def _send(self, *news: Any) -> None:
        with contextlib.suppress(BrokenPipeError):  # The parent is winding up.
            self.sender.send(news)


_worker: Worker | None = None


def _start(device: torch.device, deadline: float, sender: Connection, stop: Event) -> None:
    global _worker
    if device.type == "cuda":
        torch.cuda.set_device(device)
    control = Control(Console(), deadline)
    control.display = _Relayed(sender)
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
