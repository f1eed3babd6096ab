"""Loads plugins from entry points and loose files. One that fails is noted, and takes no other down."""

import importlib.util
import inspect
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import pluggy

from ..errors import InputError, describe_exception, suggestion
from ..hashing import digest, file_digest
from .hooks import PLURALS, SUPPLIED, hook_name, hook_specifications
from .options import Option, options_of

DISTRIBUTION = "scattering-harness"


@dataclass(frozen=True)
class Provider:
    """The package or file that plugins come from."""

    name: str
    source: Path
    """The loose file, or the top-level package."""

    @cached_property
    def source_digest(self) -> str:
        files = sorted(self.source.rglob("*.py")) if self.source.is_dir() else [self.source]
        return digest([file_digest(file) for file in files])


@dataclass(frozen=True)
class Plugin:
    kind: str
    name: str
    target: Any
    provider: Provider

    @property
    def options(self) -> dict[str, Option]:
        return options_of(self.target, SUPPLIED[self.kind])

    def require_usable(self) -> None:
        if self.kind == "weights":
            return
        if not isinstance(self.name, str) or not isinstance(self.target, type | FunctionType | partial):
            raise InputError(
                f"the {self.kind} {self.name!r} must be offered as a class under a name, not as an instance."
            )
        reserved = {"name", *{"model": ("train", "weights"), "loss": ("weight",)}.get(self.kind, ())}
        if taken := sorted(reserved & self.options.keys()):
            raise InputError(f"the {self.kind} {self.name!r} has an option {taken[0]!r}, which suites use. Rename it.")

    @property
    def summary(self) -> str:
        return inspect.cleandoc(self.target.__doc__ or "").partition("\n")[0]

    @property
    def is_foreign(self) -> bool:
        return self.provider.name != DISTRIBUTION

    @property
    def code(self) -> int | str:
        """Changes whenever the plugin's results may."""
        return self.provider.source_digest if self.is_foreign else int(self.target.revision)


@dataclass
class Discovered:
    plugins: dict[tuple[str, str], list[Plugin]] = field(default_factory=lambda: defaultdict(list))
    broken: list[str] = field(default_factory=list)

    def add(self, module: ModuleType, provider: Provider) -> None:
        # A manager per module, so that each offer is known to come from this provider.
        manager = pluggy.PluginManager("harness")
        manager.add_hookspecs(hook_specifications())
        manager.register(module)
        hooks = {hook_name(kind): kind for kind in PLURALS}
        implemented = [caller.name for caller in manager.get_hookcallers(module) or ()]
        if not implemented:
            raise InputError("it has no hook. Put @harness.hookimpl above a function such as harness_encoders().")
        offered = []
        for hook in implemented:
            if hook not in hooks:
                raise InputError(f"{hook} is not a hook. {suggestion(hook, hooks)}")
            offer = next(iter(getattr(manager.hook, hook)()), None)
            if not isinstance(offer, Mapping):
                raise InputError(f'{hook}() must return a dict, such as {{"blur": Blur}}.')
            offered += [Plugin(hooks[hook], name, target, provider) for name, target in offer.items()]
        for plugin in offered:
            plugin.require_usable()
        for plugin in offered:
            self.plugins[plugin.kind, plugin.name].append(plugin)

    def add_entry_point(self, entry: EntryPoint) -> None:
        package = entry.dist.name if entry.dist else entry.name
        try:
            module = entry.load()
            top = sys.modules[entry.module.partition(".")[0]]
            self.add(module, Provider(package, Path(next(iter(getattr(top, "__path__", [top.__file__]))))))
        except (Exception, SystemExit) as error:
            self.broken.append(f"{package} ({entry.module}) failed to load: {describe_exception(error)}")

    def add_file(self, path: Path) -> None:
        spec = importlib.util.spec_from_file_location(f"_harness_plugin_{digest(str(path))}", path)
        if not path.is_file() or spec is None:
            raise InputError(f"{path}: a plugin file must exist and end in .py.")
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        provider = Provider(str(path), path)
        try:
            # Not through the loader: its bytecode cache misses an edit of equal length within one second.
            exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
            self.add(module, provider)
        except (Exception, SystemExit) as error:
            raise InputError(f"{path} failed to load: {describe_exception(error, [path])}") from None
        _ = provider.source_digest  # Taken now, so that it describes the code that was loaded.


def discover(files: tuple[Path, ...]) -> Discovered:
    found = Discovered()
    for entry in entry_points(group="harness"):
        found.add_entry_point(entry)
    for path in files:
        found.add_file(path)
    return found
