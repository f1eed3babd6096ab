"""`harness list`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic.errors import PydanticUserError

from ...errors import InputError, suggestion
from ...models.weights import find_weights
from ...registry.contracts.calling import keywords_of
from ...registry.contracts.offers import TaskOffers
from ...registry.discovery import Plugin
from ...registry.hooks import PLURALS
from ...registry.options import REQUIRED, Option
from ...registry.overlay import as_label
from ...registry.registry import Registry
from ...suite.files import read_toml, shipped_suites

_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def suite_lines() -> Iterator[str]:
    suites = shipped_suites()
    return (f"{name:{max(map(len, suites))}}  {read_toml(path).get('title', '')}" for name, path in suites.items())


def result_lines() -> Iterator[str]:
    from ...results.folder import SHIPPED, load_results, shipped_results

    names = [SHIPPED + name for name in shipped_results()]
    return (f"{name:{max(map(len, names))}}  {load_results(name).attrs['title']}" for name in names)


def plugin_lines(registry: Registry, kind: str | None) -> Iterator[str]:
    kinds = [each for each, plural in PLURALS.items() if kind in (None, each, plural)]
    if not kinds:
        known = [*PLURALS.values(), "suites", "results"]
        raise InputError(f"{kind!r} is not a kind of plugin. {suggestion(str(kind), known)}")
    for each in kinds:
        yield PLURALS[each].capitalize()
        for plugin in registry.plugins(each):
            yield from _describe(plugin, registry)
    yield from (f"Broken: {cause}" for cause in registry.broken)


def _describe(plugin: Plugin, registry: Registry) -> Iterator[str]:
    source = f" [{plugin.provider.name}]" if plugin.is_foreign else ""
    if plugin.kind == "weights":
        yield f"  {plugin.name}{source}: {_weights_summary(plugin.name, registry)}"
        return
    yield f"  {plugin.name}{source}: {plugin.summary}"
    for name, option in plugin.options.items():
        default = option.slot.default if option.slot else option.default
        value = " (required)" if default is REQUIRED else "" if default is None else f" = {as_label(default)}"
        yield f"      {name + value:32} {f'any {option.slot.kind}' if option.slot else _in_words(value_schema(option))}"


def _weights_summary(name: str, registry: Registry) -> str:
    try:
        named = find_weights(name, name, registry, Path())
        trained_for = named.trained_for(registry, name)
    except InputError as error:
        return f"cannot be used. {error}"
    assert named.model and named.task
    task = as_label({key: value for key, value in trained_for.items() if key in named.task})
    varied = TaskOffers.of(registry.resolve("task", named.task, name).build(cache=Path())).varied_in_training
    is_told = "noise_level" in keywords_of(getattr(registry.find("model", named.model["name"]).target, "forward", id))
    need = "; `predict` needs --sigma" if varied and is_told else ""
    return f"{named.model['name']} for {task}, trained on {named.trained_on}{need}"


def value_schema(option: Option) -> dict[str, Any]:
    """Empty, which allows anything, where JSON Schema has no simple words for the type."""
    try:
        schema = option.adapter.json_schema()
    except PydanticUserError:
        return {}
    return {} if "$defs" in schema else schema


def _in_words(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_in_words(each) for each in schema["anyOf"] if each.get("type") != "null")
    if "enum" in schema:
        return " | ".join(map(as_label, schema["enum"]))
    bounds = [f"{sign} {schema[key]:g}" for key, sign in _BOUNDS.items() if key in schema]
    return ", ".join([schema.get("format") or schema.get("type", "anything"), *bounds])
