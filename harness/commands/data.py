"""`harness data`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import options

if TYPE_CHECKING:
    from .views.data import Catalogue

app = typer.Typer(help="List, download and verify datasets and weights.")


def _catalogue(data: Path | None, plugins: list[Path] | None) -> "Catalogue":
    from ..data.files import DataFiles
    from ..registry.registry import Registry
    from .views.data import Catalogue

    return Catalogue(Registry(plugins or ()), DataFiles(data, confirm=lambda question: True))


@app.callback(invoke_without_command=True)
def list_by_default(context: typer.Context, data: options.Data = None) -> None:
    if context.invoked_subcommand is None:
        list_data(data)
    elif data:
        context.default_map = {context.invoked_subcommand: {"data": data}}


@app.command("list")
def list_data(data: options.Data = None, plugins: options.Plugins = None) -> None:
    """Show what can be downloaded, and what is here."""
    options.show(_catalogue(data, plugins).lines())


@app.command()
def download(
    names: Annotated[list[str], typer.Argument(metavar="NAME…")],
    data: options.Data = None,
    plugins: options.Plugins = None,
) -> None:
    """Download what is missing into the cache, whatever its size."""
    options.show(_catalogue(data, plugins).download(names))


@app.command()
def verify(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]…")] = None,
    data: options.Data = None,
    plugins: options.Plugins = None,
) -> None:
    """Check files against their published hashes."""
    options.show(_catalogue(data, plugins).verify(names or ()))
