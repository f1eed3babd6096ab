"""`harness status` and `--dry-run`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from ...execution.progress import duration
from ...plan.history import changes, recall
from ...plan.runs import Plan
from ...plan.state import RunState, state_of
from ...store.records import Checkpoint, Evaluation, Failure, Status, Trained
from ...store.store import Store


def plan_status(plan: Plan, device: torch.device, estimate: bool = False, jobs: int | None = None) -> Iterator[str]:
    states, history = [state_of(run, plan.store) for run in plan.runs], recall(plan)
    due = [state for state in states if state.status is not Status.DONE and not state.run.excuse]
    yield plan.headline(device, len(due))
    rows = [(state.run.title, *_standing(state, plan.store, history)) for state in states]
    width = max(len(title) for title, _, _ in rows)
    yield "\n".join(f"{title:{width}}  {status:8}  {detail}".rstrip() for title, status, detail in rows)
    yield ", ".join(f"{count} {status}" for status, count in Counter(status for _, status, _ in rows).items())
    if estimate and due:
        yield from _estimates(plan, due, device, jobs)


def _standing(state: RunState, store: Store, history: Mapping[str, Any]) -> tuple[str, str]:
    run = state.run
    if state.status is not Status.PENDING:
        return state.status, state.outcome.reason
    checkpoint = store.read(Checkpoint, run.training.key) if run.training and not state.training else None
    progress = _progress(checkpoint) if checkpoint else "trained" if state.training else ""
    if store.is_locked(run.job_key):
        return "running", progress
    return "due", "; ".join(filter(None, [changes(state, history), progress]))


def _progress(checkpoint: Checkpoint) -> str:
    return f"checkpoint at step {checkpoint.history.step} of {checkpoint.steps}"


def _estimates(plan: Plan, due: list[RunState], device: torch.device, jobs: int | None) -> Iterator[str]:
    from ...execution.estimates import Estimator
    from ...execution.scheduling import memory_of, schedule

    chosen = schedule(plan, list(dict.fromkeys(state.run.job_key for state in due)), device, jobs)
    estimator, available = Estimator(plan, device, chosen), memory_of(device)
    yield f"Estimates for each model on its own on {device}, without measurements such as Lipschitz constants:"
    for label in dict.fromkeys(state.run.label for state in due):
        states = [state for state in due if state.run.label == label]
        try:
            found = estimator.of_model(states)
        except Exception as error:
            yield f"  {label}: it will fail: {states[0].run.model.explain(error)}"
            continue
        memory = max(each.training_bytes for each in found)
        needs = f", {memory / 1e9:.2f} GB of tensors in training" if memory else ""
        if memory > available:
            needs += f". It will not fit in {available / 1e9:.0f} GB: lower train.batch or train.crop"
        yield f"  {label}: {duration(sum(each.seconds for each in found))}{needs}"
    if groups := [group for group in chosen.groups if len(group) > 1]:
        sizes = ", ".join(f"{count} of {size}" for size, count in sorted(Counter(map(len, groups)).items()))
        yield f"Groups of trainings that share their encoder's passes: {sizes}"
    yield f"In all, with --jobs {chosen.workers}: about {duration(estimator.total())}"


def store_status(store: Store) -> Iterator[str]:
    size = sum(path.stat().st_size for path in store.root.rglob("[!.]*") if path.is_file())
    trainings, evaluations = store.keys(Trained), store.keys(Evaluation)
    yield f"{store.root}: {len(trainings)} trainings and {len(evaluations)} evaluations done, {size / 1e6:.1f} MB"
    running = store.locked_keys()
    for key in store.keys(Checkpoint):
        if checkpoint := store.read(Checkpoint, key):
            yield f"{'running' if key in running else 'stopped'}  {checkpoint.title}: {_progress(checkpoint)}"
    if others := len(running - set(store.keys(Checkpoint))):
        yield f"running  {others} jobs without a checkpoint"
    for key in store.keys(Failure):
        if failure := store.read(Failure, key):
            yield f"{failure.status}  {failure.title}: {failure.reason}"
    yield "`harness status SUITE` tells which of a suite's runs are due, and why."
