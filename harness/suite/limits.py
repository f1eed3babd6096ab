"""Limits, well above real use. Input past them is refused before any work."""

MAX_RUNS = 100_000
MAX_SUITE_BYTES = 2**22
MAX_STEPS = 10**9
MAX_BATCH = 2**16
MAX_CROP = 2**13
MAX_JOBS = 256
