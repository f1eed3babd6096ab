"""How long work is told to stop, and how it tells where it stands."""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

PLAIN_LINE_SECONDS = 30
PIPE_WIDTH = 150


class Stopped(BaseException):
    """Work ended at a point from which it can go on. Not an `Exception`, so that no plugin swallows it."""


class Control:
    def __init__(self, console: Console, deadline: float = math.inf) -> None:
        """`deadline` is a time of the wall clock, which worker processes share."""
        self.console, self.deadline = console, deadline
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

    def say(self, text: str) -> None:
        self.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def counting(self, title: str, total: int, start: int = 0) -> Iterator[int]:
        """`range(start, total)`, with a bar on a terminal and plain lines elsewhere."""
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
        )
        began = last_line = previous = time.time()
        with Progress(*columns, console=self.console, transient=True, disable=not self.console.is_terminal) as progress:
            bar = progress.add_task(title, total=total, completed=start)
            for index in range(start, total):
                yield index
                now = time.time()
                self._pace, previous = now - previous, now
                progress.advance(bar)
                if progress.disable and now - last_line > PLAIN_LINE_SECONDS:
                    left = (now - began) / (index + 1 - start) * (total - index - 1)
                    self.say(f"{title}: {index + 1}/{total}, {duration(left)} left")
                    last_line = now
        self._pace = 0.0


def standard_output(quiet: bool = False) -> Console:
    """A log or a pipe has no width of its own, and a table reads best unbroken."""
    return Console(quiet=quiet, width=None if sys.stdout.isatty() or "COLUMNS" in os.environ else PIPE_WIDTH)


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
