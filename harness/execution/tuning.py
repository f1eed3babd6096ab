"""Settings that torch reads once, when it loads. A user's own settings stand."""

import os
import sys

came_in_time = "torch" not in sys.modules


def tune() -> None:
    # Without huge pages, page faults take half the time of a network like DnCNN on a CPU.
    if sys.platform == "linux":
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # An idle thread that spins for long takes a busy machine's core from the thread that it waits for.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
