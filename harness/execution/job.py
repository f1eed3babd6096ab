"""Does jobs. Each is a training, if there is one, and the evaluations of all runs that share it."""

import contextlib
import errno
import time
import traceback
from collections.abc import Sequence
from typing import Any

import torch
from filelock import Timeout

from ..errors import Unavailable, describe_exception
from ..models.devices import keep_freed_memory
from ..models.rebuilding import restored
from ..plan.carrying import vouch_for
from ..plan.freshness import is_unvouched
from ..plan.runs import Plan, Run, Training
from ..plan.state import state_of
from ..store.records import Checkpoint, Failure, Status, Trained
from ..store.store import Store
from .control import Control
from .evaluation.trials import evaluate
from .lockstep import SCORING, Member, Turns, in_lockstep
from .progress import duration
from .scheduling import SHARE_OF_MEMORY, Group, memory_of
from .sharing import SharedPasses
from .training.learner import Learner
from .training.loop import train

SECONDS_BETWEEN_TRIES = 0.2


def do_group(plan: Plan, group: Group, device: torch.device, control: Control, wait: bool = True) -> list[str]:
    """Returns the jobs that other processes have, if `wait` is off. A run's failure is recorded, not raised."""
    keep_freed_memory()
    passes, common = SharedPasses(memory_of(device) * SHARE_OF_MEMORY), dict[Any, Any]()
    with contextlib.ExitStack() as locks:
        ours = [key for key in group if _locked(plan.store, key, locks)]
        members = [Member("", device, control, passes if len(ours) > 1 else None, common) for _ in ours]
        jobs = [(it, _train_and_evaluate(plan, plan.jobs[key], it)) for key, it in zip(ours, members, strict=True)]
        in_lockstep(jobs, passes, control)
    taken = [key for key in group if key not in ours]
    for key in taken if wait else ():
        control.say(f"{plan.jobs[key][0].title}: waiting for another process that works on it")
        while do_group(plan, [key], device, control, wait=False):
            control.stop_if_due()
            time.sleep(SECONDS_BETWEEN_TRIES)
    return [] if wait else taken


def _locked(store: Store, key: str, locks: contextlib.ExitStack) -> bool:
    try:
        locks.enter_context(store.lock(key).acquire(timeout=0))
    except Timeout:
        return False
    return True


def record_failure(
    store: Store, runs: Sequence[Run], reason: str, log: str = "", status: Status = Status.FAILED
) -> None:
    for run in runs:
        store.write(run.key, Failure(title=run.title, status=status, reason=reason, log=log or reason))


def _train_and_evaluate(plan: Plan, runs: Sequence[Run], member: Member) -> Turns:
    store, device, control, threads = plan.store, member.device, member.control, member.threads
    for number, run in enumerate(runs):
        state, began, member.title = state_of(run, store), time.monotonic(), run.title
        if state.status is Status.DONE:
            continue
        store.remove(Failure, run.key)
        affected = runs
        try:
            if run.training and _has_unvouched_work(run.training, store):
                # Building it calls its plugins, which shows the files that they read.
                Learner(run.training, device, store.cache)
                vouch_for(run.training, store, is_told=bool(run.told) and run.model.plugin.is_foreign)
                state = state_of(run, store)
            if run.training and not state.training:
                yield from train(run.training, store, member)
                member.use_threads(threads)
            affected = [run]
            model, weights = _load(plan, run, device)
            member.share(model, run.model.is_foreign)
            places = {run.trial_key(trial): (SCORING, number, order) for order, trial in enumerate(run.trials)}
            for trial in state_of(run, store).missing():
                yield from evaluate(model, weights, run, trial, store, member, places[run.trial_key(trial)])
            control.say(f"{run.title}: done in {duration(time.monotonic() - began)}")
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise  # No other run could be stored either.
            status = Status.NOT_RUN if isinstance(error, Unavailable) else Status.FAILED
            reason = describe_exception(error, plan.registry.files)
            record_failure(store, affected, reason, traceback.format_exc(), status)
            control.say(f"{run.title}: {status}: {reason}")
            if affected is runs:
                return


def _has_unvouched_work(training: Training, store: Store) -> bool:
    records = (store.read(kind, training.key) for kind in (Trained, Checkpoint))
    return any(spec.is_foreign for spec in training.specs) and any(is_unvouched(it, training.specs) for it in records)


def _load(plan: Plan, run: Run, device: torch.device) -> tuple[torch.nn.Module, str]:
    """Always from the store, so that a fresh run and a resumed one score the very same thing."""
    arguments = plan.task_of(run).model_arguments
    if run.training:
        trained = plan.store.read(Trained, run.training.key)
        if trained is None:
            raise FileNotFoundError("the trained weights vanished from the store. Run the suite again")
        model = restored(run.model, arguments, run.seed, lambda blank: blank.load_state_dict(trained.tensors))
        return model.to(device), trained.checksum
    torch.default_generator.manual_seed(run.seed)
    model = run.weights.restore(run.model, arguments, plan.files) if run.weights else plan.blank_model(run)
    return model.to(device).eval(), ""
