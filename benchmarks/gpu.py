"""Takes a new GPU through the CUDA tests, the profile, the speed benchmark and the studies, the most valuable first.

HARNESS_DATA=… python benchmarks/gpu.py [STEP …] [--minutes N] [--out DIR] [--rehearse]

The same command goes on where it stopped. It exits with 3 while steps are left, and with 1 if one has failed.
"""

import argparse
import math
import subprocess
import sys
import time
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
SPEED_PARTS = ("encoder", "inference", "training", "memory", "frames")
STUDIES = (
    "bsd68_sigma25_paper",
    "ablation",
    "shuffle",
    "depth",
    "slant",
    "width",
    "isic2017_256",
    "data_efficiency",
    "robustness",
    "gate_width",
    "bsd68_sigma25",
)
FAILED, UNFINISHED = 1, 3


def commands(out, rehearse):
    """Python's arguments, by the step's name."""
    device = f"--device={'cpu' if rehearse else 'cuda'}"
    options = device, f"--budget={'smoke' if rehearse else 'full'}"
    return (
        {
            "tests": ["-m", "pytest", "-q", "-m", "cuda", REPOSITORY / "tests"],
            "profile": ["-m", "harness", "profile", "bsd68_sigma25", *options],
        }
        | {f"speed-{part}": [REPOSITORY / "benchmarks/speed.py", part, device] for part in SPEED_PARTS}
        | {
            it: ["-m", "harness", "run", it, *options, f"--store={out / 'store'}", f"--out={out / it}"]
            for it in STUDIES
        }
    )


def run_step(name, arguments, log, seconds):
    """Its exit status. A study stops by itself and keeps its work; any other step is cut off and starts anew."""
    limit = None if math.isinf(seconds) else seconds
    if name in STUDIES and limit:
        arguments, limit = [*arguments, f"--max-minutes={limit / 60}"], None
    with log.open("w") as file:
        try:
            ended = subprocess.run([sys.executable, *arguments], stdout=file, stderr=subprocess.STDOUT, timeout=limit)
        except subprocess.TimeoutExpired:
            return UNFINISHED
    return ended.returncode if ended.returncode == 0 or (name in STUDIES and ended.returncode == UNFINISHED) else FAILED


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"by default all: {', '.join(commands(Path(), True))}")
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop within this time")
    parser.add_argument("--out", type=Path, default=Path("results/gpu"), help="for logs, results and the store")
    parser.add_argument("--rehearse", action="store_true", help="on the CPU, at the smoke budget, in DIR/rehearsal")
    chosen = parser.parse_args()
    deadline, out = time.monotonic() + 60 * chosen.minutes, chosen.out / "rehearsal" if chosen.rehearse else chosen.out
    steps, status = commands(out, chosen.rehearse), 0
    if unknown := set(chosen.steps) - set(steps):
        parser.error(f"no such step: {', '.join(sorted(unknown))}")
    has_gpu = [sys.executable, "-c", "import sys, torch; sys.exit(not torch.cuda.is_available())"]
    if not chosen.rehearse and subprocess.run(has_gpu).returncode:
        parser.error("torch finds no GPU. Add --rehearse to try the steps on the CPU.")
    out.mkdir(parents=True, exist_ok=True)
    for name in chosen.steps or steps:
        if (out / f"{name}.txt").exists():
            continue
        log, seconds = out / f"{name}.log", deadline - time.monotonic()
        ended = run_step(name, steps[name], log, seconds) if seconds > 0 else UNFINISHED
        if ended == UNFINISHED:
            print(f"{name}: not finished. The same command goes on.")
            return status or UNFINISHED
        outcome = f"failed, see {log}" if ended else f"done, see {log.rename(log.with_suffix('.txt'))}"
        print(f"{name}: {outcome}", flush=True)
        status = status or ended
    return status


if __name__ == "__main__":
    sys.exit(main())
