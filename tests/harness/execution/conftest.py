import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

TROUBLE = '''
import os, signal, time
from pathlib import Path
import torch, harness


class Trouble(torch.nn.Module):
    """A small network with dropout and BatchNorm that misbehaves on request."""

    def __init__(self, fault: str = "") -> None:
        super().__init__()
        self.fault, self.steps, self.halo = fault, 0, 2
        if fault == "crash when built":
            os.kill(os.getpid(), signal.SIGKILL)
        self.layers = torch.nn.Sequential(
            torch.nn.Conv2d(1, 4, 3, padding=1), torch.nn.BatchNorm2d(4),
            torch.nn.Dropout(), torch.nn.Conv2d(4, 1, 3, padding=1)
        ).to(memory_format=torch.channels_last)

    def forward(self, x):
        self.steps += self.training
        if self.fault == "crash in every pass":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.training:
            time.sleep(float(os.environ.get("STEP_SECONDS", 0)))
            with Path("steps.log").open("a") as log:
                log.write(".")
            if self.steps == int(os.environ.get("SIGNAL_AT", -1)):
                signal.raise_signal(int(os.environ["SIGNAL"]))
            if self.fault == "exception":
                raise KeyError("my own mistake")
            if self.fault == "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.fault == "memory":
                torch.empty(2**60, dtype=torch.uint8)
        elif x.shape[-1] > int(os.environ.get("WIDEST", 10**6)):
            raise torch.OutOfMemoryError("out of memory")
        nan = self.fault == ("nan loss" if self.training else "infinite output")
        return (x + self.layers(x)) / (not nan)


@harness.hookimpl
def harness_models():
    return {"trouble": Trouble}
'''


@pytest.fixture(autouse=True)
def trouble(tiny_suite, without_figures):
    """Makes `net` the model above, and gives each run one thread, here and in other processes."""
    Path("trouble.py").write_text(TROUBLE)
    tiny_suite.write_text(tiny_suite.read_text().replace('"dncnn"\ndepth = 3\nwidth = 4', '"trouble"'))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def run(run_tiny):
    return lambda *overrides, **options: run_tiny(*overrides, plugins=["trouble.py"], **options)


@pytest.fixture
def start():
    """Starts `harness run` as a process of its own."""
    started = []

    def begin(*arguments, **environment):
        command = [sys.executable, "-m", "harness", "run", "suite.toml", "--plugin", "trouble.py", "--out", "out"]
        environment = os.environ | {"OMP_NUM_THREADS": "1"} | environment
        started.append(subprocess.Popen([*command, *arguments], env=environment, stdout=subprocess.DEVNULL))
        return started[-1]

    yield begin
    for process in started:
        process.kill()
        process.wait()
