"""Takes the jobs of a group through their steps and test images in turns, so that they meet each input together."""

import contextlib
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch

from ..models.devices import set_threads, using_threads
from .control import Control, Stopped
from .sharing import SharedPasses


@dataclass(frozen=True)
class Turn:
    """What a job yields before each piece of work. `Stopped` may be raised there."""

    place: tuple[int, ...]
    """Jobs at the same place are about to meet the same input. The earliest place goes first."""
    activity: str
    done: int
    total: int
    shares: bool = True
    """False if the inputs of this work depend on the model."""


TRAINING, SCORING = range(2)
"""The start of a `place`."""
Turns = Generator[Turn, None, Any]


@dataclass
class Member:
    """What a job has of its group."""

    title: str
    device: torch.device
    control: Control
    passes: SharedPasses | None = None
    """None in a group of one."""
    common: dict[Any, Any] = field(default_factory=dict)
    """For what is the same for all members, such as the training images."""
    threads: int = field(default_factory=torch.get_num_threads)
    _seconds: float = 0.0
    _turn_began: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        """The time that the job would have taken alone so far."""
        return self._seconds + time.monotonic() - self._turn_began

    def share(self, model: torch.nn.Module, is_foreign: bool) -> None:
        if self.passes:
            self.passes.serve(model, is_foreign)

    def use_threads(self, count: int) -> None:
        self.threads = count
        set_threads(count)

    def take_turn(self, work: Callable[[], Turn | None]) -> Turn | None:
        saved = self.passes.saved_seconds if self.passes else 0
        self._turn_began = time.monotonic()
        try:
            with using_threads(self.threads):
                return work()
        finally:
            self._seconds = self.seconds + (self.passes.saved_seconds - saved if self.passes else 0)


def in_lockstep(jobs: Sequence[tuple[Member, Turns]], passes: SharedPasses, control: Control) -> None:
    waiting: dict[int, Turn] = {}

    def advance(number: int) -> None:
        member, turns = jobs[number]
        waiting.pop(number, None)
        control.stop_if_due()
        if turn := member.take_turn(partial(next, turns, None)):
            waiting[number] = turn

    try:
        for number in range(len(jobs)):
            advance(number)
        while waiting:
            turn = min(waiting.values(), key=lambda turn: turn.place)
            due = sorted(number for number, each in waiting.items() if each.place == turn.place)
            others = f" and {len(due) - 1} more" if len(due) > 1 else ""
            control.show(f"{jobs[due[0]][0].title}{others}: {turn.activity}", turn.done, turn.total)
            for number in due:
                passes.wanted_later = turn.shares and number != due[-1]
                with control.pacing():
                    advance(number)
            passes.forget()
    except Stopped:
        for member, turns in jobs:
            with contextlib.suppress(Stopped):
                member.take_turn(partial(turns.throw, Stopped))
        raise
    finally:
        control.finish()
        for _, turns in jobs:
            turns.close()
