"""`harness run`: takes a suite through every stage."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
import xarray as xr
from filelock import FileLock
from rich.console import Console

from .control import Control, Stopped
from .devices import choose_device
from .errors import InputError
from .execution.costs import Costs
from .execution.local import run_here, run_in_workers
from .plan.runs import Plan
from .plan.state import state_of
from .request import Request, make_request
from .results.cube import build_cube
from .results.folder import load_results
from .results.publishing import publish

MOST_SECONDS_TO_WIND_UP = 30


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
    jobs: int = 1,
    slurm: str | Path | None = None,
    quiet: bool = False,
    confirm: Callable[[str], bool] | None = None,
) -> xr.Dataset:
    """Trains, scores and reports a suite, and returns its cube, whose `status` tells how each run ended.

    The arguments are those of the command; `overrides` is `--set`. Bad input raises `InputError` before any work.
    """
    control = Control(Console(quiet=quiet), _deadline(max_minutes))
    if jobs < 1 or (slurm and jobs > 1):
        raise InputError(f"--jobs {jobs}: should be at least 1, and cannot go with --slurm.")
    chosen = choose_device(device)
    request = make_request(suite, chosen, budget, overrides, only, plugins, data, store)
    plan = request.plan(confirm)
    folder = _output_folder(out, plan)
    due = [key for key, runs in plan.jobs.items() if any(state_of(each, plan.store).status != "done" for each in runs)]
    control.say(headline(plan, chosen, sum(len(plan.jobs[key]) for key in due)))

    from .cost import hardware

    costs = Costs(plan, hardware(chosen))
    with control.catching(), contextlib.suppress(Stopped):
        _do_locally(request, plan, due, chosen, control, jobs)
        costs.measure_missing(chosen, control)
    return _report(plan, costs, folder, control)


def headline(plan: Plan, device: torch.device, due: int) -> str:
    return f"{plan.suite.title}: budget {plan.suite.budget}, on {device}, {due} of {len(plan.runs)} runs to do"


def _deadline(max_minutes: float | None) -> float:
    if max_minutes is None:
        return math.inf
    if not max_minutes > 0:
        raise InputError(f"--max-minutes {max_minutes}: should be above 0.")
    seconds = max_minutes * 60
    return time.time() + seconds - min(seconds / 4, MOST_SECONDS_TO_WIND_UP)


def _output_folder(out: str | Path | None, plan: Plan) -> Path:
    from .results.publishing import safe_name

    folder = Path(out).expanduser() if out else Path("results") / f"{plan.suite.name}-{safe_name(plan.suite.budget)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".lock").touch()
    except OSError as error:
        raise InputError(f"--out {folder}: cannot write to this folder ({error.strerror}).") from None
    return folder


def _do_locally(
    request: Request, plan: Plan, due: list[str], device: torch.device, control: Control, jobs: int
) -> None:
    if jobs > 1:
        run_in_workers(request, plan, due, device, control, jobs)
    else:
        run_here(plan, due, device, control)


def _report(plan: Plan, costs: Costs, folder: Path, control: Control) -> xr.Dataset:
    from . import report

    with FileLock(folder / ".lock"):
        states = [state_of(each, plan.store) for each in plan.runs]
        publish(plan, states, build_cube(plan, states, costs), folder)
        if hasattr(report, "write_report"):
            report.print_table(report.write_report([folder], folder), control.console)
        cube = load_results(folder)
    control.say(f"Results are in {folder}")
    return cube
