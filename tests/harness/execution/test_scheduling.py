import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from harness.execution import scheduling
from harness.plan.request import make_request

CPU = torch.device("cpu")
SKIPS = [
    f"models.{skip}={{name='m6', skip='{skip}'}}" for skip in ("polar", "modulus", "cartesian", "polar_continuous")
]
LONG = "train.steps=1000000"


def planned(*overrides):
    return make_request("suite.toml", CPU, overrides=overrides, plugins=["trouble.py"]).plan()


def chosen(*overrides, cores=2, jobs=None):
    torch.set_num_threads(cores)
    plan = planned(*overrides)
    return scheduling.schedule(plan, list(plan.jobs), CPU, jobs)


def test_only_the_same_batches_and_the_same_fixed_encoder_make_a_group():
    plan = planned(
        *SKIPS[:2],
        "models.recipe={name='m6', width=4, train={lr=0.1, steps=9, loss='log_l2'}}",
        "models.crop={name='m6', train={crop=8}}",
        "models.depth={name='m6', encoder={name='scattering', J=2}}",
        *(f"models.learned{n}={{name='m6', width={n}, encoder={{name='learnable_scattering', J=1}}}}" for n in (1, 2)),
        "seeds=[0, 1]",
    )
    groups = [[plan.jobs[key][0] for key in group] for group in scheduling.groups_of(plan, list(plan.jobs), 1e10)]
    assert [[run.title for run in group] for group in groups if len(group) > 1] == [
        [f"{label}, seed {seed}" for label in ("polar", "modulus", "recipe")] for seed in (0, 1)
    ]
    assert max(map(len, scheduling.groups_of(plan, list(plan.jobs), 1e6))) == 1


def test_small_work_and_a_lone_training_start_no_workers():
    assert chosen(*SKIPS).workers == 1
    assert chosen(SKIPS[0], LONG).workers == 1


def test_long_work_takes_every_core_within_memory(monkeypatch):
    monkeypatch.setattr(scheduling, "memory_of", lambda device: 64e9)
    two = chosen(*SKIPS, LONG, "seeds=[0, 1]")
    assert (two.workers, two.threads, max(map(len, two.groups))) == (2, 1, 4)
    many = chosen(*SKIPS, LONG, "seeds=[0, 1]", cores=16)
    assert (many.workers, many.threads, max(map(len, many.groups))) == (4, 4, 2)
    monkeypatch.setattr(scheduling, "memory_of", lambda device: 4e9)
    assert chosen(*SKIPS, LONG, "seeds=[0, 1]").workers == 1


def test_small_trainings_share_a_gpu(monkeypatch):
    monkeypatch.setattr(scheduling, "memory_of", lambda device: 80e9)
    torch.set_num_threads(8)
    for batch, workers in ((2, 4), (1024, 1)):
        plan = planned(SKIPS[0], LONG, "seeds=[0, 1, 2, 3]", f"train.batch={batch}")
        assert scheduling.schedule(plan, list(plan.jobs), torch.device("cuda:0"), None).workers == workers


def test_a_dry_run_tells_the_groups(command):
    small = [f"--set=models.w{n}={{name='m6', width={n}, encoder={{J=1, L=2}}}}" for n in (1, 2)]
    lines = command("run", "suite.toml", "--plugin=trouble.py", "--dry-run", *small).out.splitlines()
    assert lines[-2].endswith("passes: 1 of 2")
    assert lines[-1].startswith("In all, with --jobs 1: about")


def test_workers_need_no_guard_in_a_script_and_speak_through_it():
    Path("script.py").write_text(
        "import harness\nprint('began')\nharness.run('suite.toml', plugins=['trouble.py'], jobs=2, deterministic=True)"
    )
    printed = subprocess.check_output([sys.executable, "script.py"], text=True)
    assert printed.count("began") == 1
    assert "net, seed 0: done in" in printed


@pytest.mark.parametrize(
    ("own", "expected"), [({}, "10000"), ({"GOMP_SPINCOUNT": "5"}, "5"), ({"OMP_WAIT_POLICY": "active"}, "None")]
)
def test_idle_threads_spin_briefly_unless_the_user_has_chosen(own, expected):
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name} | own
    code = "import harness, os; print(os.environ.get('GOMP_SPINCOUNT'))"
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == expected


def test_deterministic_kernels_are_asked_for_during_the_run_only(run):
    source = Path("trouble.py").read_text()
    check = "        assert not self.training or torch.are_deterministic_algorithms_enabled()\n"
    Path("trouble.py").write_text(source.replace("        self.steps += ", check + "        self.steps += "))
    assert (run(deterministic=True).status == "done").all()
    assert not torch.are_deterministic_algorithms_enabled()
