"""Looks plugins up by name and validates what a suite says of them."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import InputError, Problems, suggestion
from .discovery import Plugin, discover
from .hooks import KINDS, SUPPLIED
from .options import REQUIRED, Option
from .spec import Spec


class Registry:
    """The installed plugins, and those in the given loose files."""

    def __init__(self, files: Iterable[str | Path] = ()) -> None:
        self.files = tuple(dict.fromkeys(Path(file).expanduser().resolve() for file in files))
        found = discover(self.files)
        self._plugins = dict(found.plugins)
        self.broken = found.broken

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

    def resolve(self, kind: str, choice: Any, where: str, base: Path = Path(), default: str | None = None) -> Spec:
        """Validates `"x"` or `{name = "x", …}`, found at the key `where`. Paths are relative to `base`."""
        written = {"name": choice} if isinstance(choice, str) else choice
        name = written.get("name", default) if isinstance(written, Mapping) else None
        if not isinstance(name, str):
            raise InputError(f'{where} = {choice!r}: should name a {kind}, as "x" or {{ name = "x", … }}.')
        try:
            plugin = self.find(kind, name)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        problems = Problems()
        for key in written:
            if key != "name" and key not in plugin.options:
                problems.add(f"{where}.{key}: the {kind} {name!r} has no such option. {suggestion(key, plugin.options)}")
        options = {}
        for key, option in plugin.options.items():
            with problems.gathering():
                options[key] = self._value(option, written.get(key, REQUIRED), f"{where}.{key}", base)
        problems.raise_if_any()
        return Spec(plugin, options)

    def _value(self, option: Option, written: Any, where: str, base: Path) -> Any:
        if option.slot:
            choice = {} if written is REQUIRED else written
            return self.resolve(option.slot.kind, choice, where, base, option.slot.default)
        if written is REQUIRED:
            if option.default is REQUIRED:
                raise InputError(f"{where} is required.")
            return option.valid_default
        value = option.validate(written, where)
        return located(value, base, where) if isinstance(value, Path) else value

    def build(self, kind: str, name: str, /, **options: Any) -> Any:
        if kind not in KINDS:
            raise InputError(f"{kind!r} is not a kind of plugin. {suggestion(kind, KINDS)}")
        supplied = {key: options.pop(key) for key in SUPPLIED[kind] if key in options}
        return self.resolve(kind, {**options, "name": name}, name).build(**supplied)


def located(path: Path, base: Path, where: str) -> Path:
    try:
        return (base / path.expanduser()).resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{where} = {str(path)!r}: not a usable path ({error}).") from None


@cache
def _installed() -> Registry:
    return Registry()


def build(kind: str, name: str, /, **options: Any) -> Any:
    """Builds an installed plugin, such as `build("encoder", "scattering", in_channels=1, J=2)`."""
    return _installed().build(kind, name, **options)
