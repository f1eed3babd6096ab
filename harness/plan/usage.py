"""The stored work that a suite uses."""

from dataclasses import replace
from typing import get_args

from ..models.devices import Precision
from ..store.records import Checkpoint, Evaluation, Previews, Trained
from ..store.upkeep import Entry, everything
from ..suite.loading import budgets_of
from .request import Request
from .runs import Plan


def used_at_any_budget(request: Request) -> set[Entry]:
    budgets = budgets_of(request.written)
    return {entry for budget in budgets for entry in used_at_any_precision(replace(request, budget=budget))}


def used_at_any_precision(request: Request) -> set[Entry]:
    """The store may hold work from other hardware, where `auto` meant the other precision."""
    return {entry for each in get_args(Precision) for entry in _used_by(replace(request, precision=each).plan())}


def _used_by(plan: Plan) -> set[Entry]:
    entries: set[Entry] = set()
    for run in (run for runs in plan.jobs.values() for run in runs):
        entries |= {(Trained, run.job_key), (Checkpoint, run.job_key)}
        for trial in run.trials:
            entries.add((Previews, run.trial_key(trial)))
            entries |= {(Evaluation, run.evaluation_key(trial, metric)) for metric in trial.metrics.values()}
    return entries & everything(plan.store)
