"""A plugin's options: the annotated keyword arguments of its constructor."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Protocol, cast, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError

from ..errors import InputError, Problems, suggestion

TEST_TIME = "test time"
"""`Annotated[T, TEST_TIME]`: training runs with the option's default, so its other values share one training."""

INITIALISATION = "initialisation"
"""`Annotated[T, INITIALISATION]`: the option only picks starting weights. Stored models are rebuilt without it."""

ADDED_LATER = "added later"
"""`Annotated[T, ADDED_LATER]`: the option came after a release, and stays out of every key while it holds its default.

So the default must do what was done before there was such an option, and can never change.
"""

REQUIRED = inspect.Parameter.empty


class Factory(Protocol):
    """Builds the plugin chosen for a slot, anew on each call, from the arguments that its kind is built with."""

    def __call__(self, **supplied: Any) -> Any: ...


@dataclass(frozen=True)
class Slot:
    """`Annotated[Factory, Slot("encoder", default="scattering")]`: an option whose value is another plugin."""

    kind: str
    default: str


class CommandLineText(str):
    """Text from `--set`. As a path it is relative to the working folder, not to the suite."""


def located(written: str | Path, base: Path, where: str) -> Path:
    try:
        return ((Path() if isinstance(written, CommandLineText) else base) / Path(written).expanduser()).resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{where} = {str(written)!r}: not a usable path ({error}).") from None


def leaves(value: Any) -> Iterator[Any]:
    """All that stands in a value's lists and tables, at any depth."""
    if isinstance(value, dict | list | tuple | set | frozenset):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from leaves(inner)
    else:
        yield value


def with_paths(value: Any, change: Callable[[Path], Any]) -> Any:
    """The value with each path in it changed, at any depth."""
    if isinstance(value, dict):
        return {key: with_paths(inner, change) for key, inner in value.items()}
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(with_paths(inner, change) for inner in value)
    return change(value) if isinstance(value, Path) else value


@dataclass(frozen=True, eq=False)
class Option:
    name: str
    annotation: Any
    default: Any

    @cached_property
    def marks(self) -> tuple[Any, ...]:
        return get_args(self.annotation)[1:] if get_origin(self.annotation) is Annotated else ()

    @cached_property
    def slot(self) -> Slot | None:
        return next((mark for mark in self.marks if isinstance(mark, Slot)), None)

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.annotation, config=ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True))

    def value(self, written: Any, where: str, base: Path) -> Any:
        """The valid value for what a suite wrote, which is `REQUIRED` if it wrote nothing."""
        if written is REQUIRED:
            if self.default is REQUIRED:
                raise InputError(f"{where} is required.")
            return self.valid_default
        typed_in = {Path(text) for text in leaves(written) if isinstance(text, CommandLineText)}
        return with_paths(
            self.validate(written, where), lambda path: located(path, Path() if path in typed_in else base, where)
        )

    def is_keyed(self, value: Any) -> bool:
        return ADDED_LATER not in self.marks or value != self.valid_default

    def validate(self, value: Any, where: str) -> Any:
        try:
            valid = self.adapter.validate_python(str(value) if isinstance(value, CommandLineText) else value)
        except ValidationError as error:
            rules = " or ".join(dict.fromkeys(_as_rule(entry["msg"]) for entry in error.errors()))
            raise InputError(f"{where} = {value!r}: {rules}.") from None
        if isinstance(value, bool) and not isinstance(valid, bool):
            raise InputError(f"{where} = {str(value).lower()}: should be a number, not true or false.")
        return valid

    @cached_property
    def valid_default(self) -> Any:
        """The default as validation leaves it, so that writing it out gives the same key as leaving it out."""
        try:
            return self.validate(self.default, self.name)
        except InputError:
            return self.default


def _as_rule(message: str) -> str:
    return message.removeprefix("Input ").removeprefix("Value error, ").rstrip(".")


@cache
def parameters_of(constructor: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(constructor, eval_str=True).parameters
    return {name: p for name, p in parameters.items() if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


@cache
def options_of(constructor: Callable[..., Any], supplied: Collection[str] = ()) -> dict[str, Option]:
    return {
        name: Option(name, Any if parameter.annotation is REQUIRED else parameter.annotation, parameter.default)
        for name, parameter in parameters_of(constructor).items()
        if name not in supplied
    }


def keyed(table: Any) -> dict[str, Any]:
    """What keys hold of one of a suite's own tables, such as `[train]`."""
    options = options_of(cast(Callable[..., Any], type(table)))
    return {name: value for name, value in asdict(table).items() if options[name].is_keyed(value)}


def validated(
    options: Mapping[str, Option],
    written: Any,
    where: str,
    value_of: Callable[[Option, Any, str], Any] = lambda option, value, key: option.value(value, key, Path()),
    hint: Callable[[str], str] = lambda key: "",
) -> dict[str, Any]:
    """A value for every option, from the table `written` at the key `where`. Raises all its mistakes at once."""
    if not isinstance(written, Mapping):
        raise InputError(f"{where} = {written!r}: should be a table.")
    prefix = f"{where}." if where else ""
    problems, values = Problems(), {}
    for key in written:
        if key not in options:
            problems.add(f"{prefix}{key}: unknown key. {hint(key)}{suggestion(key, options)}")
    for key, option in options.items():
        with problems.gathering():
            values[key] = value_of(option, written.get(key, REQUIRED), prefix + key)
    problems.raise_if_any()
    return values
