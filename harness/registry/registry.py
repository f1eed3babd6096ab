"""Looks plugins up by name and validates what a suite says of them."""

import copy
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import InputError, suggestion
from .discovery import Plugin, discover
from .hooks import KINDS, SUPPLIED, SUPPLIED_BY_TASK
from .options import REQUIRED, Option, validated
from .spec import Spec


class Registry:
    """The installed plugins, and those in loose files.

    Args:
        files: Loose plugin files, as for `--plugin`.

    Example:
        `harness.Registry(["blur.py"]).build("encoder", "blur", in_channels=1)`
    """

    def __init__(self, files: Iterable[str | Path] = ()) -> None:
        self.files = tuple(dict.fromkeys(Path(file).expanduser().resolve() for file in files))
        found = discover(self.files)
        self._plugins = dict(found.plugins)
        self.broken = found.broken
        self._supplied_by_task: Collection[str] = ()

    def for_task(self, model_arguments: Collection[str]) -> "Registry":
        """The same, but it takes these names for supplied, and so gives them no default."""
        view = copy.copy(self)
        view._supplied_by_task = model_arguments
        return view

    def plugins(self, kind: str) -> list[Plugin]:
        return [plugin for key in sorted(self._plugins) if key[0] == kind for plugin in self._plugins[key]]

    def find(self, kind: str, name: str) -> Plugin:
        offers = self._plugins.get((kind, name), [])
        if len(offers) > 1:
            providers = " and ".join(plugin.provider.name for plugin in offers)
            raise InputError(f"the {kind} {name!r} is offered by both {providers}. Rename or remove one.")
        if not offers:
            known = suggestion(name, (plugin.name for plugin in self.plugins(kind)))
            causes = "".join(f"\n  It may belong to this plugin: {cause}" for cause in self.broken)
            raise InputError(f"there is no {kind} named {name!r}. {known}{causes}")
        return offers[0]

    def resolve(
        self,
        kind: str,
        choice: Any,
        where: str,
        base: Path = Path(),
        default: str | None = None,
        hint: Callable[[str], str] = lambda key: "",
    ) -> Spec:
        """Validates `"x"` or `{name = "x", …}`, found at the key `where`. Paths are relative to `base`."""
        written = {"name": choice} if isinstance(choice, str) else choice
        name = written.get("name", default) if isinstance(written, Mapping) else None
        if not isinstance(name, str):
            raise InputError(f'{where} = {choice!r}: should name a {kind}, as "x" or {{ name = "x", … }}.')
        try:
            plugin = self.find(kind, name)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None

        def value_of(option: Option, value: Any, key: str) -> Any:
            if option.slot is None:
                return option.value(value, key, base)
            return self.resolve(option.slot.kind, {} if value is REQUIRED else value, key, base, option.slot.default)

        options = {key: value for key, value in written.items() if key != "name"}
        supplied = set(self._supplied_by_task if kind in SUPPLIED_BY_TASK else ()) - options.keys()
        wanted = {key: option for key, option in plugin.options.items() if key not in supplied}
        return Spec(plugin, validated(wanted, options, where, value_of, hint))

    def build(self, kind: str, name: str, /, **options: Any) -> Any:
        """As `harness.build`."""
        if kind not in KINDS:
            raise InputError(f"{kind!r} is not a kind of plugin. {suggestion(kind, KINDS)}")
        supplied = {key: options.pop(key) for key in SUPPLIED[kind] if key in options}
        return self.resolve(kind, {**options, "name": name}, name).build(**supplied)


@cache
def _installed() -> Registry:
    return Registry()


def build(kind: str, name: str, /, **options: Any) -> Any:
    """Builds an installed plugin.

    Args:
        kind: Such as `"encoder"` or `"model"`.
        name: As `harness list` shows it.
        options: Its options, validated as in a suite, and what its kind is built with, such as `in_channels`.

    Example:
        `harness.build("encoder", "scattering", in_channels=1, J=2)`
    """
    return _installed().build(kind, name, **options)
