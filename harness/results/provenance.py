"""What a reader must know of a model to compare it fairly."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..hashing import canonical_json, digest
from ..plan.carrying import former_description
from ..plan.runs import Plan, Run
from ..plan.state import RunState
from ..registry.options import INITIALISATION, keyed
from ..suite.overlay import as_label


def provenance(states: Sequence[RunState], plan: Plan) -> dict[str, str]:
    """Of one model at one sweep point, from its runs."""
    run = states[0].run
    task = plan.task_of(run)
    recipe = _recipe(run, plan)
    val = run.division.val if run.division and run.training else None
    validation = {"val": val.name, "val_digest": val.unordered_digest} if val else {}
    losses = _loss_options(run)
    records = [record for state in states for record in (state.training, *state.results.values()) if record]
    # Of the model, task and losses alone. Those of a metric do not make it another model.
    own = (
        {f"{it.plugin.kind} {it.name}" for spec in run.training.specs for it in spec.walk()} if run.training else set()
    )
    own |= {f"{it.plugin.kind} {it.name}" for it in (*run.model.walk(), run.task)}
    reads = {plugin: files for it in records for plugin, files in it.get("reads", {}).items() if plugin in own}
    notes = [
        getattr(run.model.plugin.target, "note", ""),
        *_weights_notes(run, plan),
        *(note for state in states for note in _run_notes(state)),
    ]
    return {
        "origin": run.origin,
        "conditions": canonical_json({"task": run.task.name, **task.conditions}),
        "pooled": ",".join(task.pooled_metrics),
        "recipe": canonical_json(recipe | validation | losses) if recipe else "",
        "options": canonical_json(run.model.table) if run.origin else "",
        "identity": _identity(
            run, recipe, run.training.description if run.training else None, *([reads] if reads else [])
        ),
        "task_code": str(run.task.plugin.code),
        "note": "; ".join(dict.fromkeys(filter(None, notes))),
    }


def former_identity(run: Run, plan: Plan, identity: str) -> dict[str, str]:
    """From the identity that version 0.3.0 gave this model to today's, if they differ and its scores still hold."""
    description = former_description(run)
    if not (run.training and description) or any(spec.is_foreign for spec in run.training.specs):
        return {}
    former = _identity(run, _recipe(run, plan), description)
    return {former: identity} if former != identity else {}


def _identity(run: Run, recipe: Mapping[str, Any], description: Mapping[str, Any] | None, *more: Any) -> str:
    learned = description and {**description, "seed": None, "training data": None}
    parts = [run.model.fingerprint, run.task.fingerprint, learned, recipe, run.weights_digest, run.origin or run.label]
    return digest([*parts, *more])


def _recipe(run: Run, plan: Plan) -> dict[str, Any]:
    if not run.training:
        return {}
    recipe = {key: value for key, value in keyed(run.training.train).items() if value is not None}
    source = run.training.source
    recipe |= {"data": source.name, "data_digest": source.content_digest}
    shaping = run.task.keyed_options.keys() - plan.task_of(run).conditions.keys()
    if options := {key: value for key, value in run.task.table.items() if key in shaping and value is not None}:
        recipe["task"] = options
    initialisation = sorted(set(run.model.marked(INITIALISATION)))
    return recipe | ({"initialisation": ", ".join(initialisation)} if initialisation else {})


def _loss_options(run: Run) -> dict[str, Any]:
    """What the losses' names and weights do not say: options away from their defaults, and a user's code."""
    options = {
        spec.name: {
            name: spec.table[name] for name, it in spec.plugin.options.items() if spec.options[name] != it.valid_default
        }
        | ({"code": str(spec.plugin.code)[:6]} if spec.is_foreign else {})
        for _, spec in (run.training.losses if run.training else ())
    }
    return {"loss_options": {name: it for name, it in options.items() if it}} if any(options.values()) else {}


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
