"""Loads plugins from entry points and loose files. One that fails is noted, and takes no other down."""

import importlib.util
import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import pluggy

from ..errors import InputError, describe_exception, suggestion
from ..store.hashing import digest, file_digest
from .code import OwnCode, files_of
from .hooks import PLURALS, SUPPLIED, Specifications, hook_name
from .options import Option, options_of
from .reads import Reads, forget_what_changed, watch

DISTRIBUTION = "scattering-harness"


@dataclass(frozen=True, eq=False)
class Provider:
    """The package or file that plugins come from. All but the first two fields are for a user's."""

    name: str
    source: Path
    """The loose file, or the top-level package."""
    source_digest: str = ""
    helpers: Mapping[str, Path] = field(default_factory=dict)
    """The user's modules that it imports from outside `source`, by name."""
    code_digest: str = ""
    """Of `source` and `helpers`."""
    reads: Reads | None = None

    @classmethod
    def of_user(cls, name: str, source: Path, module: str, installed: Collection[Path] = ()) -> "Provider":
        """Made before its code runs, to see what that reads, and again after, as the code may extend `sys.path`."""
        files = sorted(source.rglob("*.py")) if source.is_dir() else [source]
        inner = [file.relative_to(source).with_suffix("").parts if source.is_dir() else () for file in files]
        roots = {".".join([module, *at]).removesuffix(".__init__"): it for at, it in zip(inner, files, strict=True)}
        code = OwnCode.behind(roots.items(), installed)
        code.note_as_loaded()
        helpers = {name: path for name, path in code.modules.items() if not path.is_relative_to(source)}
        own = digest([file_digest(file) for file in files])
        whole = digest([own, {name: file_digest(path) for name, path in helpers.items()}]) if helpers else own
        return cls(name, source, own, helpers, whole, watch(source, code, installed))

    @property
    def own_files(self) -> list[Path]:
        return [self.source, *self.helpers.values()] if self.reads else []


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
        return self.provider.code_digest if self.is_foreign else int(self.target.revision)


@dataclass
class Discovered:
    plugins: dict[tuple[str, str], list[Plugin]] = field(default_factory=lambda: defaultdict(list))
    broken: list[str] = field(default_factory=list)

    def add(self, module: ModuleType, provider: Provider) -> None:
        # A manager per module, so that each offer is known to come from this provider.
        manager = pluggy.PluginManager("harness")
        manager.add_hookspecs(Specifications)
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
        package, top = entry.dist.name if entry.dist else entry.name, entry.module.partition(".")[0]
        try:
            source = _source_of(top)
            describe: Callable[[], Provider] = partial(Provider, package, source)
            if package != DISTRIBUTION:
                describe = partial(Provider.of_user, package, source, top, files_of(entry.dist) if entry.dist else ())
            describe()
            self.add(entry.load(), describe())
        except (Exception, SystemExit) as error:
            self.broken.append(f"{package} ({entry.module}) failed to load: {describe_exception(error)}")

    def add_file(self, path: Path) -> Provider:
        spec = importlib.util.spec_from_file_location(f"_harness_plugin_{digest(str(path))}", path)
        if not path.is_file() or spec is None:
            raise InputError(f"{path}: a plugin file must exist and end in .py.")
        # As under `python FILE`, the modules beside it can be imported.
        sys.path[:] = [str(path.parent), *(folder for folder in sys.path if folder != str(path.parent))]
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        try:
            Provider.of_user(str(path), path, spec.name)
            # Not through the loader: its bytecode cache misses an edit of equal length within one second.
            exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
            self.add(module, provider := Provider.of_user(str(path), path, spec.name))
        except (Exception, SystemExit) as error:
            raise InputError(f"{path} failed to load: {describe_exception(error, [path])}") from None
        return provider


def _source_of(top: str) -> Path:
    spec = importlib.util.find_spec(top)
    if spec is None:
        raise ModuleNotFoundError(f"No module named {top!r}")
    return Path(next(iter(spec.submodule_search_locations or [str(spec.origin)]))).resolve()


def _require_own_neighbours(provider: Provider) -> None:
    """Python holds one module of a name, so a second plugin would silently get that of the first."""
    for name, path in provider.helpers.items():
        beside = [provider.source.with_name(f"{name}.py"), provider.source.with_name(name) / "__init__.py"]
        if meant := next((file for file in beside if file.is_file() and file.resolve() != path), None):
            raise InputError(
                f"{provider.source}: `import {name}` gives {path}, and not {meant}. Rename one of the two."
            )


def discover(files: tuple[Path, ...]) -> Discovered:
    found = Discovered()
    forget_what_changed(files)
    for entry in entry_points(group="harness"):
        found.add_entry_point(entry)
    for path in files:
        _require_own_neighbours(found.add_file(path))
    return found
