"""Times whole studies beside another version of the harness, each with its default options.

HARNESS_DATA=… python benchmarks/studies.py OTHER [PART …]

OTHER is a folder made by `pip install --no-deps --target OTHER` from that version.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

QUICK_STEPS, TEST_IMAGES = 2000, 68
FOUR_MODELS = ("m6", "dense_modulus", "dense_cartesian", "dense_polar")


def harness(version, *arguments):
    """Seconds of the wall clock, start-up and report included, and what it printed. The store is empty."""
    environment = os.environ | ({"PYTHONPATH": str(version)} if version else {})
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-P", "-m", "harness", *arguments, f"--store={folder}/store", f"--out={folder}/out"]
        began = time.perf_counter()
        printed = subprocess.check_output(command, env=environment, text=True)
        return time.perf_counter() - began, printed


def shortened(images, *labels):
    """`ablation` at `quick`, with its steps and its test images cut alike."""
    settings = f"train.steps={QUICK_STEPS * images // TEST_IMAGES}", f"data.limit.test={images}", "profile_size=[32,32]"
    return "run", "ablation", "--budget=quick", *(f"--set={it}" for it in settings), *(f"--only={it}" for it in labels)


def ablation(other):
    study = *shortened(5), "--set=seeds=[0,1]"
    (ours, _), (theirs, _) = harness(None, *study), harness(other, *study)
    print(f"Eight models, two seeds: {theirs:.0f} s there and {ours:.0f} s here, {theirs / ours:.2f} times as fast")
    hours, minutes, seconds = map(int, re.findall(r"\d+", harness(None, *study, "--dry-run")[1])[-3:])
    estimate = 3600 * hours + 60 * minutes + seconds
    print(f"--dry-run estimates {estimate} s, {estimate / ours - 1:+.0%}")


def four_models(other):
    for name, version in (("Here", None), ("There", other)):
        one, four = (harness(version, *shortened(5, *FOUR_MODELS[:count]), "--jobs=1")[0] for count in (1, 4))
        print(f"{name}, one model takes {one:.0f} s and four take {four:.0f} s, {four / one:.2f} times as long")


@contextmanager
def every_core_busy():
    spinning = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count())]
    try:
        yield
    finally:
        for process in spinning:
            process.kill()


def busy(other):
    for name, version in (("Here", None), ("There", other)):
        idle, _ = harness(version, *shortened(2, "m6"))
        with every_core_busy():
            loaded, _ = harness(version, *shortened(2, "m6"))
        print(f"{name}, {idle:.0f} s on an idle machine and {loaded:.0f} s on a busy one, {loaded / idle:.2f} times")


PARTS = {part.__name__: part for part in (ablation, four_models, busy)}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not Path(sys.argv[1], "harness").is_dir() or not PARTS.keys() >= set(sys.argv[2:]):
        sys.exit(f"{__doc__}\nThe parts are {', '.join(PARTS)}.")
    for name in sys.argv[2:] or PARTS:
        PARTS[name](Path(sys.argv[1]).resolve())
