"""The commands that take a suite or its results."""

from pathlib import Path
from typing import Annotated

import typer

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
    jobs: Annotated[int, typer.Option(metavar="N", help="Worker processes, spread over the GPUs or cores.")] = 1,
    slurm: Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Submit the runs to Slurm.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the runs, with estimates of time and memory.")
    ] = False,
) -> None:
    """Train, score and profile a suite's models, print the table and write the report."""
    from ..running import run

    cube = run(
        suite, out, budget=budget, data=data, device=device, store=store, only=only or (), overrides=overrides or (),
        plugins=plugins or (), max_minutes=max_minutes, jobs=jobs, slurm=slurm, confirm=options.ask,
    )  # fmt: skip
    statuses = set(cube["status"].values.flat)
    raise typer.Exit(FAILED if "failed" in statuses else UNFINISHED if "pending" in statuses else 0)


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR…", help="Output folders of runs, or their .nc files.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: results/report.")] = None,
    only: options.Only = None,
    metric: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this metric. Repeats.")] = None,
    baseline: Annotated[str | None, typer.Option(metavar="LABEL", help="Take differences against this model.")] = None,
) -> None:
    """Rebuild tables and figures from stored results, several runs merged."""
    from rich.console import Console

    from ..report import print_table, write_report

    out = out or Path("results/report")
    print_table(write_report(folders, out, models=only, metrics=metric, baseline=baseline), Console())
    print(f"The report is in {out}")
