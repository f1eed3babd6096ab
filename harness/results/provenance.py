"""What a reader must know of a model to compare it fairly."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from ..hashing import canonical_json, digest
from ..plan.runs import Plan, Run
from ..plan.state import RunState
from ..registry.options import INITIALISATION
from ..suite.overlay import as_label


def provenance(states: Sequence[RunState], plan: Plan) -> dict[str, str]:
    """Of one model at one sweep point, from its runs."""
    run = states[0].run
    task = plan.task_of(run)
    recipe = _recipe(run, plan)
    learned = run.training and {**run.training.description, "seed": None, "training data": None}
    notes = [
        getattr(run.model.plugin.target, "note", ""),
        *_weights_notes(run, plan),
        *(note for state in states for note in _run_notes(state)),
    ]
    return {
        "origin": run.origin,
        "conditions": canonical_json({"task": run.task.name, **task.conditions}),
        "pooled": ",".join(task.pooled_metrics),
        "recipe": canonical_json(recipe) if recipe else "",
        "options": canonical_json(run.model.table) if run.origin else "",
        "identity": digest(
            [run.model.fingerprint, run.task.fingerprint, learned, recipe, run.weights_digest, run.origin or run.label]
        ),
        "note": "; ".join(dict.fromkeys(filter(None, notes))),
    }


def _recipe(run: Run, plan: Plan) -> dict[str, Any]:
    if not run.training:
        return {}
    recipe = {key: value for key, value in asdict(run.training.train).items() if value is not None}
    source = run.training.source
    recipe |= {"data": source.name, "data_digest": source.content_digest}
    conditions = {"name", *plan.task_of(run).conditions}
    if shaping := {key: value for key, value in run.task.table.items() if key not in conditions and value is not None}:
        recipe["task"] = shaping
    initialisation = sorted(set(run.model.marked(INITIALISATION)))
    return recipe | ({"initialisation": ", ".join(initialisation)} if initialisation else {})


def _weights_notes(run: Run, plan: Plan) -> Iterator[str]:
    weights = run.weights
    if weights is None:
        return
    if weights.task is None:
        yield f"weights {weights.name}, whose training task and data are unknown"
        return
    yield f"weights {weights.name}, trained on {weights.trained_on}"
    trained_for = weights.trained_for(plan.registry, f"models.{run.label}.weights")
    if differing := [key for key, value in trained_for.items() if value != run.task.table.get(key)]:
        yield "trained for " + ", ".join(f"{key} = {as_label(trained_for[key])}" for key in differing)


def _run_notes(state: RunState) -> Iterator[str]:
    if state.training:
        history = state.training["history"]
        yield from (f"the loss {name} reaches no parameter, so it has no effect" for name in history["inert_losses"])
    yield from (result["note"] for result in state.results.values() if result.get("note"))
