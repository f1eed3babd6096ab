"""What a reader must know of a model to compare it fairly."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..plan.carrying import former_description
from ..plan.runs import Plan, Run
from ..plan.state import RunState
from ..registry.contracts.offers import NetworkOffers
from ..registry.options import INITIALISATION, keyed
from ..registry.overlay import as_label, key_path, value_at
from ..store.hashing import digest
from .schema import Provenance, RecipeSource


def provenance(states: Sequence[RunState], plan: Plan, note: str = "") -> Provenance:
    """Of one model at one sweep point, from its runs."""
    run = states[0].run
    task, recipe, reads = plan.task_of(run), _recipe(run, plan), _reads(states)
    identity = _identity(run, recipe, run.training.description if run.training else None, *([reads] if reads else []))
    if run.training and run.division and (val := run.division.val):
        recipe |= {"val": val.name, "val_digest": val.unordered_digest}
    notes = [NetworkOffers.of(run.model.plugin.target).note, *_weights_notes(run, plan), *_run_notes(states), note]
    return Provenance(
        run.origin,
        {"task": run.task.name, **task.conditions},
        ",".join(task.pooled_metrics),
        recipe | _loss_options(run),
        _recipe_source(run.label, plan),
        run.model.table if run.origin else {},
        identity,
        str(run.task.plugin.code),
        "; ".join(dict.fromkeys(filter(None, notes))),
    )


def _reads(states: Sequence[RunState]) -> dict[str, dict[str, str]]:
    """Those of a metric or a perturbation do not make it another model."""
    records = [record for state in states for record in (state.training, *state.results.values()) if record]
    reads = {plugin: files for record in records for plugin, files in (record.reads or {}).items()}
    return {plugin: files for plugin, files in reads.items() if not plugin.startswith(("metric ", "perturbation "))}


def _recipe_source(label: str, plan: Plan) -> RecipeSource:
    if value_at(plan.suite.table, ["models", label, "train"]) is not None:
        return RecipeSource.OWN_TABLE
    is_swept = any(key_path(key)[:3] == ["models", label, "train"] for key in plan.suite.sweep)
    return RecipeSource.OWN_SWEEP if is_swept else RecipeSource.SUITE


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
    options = {}
    for _, spec in run.training.losses if run.training else ():
        if changed := spec.changed_options | ({"code": str(spec.plugin.code)[:6]} if spec.is_foreign else {}):
            options[spec.name] = changed
    return {"loss_options": options} if options else {}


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


def _run_notes(states: Sequence[RunState]) -> Iterator[str]:
    for state in states:
        for name in state.training.history.inert_losses if state.training else ():
            yield f"the loss {name} reaches no parameter, so it has no effect"
        yield from (evaluation.note for evaluation in state.results.values())
