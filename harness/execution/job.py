"""One job: a training, if there is one, and the evaluations of all runs that share it."""

import errno
import time
import traceback
from collections.abc import Sequence

import torch
from filelock import Timeout

from ..errors import Unavailable, describe_exception
from ..models.rebuilding import restored
from ..plan.carrying import vouch_for
from ..plan.freshness import is_unvouched
from ..plan.runs import Plan, Run, Training
from ..plan.state import state_of
from ..store.records import Checkpoint, Failure, Status, Trained
from ..store.store import Store
from .control import Control, duration
from .evaluation.trials import evaluate
from .training.learner import Learner
from .training.loop import train


def do_job(plan: Plan, key: str, device: torch.device, control: Control, wait: bool = True) -> bool:
    """False if another process has the job and `wait` is off. A run's failure is recorded, not raised."""
    lock = plan.store.lock(key)
    while True:
        control.stop_if_due()
        try:
            lock.acquire(timeout=1 if wait else 0)
            break
        except Timeout:
            if not wait:
                return False
    try:
        _train_and_evaluate(plan, plan.jobs[key], device, control)
    finally:
        lock.release()
    return True


def record_failure(
    store: Store, runs: Sequence[Run], reason: str, log: str = "", status: Status = Status.FAILED
) -> None:
    for run in runs:
        store.write(run.key, Failure(title=run.title, status=status, reason=reason, log=log or reason))


def _train_and_evaluate(plan: Plan, runs: Sequence[Run], device: torch.device, control: Control) -> None:
    store = plan.store
    for run in runs:
        state, began = state_of(run, store), time.monotonic()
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
                train(run.training, store, device, control, run.title)
            affected = [run]
            model, weights = _load(plan, run, device)
            for trial in state_of(run, store).missing():
                evaluate(model, weights, run, trial, store, device, control)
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
