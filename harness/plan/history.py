"""Remembers what each finished run was made of, to tell later what made it due again."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..store.formats import FORMAT_VERSION
from ..store.hashing import canonical_json, digest
from ..store.records import Ingredients, Status
from .runs import EVALUATION_REVISION, Plan, Run
from .state import RunState


def remember(plan: Plan, states: Sequence[RunState]) -> None:
    earlier = recall(plan)
    now = earlier | {state.run.title: _ingredients(state.run) for state in states if state.status is Status.DONE}
    if now != earlier:
        plan.store.write(_key(plan), Ingredients(runs=now))


def recall(plan: Plan) -> dict[str, dict[str, Any]]:
    return record.runs if (record := plan.store.read(Ingredients, _key(plan))) else {}


def changes(state: RunState, history: Mapping[str, Mapping[str, Any]]) -> str:
    run = state.run
    if state.changed_reads:
        return f"{', '.join(state.changed_reads)}, which a plugin reads, changed"
    if run.title not in history:
        return "new"
    before, now = history[run.title], _ingredients(run)
    found = [_change(key, before, now) for key in now if key not in before or before[key] != now[key]]
    return "; ".join(dict.fromkeys(found)) or "its stored work is missing"


def _change(key: str, before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    if key.startswith(("metric ", "perturbation ", "test data ")) and key not in before:
        return f"{key} is new"
    if key.endswith("(code)"):
        return f"the code of {key.removesuffix('(code)').rstrip('.') or 'the trainer'} changed"
    if key.startswith(("metric ", "perturbation ", "test data ")) or key.endswith(("data", "weights")):
        return f"{key} changed"
    return f"{key}: {before.get(key)} → {now[key]}"


def _key(plan: Plan) -> str:
    return digest([str(plan.suite.path), plan.suite.budget, FORMAT_VERSION])


def _ingredients(run: Run) -> dict[str, Any]:
    parts = dict(run.training.description) if run.training else {"weights": run.weights_digest}
    parts |= {"model": run.model.fingerprint, "task": run.task.fingerprint, "scoring.(code)": EVALUATION_REVISION}
    for trial in run.trials:
        if trial.role == "test":
            parts[f"test data {trial.images.name}"] = trial.images.digest
            parts |= {f"metric {label}": digest(spec.fingerprint) for label, spec in trial.metrics.items()}
        if trial.perturbation:
            parts[f"perturbation {trial.perturbation[0]}"] = digest(trial.perturbation[1].fingerprint)
    return dict(_flattened(json.loads(canonical_json(parts))))


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        yield from _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]
