"""How long work is told to stop, and how it tells where it stands."""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console

from .progress import Bars

PIPE_WIDTH = 150


class Stopped(BaseException):
    """Work ended at a point from which it can go on. Not an `Exception`, so that no plugin swallows it."""


class Control:
    def __init__(self, console: Console, deadline: float = math.inf) -> None:
        """`deadline` is a time of the wall clock, which worker processes share."""
        self.console, self.deadline = console, deadline
        self.display = Bars(console)
        self.signal: int | None = None
        self._pace = 0.0

    @property
    def should_stop(self) -> bool:
        """Also true when one more piece of work like the last would pass the deadline."""
        return self.signal is not None or time.time() + self._pace >= self.deadline

    def stop_if_due(self) -> None:
        if self.should_stop:
            raise Stopped

    @contextmanager
    def catching(self, signals: Sequence[int] = (signal.SIGINT, signal.SIGTERM)) -> Iterator[None]:
        """The first signal asks for a clean stop. A second Ctrl-C acts at once."""

        def note(number: int, frame: object) -> None:
            if self.signal == number == signal.SIGINT:
                raise KeyboardInterrupt
            self.signal = number

        in_main_thread = threading.current_thread() is threading.main_thread()
        before = {number: signal.signal(number, note) for number in signals if in_main_thread}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextmanager
    def pacing(self) -> Iterator[None]:
        """Around one piece of work."""
        began = time.time()
        yield
        self._pace = time.time() - began

    def say(self, text: str) -> None:
        self.display.say(text)

    def show(self, title: str, done: int, total: int) -> None:
        self.display.show(title, done, total)

    def finish(self) -> None:
        """Ends what `show` has shown."""
        self._pace = 0.0
        self.display.finish()

    def counting(self, title: str, total: int) -> Iterator[int]:
        try:
            for index in range(total):
                self.show(title, index, total)
                yield index
        finally:
            self.finish()


def standard_output(quiet: bool = False) -> Console:
    """A log or a pipe has no width of its own, and a table reads best unbroken."""
    return Console(quiet=quiet, width=None if sys.stdout.isatty() or "COLUMNS" in os.environ else PIPE_WIDTH)
