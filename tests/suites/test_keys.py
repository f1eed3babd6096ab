"""Users' stores and our shipped cubes hang on these keys. Mark a new option `harness.ADDED_LATER`, and they stay."""

import json
import shutil
from pathlib import Path
from typing import Annotated

import pytest
import torch

import harness
from harness.plan.carrying import former_description
from harness.plan.probing import Prober
from harness.plan.request import make_request
from harness.plan.state import RunState
from harness.registry.hooks import KINDS
from harness.registry.spec import Spec
from harness.results.folder import shipped_results
from harness.results.provenance import former_identity, provenance
from harness.store.hashing import digest
from harness.store.records import Probe
from harness.suite.files import read_toml, shipped_suites

PINNED = json.loads(Path(__file__).with_name("keys.json").read_text())
IMAGES = Path(__file__).parents[1] / "harness/store/release_0_3"
CPU = torch.device("cpu")


@pytest.fixture
def planned(monkeypatch):
    """Building the models would take minutes, and decides no key."""
    fixed = {"identity", "bm3d"}
    monkeypatch.setattr(
        Prober,
        "__call__",
        lambda self, label, spec, *_: Probe(
            trainable=spec.name not in fixed, told=[], needs_two_images=False, parameters=0, fixed_encoders=[]
        ),
    )
    monkeypatch.setattr("harness.plan.request.fastest_precision", lambda device: "bfloat16")
    return lambda name, budget, overrides: make_request(name, CPU, budget, overrides).plan()


def on_stand_ins(name):
    shutil.copytree(IMAGES, ".", dirs_exist_ok=True)
    table = read_toml(shipped_suites()[name])
    masks = ', masks="masks"' if "segmentation" in str(table["task"]) else ""
    roles = [role for role in ("train", "val", "test") if role in table["data"]]
    folds = ["data.folds=2"] if "folds" in table["data"] else []
    return [*(f'data.{role}={{name="folder", path="{role}"{masks}}}' for role in roles), *folds]


def identity_of(run, plan):
    return provenance([RunState(run)], plan).identity


@pytest.mark.parametrize("name", PINNED["suites"])
def test_the_keys_of_the_shipped_suites(planned, name):
    suite, budget = name.split("-")
    plan = planned(suite, budget, on_stand_ins(suite))
    runs = [run for run in plan.runs if not run.excuse and run.label in plan.suite.labels]
    tests = [(run, trial) for run in runs for trial in run.trials if trial.role == "test"]
    keys = {run.job_key for run in runs} | {identity_of(run, plan) for run in runs}
    keys |= {run.evaluation_key(trial, metric) for run, trial in tests for metric in trial.metrics.values()}
    in_0_3 = {digest(former_description(run)) for run in runs if run.training}
    assert {"keys": digest(keys), "trainings in 0.3.0": digest(in_0_3)} == PINNED["suites"][name]


def test_every_shipped_suite_and_budget_is_pinned():
    budgets = {name: {"full", *read_toml(path)["budget"]} for name, path in shipped_suites().items()}
    assert set(PINNED["suites"]) == {f"{name}-{budget}" for name in budgets for budget in budgets[name]}


def test_the_options_that_keys_hold_by_default():
    plugins = [plugin for kind in KINDS if kind != "dataset" for plugin in harness.Registry().plugins(kind)]
    keyed = {
        f"{plugin.kind} {plugin.name}": " ".join(
            name for name, option in plugin.options.items() if harness.ADDED_LATER not in option.marks
        )
        for plugin in plugins
    }
    assert {name: keyed[name] for name in PINNED["options"]} == PINNED["options"]


def test_an_option_added_later_is_in_the_key_only_away_from_its_default():
    def before(size: int = 3): ...

    def after(
        gate: Annotated[harness.Factory, harness.Slot("gate", default="learned"), harness.ADDED_LATER],
        size: int = 3,
        kind: Annotated[str, harness.ADDED_LATER] = "old",
    ): ...

    def fingerprint(target, **options):
        registry = harness.Registry()
        target.revision, plugin = 1, registry.find("skip", "polar")
        registry._plugins["skip", "x"] = [type(plugin)("skip", "x", target, plugin.provider)]
        spec: Spec = registry.resolve("skip", {"name": "x", **options}, "x")
        return spec.fingerprint

    assert fingerprint(before) == fingerprint(after) == fingerprint(after, kind="old", gate={"hidden": 16})
    assert fingerprint(after, kind="new")["kind"] == "new"
    assert fingerprint(after, gate={"hidden": 4})["gate"]["hidden"] == 4


@pytest.mark.real_data
@pytest.mark.parametrize("name", [name for name in shipped_results() if "seeds" not in name])
def test_a_run_today_joins_the_rows_of_the_shipped_cube(planned, name):
    cube, plan = harness.load_results(f"shipped:{name}"), planned(*name.split("-"), [])
    for run in (run for run in plan.runs if not run.excuse and run.label in cube.model):
        identity = identity_of(run, plan)
        shipped = cube.identity.sel({"model": run.label, **run.point}).item()
        assert shipped in (identity, *former_identity(run, plan, identity))
