"""A chosen plugin with all its options."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from torch import nn

from ..errors import InputError, Unavailable, describe_exception
from ..store.hashing import content_digest, digest
from ..store.ownership import users_files
from .contracts.calling import tell
from .discovery import Plugin
from .options import ADDED_LATER, REQUIRED, Option, leaves, parameters_of, with_paths
from .reads import building_with

IDENTITY = "_encoder_identity"


@dataclass(frozen=True, eq=False)
class Spec:
    plugin: Plugin
    options: Mapping[str, Any]
    """Validated, with defaults filled in. A slot's value is a `Spec`."""

    @property
    def name(self) -> str:
        return self.plugin.name

    def build(self, **supplied: Any) -> Any:
        wanted = parameters_of(self.plugin.target)
        arguments = {name: value for name, value in supplied.items() if name in wanted}
        arguments |= {k: partial(v.build) if isinstance(v, Spec) else v for k, v in self.options.items()}
        if missing := [name for name, p in wanted.items() if name not in arguments and p.default is REQUIRED]:
            raise InputError(f"The {self.plugin.kind} {self.name!r} needs {' and '.join(missing)}.")
        with building_with(self.paths):
            built = self.plugin.target(**arguments)
        if self.plugin.kind == "model" and isinstance(built, nn.Module):
            tell(built, supplied)
        if self.plugin.kind == "encoder" and isinstance(built, nn.Module):
            told = {name: repr(value) for name, value in supplied.items() if name in wanted}
            vars(built)[IDENTITY] = digest([self.fingerprint, told])
        return built

    def trial(self, where: str, **supplied: Any) -> Any:
        """Builds the plugin before any work, so that whatever goes wrong is bad input at the key `where`."""
        try:
            return self.build(**supplied)
        except Unavailable:
            raise
        except Exception as error:
            raise InputError(f"{where}: {self.explain(error)}") from None

    def explain(self, error: BaseException) -> str:
        providers = [spec.plugin.provider for spec in self.walk()]
        return describe_exception(error, [file for provider in providers for file in provider.own_files])

    def without(self, mark: str) -> "Spec":
        """The same, with every option that carries `mark` back at its default."""

        def reset(name: str, value: Any) -> Any:
            option = self.plugin.options[name]
            if isinstance(value, Spec):
                return value.without(mark)
            return option.valid_default if mark in option.marks else value

        return Spec(self.plugin, {name: reset(name, value) for name, value in self.options.items()})

    def marked(self, mark: str) -> Iterator[str]:
        """The names of options that carry `mark` and are not at their default."""
        for spec in self.walk():
            yield from (name for name in spec.changed_options if mark in spec.plugin.options[name].marks)

    @cached_property
    def changed_options(self) -> dict[str, Any]:
        """Those that are not at their default, as a suite would write them."""

        def is_default(option: Option, value: Any) -> bool:
            if option.slot:
                return bool(value.name == option.slot.default and not value.changed_options)
            return bool(value == option.valid_default)

        changed = (name for name, value in self.options.items() if not is_default(self.plugin.options[name], value))
        return {name: self.table[name] for name in changed}

    def walk(self) -> Iterator["Spec"]:
        yield self
        for value in self.options.values():
            if isinstance(value, Spec):
                yield from value.walk()

    @cached_property
    def table(self) -> dict[str, Any]:
        """As a suite would write it."""
        return {"name": self.name} | {k: v.table if isinstance(v, Spec) else v for k, v in self.options.items()}

    @cached_property
    def keyed_options(self) -> dict[str, Any]:
        """Without those that were added after a release and hold their default."""
        added = {name for name, option in self.plugin.options.items() if ADDED_LATER in option.marks}
        return {
            name: value for name, value in self.options.items() if name not in added or name in self.changed_options
        }

    @cached_property
    def fingerprint(self) -> dict[str, Any]:
        """All that decides the plugin's results: its options, its code, and the content of what its paths name."""
        return {"name": self.name, "(code)": self.plugin.code} | {
            name: value.fingerprint if isinstance(value, Spec) else with_paths(value, _content)
            for name, value in self.keyed_options.items()
        }

    @cached_property
    def paths(self) -> list[Path]:
        """The files and folders that its options name, with those of the plugins in its slots."""
        return [leaf for spec in self.walk() for leaf in leaves(dict(spec.options)) if isinstance(leaf, Path)]

    @cached_property
    def is_foreign(self) -> bool:
        """Whether any of a user's code takes part."""
        return any(spec.plugin.is_foreign for spec in self.walk())


def fixed_encoders(model: nn.Module) -> list[tuple[nn.Module, str]]:
    """The model's encoder plugins that have no parameters, each with a digest of how it was built."""
    encoders = (part for part in model.modules() if IDENTITY in vars(part))
    return [(encoder, vars(encoder)[IDENTITY]) for encoder in encoders if not list(encoder.parameters())]


def _content(path: Path) -> Any:
    if path.is_dir():
        return digest({file.relative_to(path).as_posix(): content_digest(file) for file in users_files(path)})
    return content_digest(path) or path
