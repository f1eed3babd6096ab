"""The commands that take a suite or its results."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from ..store.atomic import writable_folder
from ..store.records import Status
from ..suite.limits import check_jobs
from . import options

FAILED, UNFINISHED = 1, 3


def run(
    suite: options.Suite,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: results/SUITE-BUDGET.")] = None,
    budget: options.Budget = None,
    data: options.Data = None,
    device: options.Device = None,
    store: options.Store = None,
    only: options.Only = None,
    overrides: options.Set = None,
    plugins: options.Plugins = None,
    max_minutes: Annotated[float | None, typer.Option(metavar="N", help="Stop cleanly within this time.")] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Worker processes. Default: the fastest.")] = None,
    deterministic: Annotated[bool, typer.Option("--deterministic", help="Only GPU kernels that repeat.")] = False,
    slurm: Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Submit the runs to Slurm.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the runs, with estimates of time and memory.")
    ] = False,
) -> None:
    """Train, score and profile a suite's models, print the table and write the report."""
    check_jobs(jobs, bool(slurm))
    if dry_run and slurm:
        raise InputError("--dry-run measures this machine, so it cannot go with --slurm. Run it on a node.")
    if dry_run:
        return _show_plan(suite, budget, data, device, store, only, overrides, plugins, estimate=True, jobs=jobs)
    from ..running import run

    cube = run(
        suite, out, budget=budget, data=data, device=device, store=store, only=only or (), overrides=overrides or (),
        plugins=plugins or (), max_minutes=max_minutes, jobs=jobs, deterministic=deterministic, slurm=slurm,
        confirm=options.ask,
    )  # fmt: skip
    statuses = set(cube["status"].values.flat)
    raise typer.Exit(FAILED if Status.FAILED in statuses else UNFINISHED if Status.PENDING in statuses else 0)


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR…", help="Output folders, .nc files, or shipped:NAME.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: results/report.")] = None,
    only: options.Only = None,
    metric: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this metric. Repeats.")] = None,
    baseline: Annotated[str | None, typer.Option(metavar="LABEL", help="Take differences against this model.")] = None,
) -> None:
    """Rebuild tables and figures from stored results, several runs merged."""
    from ..execution.control import standard_output
    from ..report import print_table, write_report

    out = writable_folder(out or Path("results/report"), "--out")
    print_table(write_report(folders, out, models=only, metrics=metric, baseline=baseline), standard_output())
    print(f"The report is in {out}")


def status(
    suite: Annotated[str | None, typer.Argument(metavar="[SUITE]", help="Default: the whole store.")] = None,
    budget: options.Budget = None,
    data: options.Data = None,
    device: options.Device = None,
    store: options.Store = None,
    only: options.Only = None,
    overrides: options.Set = None,
    plugins: options.Plugins = None,
) -> None:
    """Show what is done, running or failed, and why a run is due again."""
    if suite:
        return _show_plan(suite, budget, data, device, store, only, overrides, plugins, estimate=False)
    from ..store.store import Store
    from .views.status import store_status

    options.show(store_status(Store(store)))


def _show_plan(
    suite: str,
    budget: str | None,
    data: Path | None,
    device: str | None,
    store: Path | None,
    only: list[str] | None,
    overrides: list[str] | None,
    plugins: list[Path] | None,
    estimate: bool,
    jobs: int | None = None,
) -> None:
    from ..models.devices import choose_device
    from ..plan.request import make_request
    from .views.status import plan_status

    chosen = choose_device(device)
    plan = make_request(suite, chosen, budget, overrides, only, plugins, data, store).plan(options.ask)
    options.show(plan_status(plan, chosen, estimate, jobs))


def profile(
    suite: options.Suite,
    size: Annotated[str | None, typer.Option(metavar="HxW", help="Default: the suite's profile_size.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    budget: Annotated[str, typer.Option(metavar="NAME", help="Profile the models as this budget has them.")] = "full",
    device: options.Device = None,
    only: options.Only = None,
    overrides: options.Set = None,
    plugins: options.Plugins = None,
) -> None:
    """Show parameters, operations, time and memory per model and part."""
    from ..execution.control import standard_output
    from ..models.devices import choose_device, hardware
    from ..plan.request import make_request
    from ..registry.registry import Registry
    from .views.profile import parse_size, profile_suite
    from .views.profile_table import profile_table

    chosen = choose_device(device)
    request = make_request(suite, chosen, budget, overrides, only, plugins)
    loaded = request.suite(Registry(request.plugins))
    found = profile_suite(loaded, parse_size(size) if size else loaded.top.profile_size, chosen)
    if as_json:
        print(found.as_json(budget, hardware(chosen)))
    else:
        print(f"{loaded.title}: budget {budget}")
        standard_output().print(profile_table(found.rows, found.input_size, hardware(chosen)))
