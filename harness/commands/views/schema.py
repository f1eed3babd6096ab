"""`harness schema`: a JSON Schema for suite files, with every installed plugin."""

from collections.abc import Callable, Mapping
from typing import Any

from ...registry.discovery import Plugin
from ...registry.hooks import KINDS
from ...registry.options import Option, options_of
from ...registry.registry import Registry
from ...suite.tables import Data, Limit, Reported, Split, Top, Train
from .catalogue import value_schema

Schema = dict[str, Any]


def suite_schema(registry: Registry) -> Schema:
    """Nothing is marked as required, because a budget is a suite with most keys left out."""
    datasets = {"anyOf": [_reference("dataset"), _list_of("dataset")]}
    losses = {"propertyNames": {"enum": [plugin.name for plugin in registry.plugins("loss")]}}
    train = _table(Train, loss=losses)
    own_keys = {"weights": {"type": "string"}, "train": train}
    definitions = {kind: _choice(registry.plugins(kind), own_keys if kind == "model" else {}) for kind in KINDS}
    top = _table(
        Top,
        task=_reference("task"),
        metrics=_list_of("metric"),
        perturbations=_list_of("perturbation"),
        train=train,
        data=_table(Data, train=datasets, val=datasets, test=datasets, split=_table(Split), limit=_table(Limit)),
        models={"type": "object", "additionalProperties": _reference("model")},
        reported={"type": "object", "additionalProperties": _table(Reported)},
        budget={"type": "object", "additionalProperties": {"$ref": "#"}},
    )
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Suite", **top, "definitions": definitions}


def _reference(kind: str) -> Schema:
    return {"$ref": f"#/definitions/{kind}"}


def _list_of(kind: str) -> Schema:
    return {"type": "array", "items": _reference(kind)}


def _object(options: Mapping[str, Option], others: Mapping[str, Schema]) -> Schema:
    properties = {name: _reference(it.slot.kind) if it.slot else value_schema(it) for name, it in options.items()}
    return {"type": "object", "properties": properties | dict(others), "additionalProperties": False}


def _table(table: Callable[..., Any], **inner: Schema) -> Schema:
    return _object(options_of(table), inner)


def _choice(plugins: list[Plugin], own_keys: Mapping[str, Schema]) -> Schema:
    tables = [
        {"description": plugin.summary} | _object(plugin.options, {"name": {"const": plugin.name}, **own_keys})
        for plugin in plugins
    ]
    return {"anyOf": [{"enum": [plugin.name for plugin in plugins]}, *tables]}
