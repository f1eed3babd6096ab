"""Expands `[sweep]` into its points."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import InputError, Problems, suggestion
from ..registry.overlay import Table, as_label, key_path, with_value
from .suite import Coordinate

SWEEPABLE = "task.OPTION, train.KEY, models.LABEL.OPTION, data.train or data.val"


@dataclass(frozen=True)
class Axis:
    key: str
    path: Sequence[str]
    values: Mapping[Coordinate, Any]


def read_axes(sweep: Mapping[str, Any], labels: Sequence[str]) -> list[Axis]:
    problems, axes = Problems(), []
    for key, values in _dotted(sweep):
        with problems.gathering(f"sweep.{key}: "):
            axes.append(Axis(key, _checked_path(key, labels), _by_coordinate(values)))
    problems.raise_if_any()
    return axes


def points(table: Table, axes: Sequence[Axis]) -> Iterator[tuple[dict[str, Coordinate], Table]]:
    # Wider keys first, so that a swept plugin does not wipe out one of its swept options.
    ordered = sorted(axes, key=lambda axis: len(axis.path))
    for coordinates in itertools.product(*(axis.values for axis in axes)):
        point, at_point = {axis.key: at for axis, at in zip(axes, coordinates, strict=True)}, table
        for axis in ordered:
            at_point = with_value(at_point, axis.path, axis.values[point[axis.key]])
        yield point, at_point


def _dotted(sweep: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads a key written without its quotes as nested tables."""
    for key, value in sweep.items():
        yield from _dotted(value, f"{prefix}{key}.") if isinstance(value, Mapping) else [(prefix + key, value)]


def _checked_path(key: str, labels: Sequence[str]) -> list[str]:
    path = key_path(key)
    match path:
        case ["models", label, _, *_] if label not in labels:
            raise InputError(f"there is no model {label!r}. {suggestion(label, labels)}")
        case _ if "/" in key or path == ["task", "name"]:
            pass
        case ["task" | "train", _, *_] | ["models", _, _, *_] | ["data", "train" | "val", *_]:
            return path
    raise InputError(f"a sweep can vary {SWEEPABLE}.")


def _by_coordinate(values: Any) -> dict[Coordinate, Any]:
    if not isinstance(values, list) or not values:
        raise InputError(f"{values!r} should be a list of values.")
    numeric = all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)
    by_coordinate = {value if numeric else as_label(value): value for value in values}
    if len(by_coordinate) < len(values):
        raise InputError("a value is listed twice.")
    return by_coordinate
