"""Limits, well above real use. Input past them is refused before any work."""

from ..errors import InputError

MAX_RUNS = 100_000
MAX_SUITE_BYTES = 2**22
MAX_STEPS = 10**9
MAX_BATCH = 2**16
MAX_CROP = 2**13
MAX_JOBS = 256


def check_jobs(jobs: int | None, with_slurm: bool) -> None:
    if jobs is not None and (not 1 <= jobs <= MAX_JOBS or (with_slurm and jobs > 1)):
        raise InputError(f"--jobs {jobs}: should be from 1 to {MAX_JOBS}, and cannot go with --slurm.")
