"""`harness run`: takes a suite through every stage."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
import xarray as xr
from filelock import FileLock

from .errors import InputError
from .execution.control import Control, Stopped, standard_output
from .execution.costs import Costs
from .execution.local import plan_safely, run_locally
from .execution.slurm import read_cluster, submit_or_collect
from .execution.workers import Workers
from .models.devices import choose_device, hardware
from .plan.history import remember
from .plan.request import make_request
from .plan.runs import Plan
from .plan.state import state_of
from .report import print_table, write_report
from .results.collecting import collect
from .results.publishing import publish, safe_name
from .store.atomic import writable_folder
from .store.ownership import CUBE_FILE, INDEX_FILE, REPORT_FILES, OutputFolder
from .store.records import Status
from .suite.limits import check_jobs

MOST_SECONDS_TO_WIND_UP = 30
RAISES_ERRORS = 2


def run(
    suite: str | Path,
    out: str | Path | None = None,
    *,
    budget: str | None = None,
    data: str | Path | None = None,
    device: str | None = None,
    store: str | Path | None = None,
    only: Sequence[str] = (),
    overrides: Sequence[str] = (),
    plugins: Sequence[str | Path] = (),
    max_minutes: float | None = None,
    jobs: int | None = None,
    deterministic: bool = False,
    slurm: str | Path | None = None,
    quiet: bool = False,
    confirm: Callable[[str], bool] | None = None,
) -> xr.Dataset:
    """Trains, scores and reports a suite, and returns its cube, whose `status` tells how each run ended.

    Bad input raises `InputError` before any work. A failed run raises nothing.

    Args:
        suite: A suite file, or the name of a shipped suite.
        out: The output folder. Default: `results/SUITE-BUDGET`.
        budget: Default: `full` with a GPU, else `quick` if the suite has one.
        data: The folder of datasets and weights. Default: `HARNESS_DATA`.
        device: `cpu`, `cuda` or `cuda:N`. Default: a GPU if there is one.
        store: Where finished work is kept. Default: `HARNESS_STORE`, else `results/store`.
        only: The labels of the models to run. The cube holds those, and the output folder keeps its other rows.
        overrides: Such as `"train.steps=100"`, as for `--set`.
        plugins: Loose plugin files.
        max_minutes: Stop cleanly within this time. The same call goes on.
        jobs: Worker processes. Default: as many as is fastest for the plan, within memory.
        deterministic: Use only kernels that repeat their results on a GPU.
        slurm: A cluster file, to submit the runs to Slurm or collect them.
        quiet: Print nothing.
        confirm: Asked before a download of a gigabyte or more. By default the answer is no.

    Example:
        `harness.run("quickstart", budget="smoke").psnr.mean(["seed", "image"])`
    """
    control = Control(standard_output(quiet), _deadline(max_minutes))
    check_jobs(jobs, bool(slurm))
    cluster = read_cluster(Path(slurm)) if slurm else None
    chosen = cluster.device if cluster else choose_device(device)
    request = make_request(suite, chosen, budget, overrides, only, plugins, data, store)
    # Workers do not inherit what the caller has set in torch.
    request = replace(request, deterministic=deterministic or torch.get_deterministic_debug_mode() == RAISES_ERRORS)
    with Workers(torch.device("cpu") if cluster else chosen, control) as workers:
        request, plan = (
            plan_safely(request, confirm, workers) if cluster or (jobs or 1) > 1 else (request, request.plan(confirm))
        )
        default = Path("results") / f"{plan.suite.name}-{safe_name(plan.suite.budget)}"
        folder = writable_folder(Path(out).expanduser() if out else default, "--out")
        OutputFolder(folder).require_free([CUBE_FILE, INDEX_FILE, *REPORT_FILES])
        due = [
            run for runs in plan.jobs.values() for run in runs if state_of(run, plan.store).status is not Status.DONE
        ]
        keys = list(dict.fromkeys(run.job_key for run in due))
        control.say(plan.headline(chosen, len(due)))
        costs = Costs(plan, cluster.hardware if cluster else hardware(chosen))
        with control.catching(), contextlib.suppress(Stopped):
            if cluster:
                submit_or_collect(request, plan, keys, cluster, control)
            else:
                run_locally(request, plan, keys, costs, workers, jobs)
    return _report(plan, costs, folder, control, keep_others=bool(only))


def _deadline(max_minutes: float | None) -> float:
    if max_minutes is None:
        return math.inf
    if not max_minutes > 0:
        raise InputError(f"--max-minutes {max_minutes}: should be above 0.")
    seconds = max_minutes * 60
    return time.time() + seconds - min(seconds / 4, MOST_SECONDS_TO_WIND_UP)


def _report(plan: Plan, costs: Costs, folder: Path, control: Control, keep_others: bool) -> xr.Dataset:
    with FileLock(folder / ".lock"):
        states = [state_of(run, plan.store) for run in plan.runs]
        remember(plan, states)
        cube = publish(plan, states, collect(plan, states, costs), folder, keep_others)
        print_table(write_report([folder], folder), control.console)
    if pending := sum(state.status is Status.PENDING for state in states):
        control.say(f"{pending} runs are not finished. The same command goes on with them.")
    control.say(f"Results are in {folder}")
    return cube.sel(model=list(plan.suite.labels)) if keep_others else cube
