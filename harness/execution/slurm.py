"""Hands jobs to Slurm as one job array, through submitit."""

import contextlib
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import psutil
import torch
from pydantic import Field
from rich.console import Console

from ..errors import InputError, Problems
from ..models.devices import deterministic
from ..plan.request import Request
from ..plan.runs import Plan
from ..plan.state import state_of
from ..store.hashing import digest
from ..store.records import ArrayTask, Failure, Status, Submission
from ..suite.files import read_toml
from ..suite.tables import read_table
from .control import Control, Stopped
from .costs import Costs
from .job import record_failure
from .local import run_here, same_plan
from .scheduling import groups_of

USUAL_MEMORY_GB = 8
Positive = Annotated[int, Field(ge=1)]


@dataclass(frozen=True)
class Cluster:
    """The keys of the file given to `--slurm`."""

    minutes: Positive = 60
    gpus: Literal[0, 1] = 0
    cpus: Positive = 4
    memory_gb: Annotated[float, Field(gt=0)] | None = None
    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    parallel: Positive = 256
    array_size: Annotated[int, Field(ge=2)] = 1000
    requeues: Annotated[int, Field(ge=0)] = 100
    warning_seconds: Positive = 90
    setup: tuple[str, ...] = ()
    sbatch: dict[str, str | int] | None = None
    executor: Literal["slurm", "local"] = "slurm"

    @property
    def device(self) -> torch.device:
        return torch.device("cuda" if self.gpus else "cpu")

    @property
    def memory(self) -> float:
        return (self.memory_gb or USUAL_MEMORY_GB) * 1e9

    @property
    def hardware(self) -> str:
        """The nodes' hardware is unknown here, so latencies are kept under what selects the nodes."""
        return digest([self.executor, self.partition, self.constraint, self.gpus, self.cpus, self.sbatch])


def read_cluster(path: Path) -> Cluster:
    written, problems = read_toml(path), Problems()
    with problems.gathering(f"{path}: "):
        return read_table(Cluster, written, "", hint=lambda key: "")
    raise InputError(*problems.found)


def submit_or_collect(request: Request, plan: Plan, due: Sequence[str], cluster: Cluster, control: Control) -> None:
    key = digest(sorted(plan.jobs))
    with plan.store.lock(key):
        submitted = plan.store.read(Submission, key)
        if submitted is None:
            _submit(request, plan, due, cluster, control, key)
        elif unfinished := _unfinished(submitted):
            control.say(f"{unfinished} array tasks are queued or running. Run this command again to collect them.")
        else:
            _collect(plan, submitted.tasks)
            plan.store.remove(Submission, key)


def _submit(request: Request, plan: Plan, due: Sequence[str], cluster: Cluster, control: Control, key: str) -> None:
    import submitit

    groups = groups_of(plan, due, cluster.memory)
    count = min(len(groups), cluster.array_size - 1)
    shares = [[key for group in groups[first::count] for key in group] for first in range(count)]
    if not Costs(plan, cluster.hardware).stored_timings():
        shares.append([])
    if not shares:
        return
    for run in (run for job in due for run in plan.jobs[job]):
        plan.store.remove(Failure, run.key)
    parameters = {
        "timeout_min": cluster.minutes,
        "cpus_per_task": cluster.cpus,
        "gpus_per_node": cluster.gpus or None,
        "mem_gb": cluster.memory_gb,
        "name": "harness",
        "slurm_array_parallelism": cluster.parallel,
        "slurm_signal_delay_s": cluster.warning_seconds,
        "slurm_setup": list(cluster.setup),
        "slurm_additional_parameters": cluster.sbatch,
    } | {f"slurm_{name}": getattr(cluster, name) for name in ("partition", "account", "qos", "constraint")}
    try:
        folder = plan.store.root / "slurm" / "%j"
        executor = submitit.AutoExecutor(folder, cluster.executor, slurm_max_num_timeout=cluster.requeues)
        executor.update_parameters(**{name: value for name, value in parameters.items() if value})
        jobs = executor.submit_array([_Task(request, share, cluster) for share in shares])
    except RuntimeError as error:
        raise InputError(f"--slurm: nothing was submitted. {error}") from None
    tasks = [
        ArrayTask(job.job_id, list(share), str(job.paths.result_pickle), str(job.paths.stderr))
        for job, share in zip(jobs, shares, strict=True)
    ]
    plan.store.write(key, Submission(executor=cluster.executor, tasks=tasks))
    control.say(f"Submitted {len(tasks)} array tasks, from {tasks[0].id}. Run this command again to collect them.")


def _unfinished(submitted: Submission) -> int:
    open_ids = [task.id for task in submitted.tasks if not Path(task.result).exists()]
    if not open_ids or submitted.executor == "local":
        return sum(psutil.pid_exists(int(job)) for job in open_ids)
    # submitit asks sacct, which clusters without an accounting database lack.
    queue = subprocess.run(["squeue", "--noheader", "--array", "--format=%i"], capture_output=True, text=True)
    if queue.returncode:
        raise InputError(f"--slurm: squeue failed: {queue.stderr.strip()}")
    return len(set(open_ids) & set(queue.stdout.split()))


def _collect(plan: Plan, tasks: Sequence[ArrayTask]) -> None:
    for task in tasks:
        log = Path(task.log)
        runs = [
            run for key in task.keys for run in plan.jobs[key] if state_of(run, plan.store).status is Status.PENDING
        ]
        if runs:
            text = log.read_text(errors="replace") if log.exists() else ""
            record_failure(plan.store, runs, f"its Slurm job {task.id} ended before it was done; see {log}", text)


@dataclass
class _Task:
    """The jobs with these keys or, without any, the suite's costs."""

    request: Request
    keys: Sequence[str]
    cluster: Cluster

    def __call__(self) -> None:
        torch.set_num_threads(self.cluster.cpus)
        control, device = Control(Console(force_terminal=False)), self.cluster.device
        with control.catching((signal.SIGTERM, signal.SIGUSR2)), contextlib.suppress(Stopped):
            plan = same_plan(self.request, self.keys)
            with deterministic(self.request.deterministic):
                run_here(plan, groups_of(plan, self.keys, self.cluster.memory), device, control)
            if not self.keys:
                Costs(plan, self.cluster.hardware).measure_missing(device, control)
            return
        # The checkpoint is safe and submitit's handlers are back. SIGUSR2 makes it requeue this task; after a SIGTERM,
        # Slurm does that itself unless the job was cancelled.
        if control.signal == signal.SIGUSR2:
            signal.raise_signal(signal.SIGUSR2)
        while True:
            signal.pause()

    def checkpoint(self) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)
