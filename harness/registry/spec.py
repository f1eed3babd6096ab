"""A chosen plugin with all its options."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ..errors import InputError, Unavailable, describe_exception
from ..hashing import file_digest
from .discovery import Plugin
from .options import REQUIRED, parameters_of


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
        return self.plugin.target(**arguments)

    def trial(self, where: str, **supplied: Any) -> Any:
        """Builds the plugin before any work, so that whatever goes wrong is bad input at the key `where`."""
        try:
            return self.build(**supplied)
        except Unavailable:
            raise
        except Exception as error:
            raise InputError(f"{where}: {self.explain(error)}") from None

    def explain(self, error: BaseException) -> str:
        return describe_exception(
            error, [spec.plugin.provider.source for spec in self.walk() if spec.plugin.is_foreign]
        )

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
            for name, option in spec.plugin.options.items():
                if mark in option.marks and spec.options[name] != option.valid_default:
                    yield name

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
    def fingerprint(self) -> dict[str, Any]:
        """All that decides the plugin's results: its options, its code, and the content of files that it names."""

        def identify(value: Any) -> Any:
            if isinstance(value, Spec):
                return value.fingerprint
            return file_digest(value) if isinstance(value, Path) and value.is_file() else value

        return {"name": self.name, "(code)": self.plugin.code} | {k: identify(v) for k, v in self.options.items()}
