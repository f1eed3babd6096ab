"""The commands about plugins."""

import json
from pathlib import Path
from typing import Annotated

import typer

from . import options


def list_plugins(
    kind: Annotated[
        str | None, typer.Argument(metavar="[KIND]", help="Such as encoders, models, weights, suites or results.")
    ] = None,
    plugins: options.Plugins = None,
) -> None:
    """Show the plugins with their options, or the shipped suites or results."""
    from ..registry.registry import Registry
    from .views.catalogue import plugin_lines, result_lines, suite_lines

    shipped = {"suite": suite_lines, "suites": suite_lines, "results": result_lines}.get(kind or "")
    options.show(shipped() if shipped else plugin_lines(Registry(plugins or ()), kind))


def schema(plugins: options.Plugins = None) -> None:
    """Print a JSON Schema for suite files."""
    from ..registry.registry import Registry
    from .views.schema import suite_schema

    print(json.dumps(suite_schema(Registry(plugins or ())), indent=1))


def new(
    kind: Annotated[str, typer.Argument(metavar="KIND", help="Such as encoder, skip, gate, loss, dataset or model.")],
    name: Annotated[str, typer.Argument(metavar="NAME")],
) -> None:
    """Write an installable plugin package, with a test and a suite, into ./NAME."""
    from .plugin_tools.scaffold import write_package

    options.show(write_package(kind, name, Path()))


def check(
    plugin: Annotated[str, typer.Argument(metavar="PLUGIN", help="NAME, KIND:NAME or FILE.py.")],
    overrides: options.SetOption = None,
    plugins: options.Plugins = None,
) -> None:
    """Run the contract tests on a plugin."""
    from ..registry.overlay import overridden
    from .plugin_tools.checking import findings_for

    failed = False
    for finding in findings_for(plugin, overridden({}, overrides or ()), plugins or ()):
        print(finding, flush=True)
        failed |= finding.failed
    raise typer.Exit(int(failed))
