"""Shows where work stands: bars on a terminal, and plain lines elsewhere."""

import time
from dataclasses import dataclass
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

PLAIN_LINE_SECONDS = 30


@dataclass
class _Bar:
    title: str
    task: TaskID
    first: int
    began: float
    last_line: float


class Bars:
    """One for each process that works."""

    def __init__(self, console: Console) -> None:
        self.console = console
        self._progress: Progress | None = None
        self._bars: dict[int, _Bar] = {}

    def say(self, text: str) -> None:
        self.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def show(self, title: str, done: int, total: int, slot: int = 0) -> None:
        progress, now, bar = self._started(), time.time(), self._bars.get(slot)
        if bar is None or bar.title != title:
            if bar:
                progress.remove_task(bar.task)
            bar = self._bars[slot] = _Bar(title, progress.add_task(title, total=total, completed=done), done, now, now)
        progress.update(bar.task, completed=done, total=total)
        if progress.disable and now - bar.last_line > PLAIN_LINE_SECONDS and done > bar.first:
            left = (now - bar.began) / (done - bar.first) * (total - done)
            self.say(f"{title}: {done}/{total}, {duration(left)} left")
            bar.last_line = now

    def finish(self, slot: int = 0) -> None:
        if self._progress and slot in self._bars:
            self._progress.remove_task(self._bars.pop(slot).task)
            if not self._bars:
                self._progress.stop()
                self._progress = None

    def _started(self) -> Progress:
        if self._progress is None:
            title = TextColumn("{task.description}", markup=False)
            columns = title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
            plain = not self.console.is_terminal
            self._progress = Progress(*columns, console=self.console, transient=True, disable=plain)
            self._progress.start()
        return self._progress


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
