"""Lays budgets, sweep points, `--set` and a model's own `train` table over a suite's tables."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import InputError
from .options import CommandLineText

Table = dict[str, Any]
_STANDS_FOR = {"steps": "epochs", "epochs": "steps"}


def merged(base: Any, overlay: Any, key: str = "") -> Any:
    """Tables merge key by key. Naming another plugin drops the old one's options, and a `loss` is replaced whole."""
    if key == "loss" or not (isinstance(base, Mapping) or isinstance(overlay, Mapping)):
        return overlay
    old, new = _as_table(base), _as_table(overlay)
    if old is None or new is None or ("name" in old and new.get("name", old["name"]) != old["name"]):
        return overlay
    kept = {name: value for name, value in old.items() if _STANDS_FOR.get(name) not in new}
    return kept | {name: merged(old[name], value, name) if name in old else value for name, value in new.items()}


def with_value(table: Any, path: Sequence[str], value: Any) -> Table:
    """A copy of `table` with `value` laid over whatever stands at `path`."""
    old, key = _as_table(table) or {}, path[0]
    new = with_value(old.get(key), path[1:], value) if path[1:] else merged(old.get(key), value, key)
    return {name: kept for name, kept in old.items() if name != _STANDS_FOR.get(key)} | {key: new}


def value_at(table: Any, path: Sequence[str]) -> Any:
    for key in path:
        table = table.get(key) if isinstance(table, Mapping) else None
    return table


def _as_table(value: Any) -> Mapping[str, Any] | None:
    return {"name": value} if isinstance(value, str) else value if isinstance(value, Mapping) else None


def key_path(key: str) -> list[str]:
    """Splits a dotted key as TOML does, so that `models."my net".width` has three parts."""
    try:
        nested: Any = tomllib.loads(f"{key} = 0")
    except (tomllib.TOMLDecodeError, RecursionError):
        nested = None
    path: list[str] = []
    while isinstance(nested, dict) and len(nested) == 1:
        ((name, nested),) = nested.items()
        path.append(name)
    if nested != 0 or not path:
        raise InputError(f'{key!r} is not a key. Write it as in TOML: train.steps, or models."my net".width.')
    return path


def parse_override(text: str) -> tuple[list[str], Any]:
    """`KEY=VALUE`, where the value is TOML or else plain text."""
    parts = re.fullmatch(r"""((?:"[^"]*"|'[^']*'|[^="'])*)=(.*)""", text, re.DOTALL)
    if not parts:
        raise InputError(f"--set {text!r}: should be KEY=VALUE, such as train.steps=100.")
    key, value = parts.groups()
    if key_path(key)[0] == "budget":
        raise InputError(f"--set {text!r}: it is laid over the budget, so leave out budget.NAME. --budget chooses one.")
    try:
        (parsed,) = tomllib.loads(f"value = {value}").values()
    except (ValueError, RecursionError) as error:
        if value.lstrip().startswith(("{", "[")):
            raise InputError(f"--set {text!r}: not valid TOML ({error}). Text inside needs quotes.") from None
        parsed = value.strip()
    return key_path(key), _typed_in(parsed)


def overridden(table: Table, overrides: Sequence[str]) -> Table:
    for path, value in map(parse_override, overrides):
        table = with_value(table, path, value)
    return table


def _typed_in(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _typed_in(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_typed_in(inner) for inner in value]
    return CommandLineText(value) if isinstance(value, str) else value


def as_label(value: Any) -> str:
    """A short text for a plugin choice or any other value, such as `rotate(degrees=5)`."""
    if not isinstance(value, Mapping):
        return str(value) if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
    options = ", ".join(f"{key}={as_label(inner)}" for key, inner in value.items() if key != "name")
    if "name" not in value:
        return options or "default"
    return f"{value['name']}({options})" if options else str(value["name"])
