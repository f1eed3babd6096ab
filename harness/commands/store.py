"""`harness store`."""

from pathlib import Path
from typing import Annotated

import typer

from . import options

app = typer.Typer(help="Export, import and prune stored work.", no_args_is_help=True)

Archive = Annotated[Path, typer.Argument(metavar="ARCHIVE.zip")]


@app.command("export")
def export_work(
    archive: Archive,
    suites: Annotated[list[str] | None, typer.Argument(metavar="[SUITE]…", help="Default: all work.")] = None,
    budget: options.Budget = None,
    data: options.Data = None,
    store: options.Store = None,
    only: options.Only = None,
    overrides: options.Set = None,
    plugins: options.Plugins = None,
) -> None:
    """Write the trainings, checkpoints and scores of these suites into one archive."""
    from ..models.devices import choose_device
    from ..plan import usage
    from ..plan.request import make_request
    from ..store import upkeep
    from ..store.store import Store

    requests = [
        make_request(it, choose_device(None), budget, overrides, only, plugins, data, store) for it in suites or ()
    ]
    chosen = {entry for request in requests for entry in usage.used_at_any_precision(request)}
    count = upkeep.export_archive(Store(store), chosen if suites else upkeep.everything(Store(store)), archive)
    print(f"Wrote {count} records to {archive}")


@app.command("import")
def import_work(archive: Archive, store: options.Store = None) -> None:
    """Add an archive's work to the store. What the store already has stays as it is."""
    from ..store.store import Store
    from ..store.upkeep import import_archive

    print("Added {} records; {} were there already.".format(*import_archive(Store(store), archive)))


@app.command()
def prune(
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="SUITE", help="Also delete all work that this suite does not use. Repeats."),
    ] = None,
    data: options.Data = None,
    store: options.Store = None,
    plugins: options.Plugins = None,
    yes: options.Yes = False,
) -> None:
    """Delete damaged files, records of failures, cached images and measured costs."""
    from ..models.devices import choose_device
    from ..plan import usage
    from ..plan.request import make_request
    from ..store import upkeep
    from ..store.store import Store

    requests = [make_request(it, choose_device(None), plugins=plugins, data=data, store=store) for it in keep or ()]
    kept = {entry for request in requests for entry in usage.used_at_any_budget(request)}
    paths = upkeep.prunable(Store(store), kept if keep else upkeep.everything(Store(store)))
    trainings = sum(path.parent.name == "trainings" for path in paths)
    what = f"{len(paths)} files ({sum(path.stat().st_size for path in paths) / 1e6:.1f} MB, {trainings} trainings)"
    if paths and not (yes or options.ask(f"This deletes {what}.")):
        print(f"Nothing was deleted. With --yes, this deletes {what}.")
        return
    for path in paths:
        path.unlink()
    print(f"Deleted {what}.")
