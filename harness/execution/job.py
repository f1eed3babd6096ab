"""One job: a training, if there is one, and the evaluations of all runs that share it."""

import errno
import time
import traceback
from collections.abc import Sequence

import torch
from filelock import Timeout

from ..control import Control, duration
from ..errors import Unavailable, describe_exception
from ..evaluation.trials import evaluate
from ..plan.runs import Plan, Run
from ..plan.state import state_of
from ..store.store import Store
from ..training.loop import train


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


def record_failure(store: Store, runs: Sequence[Run], reason: str, log: str = "", status: str = "failed") -> None:
    for run in runs:
        store.write("failures", run.key, {"title": run.title, "status": status, "reason": reason, "log": log or reason})


def _train_and_evaluate(plan: Plan, runs: Sequence[Run], device: torch.device, control: Control) -> None:
    store = plan.store
    for run in runs:
        state, began = state_of(run, store), time.monotonic()
        if state.status == "done":
            continue
        store.remove("failures", run.key)
        affected = runs
        try:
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
            status = "not run" if isinstance(error, Unavailable) else "failed"
            reason = describe_exception(error, plan.registry.files)
            record_failure(store, affected, reason, traceback.format_exc(), status)
            control.say(f"{run.title}: {status}: {reason}")
            if affected is runs:
                return


def _load(plan: Plan, run: Run, device: torch.device) -> tuple[torch.nn.Module, str]:
    """Always from the store, so that a fresh run and a resumed one score the very same thing."""
    torch.default_generator.manual_seed(run.seed)
    model = plan.blank_model(run)
    trained = plan.store.read("trainings", run.training.key) if run.training else None
    if trained:
        model.load_state_dict(trained.tensors)
    elif run.weights:
        run.weights.load_into(model, plan.files)
    elif run.training:
        raise FileNotFoundError("the trained weights vanished from the store. Run the suite again")
    return model.to(device).eval(), trained.checksum if trained else ""
