"""`format_1/` was written by a release, and must never be written anew: every later one has to read it."""

import json
import shutil
from pathlib import Path

import pytest
import torch

import harness
from harness.store.records import Checkpoint, Evaluation, Previews, Trained
from harness.store.store import Store

FIXTURE = Path(__file__).parent / "format_1"


@pytest.fixture
def old():
    return Path(shutil.copytree(FIXTURE, "old"))


def test_a_cube_and_a_model_of_version_1_open(old, command):
    expected = json.loads((old / "expected.json").read_text())
    assert harness.load_results(old / "out").psnr.values.flatten().tolist() == expected["psnr"]
    ramp = torch.linspace(0, 1, 12).view(1, 1, 3, 4)
    for label, output in expected["outputs"].items():
        model = harness.load_model(old / f"out/models/{label}/seed-0")
        assert model(ramp).flatten().tolist() == pytest.approx(output, abs=1e-4)
    assert command("report", old / "out").status == 0


def test_a_store_of_version_1_opens_whole(old, command):
    store = Store(old / "store")
    for kind in (Trained, Checkpoint, Evaluation, Previews):
        assert (records := [store.read(kind, key) for key in store.keys(kind)]) and all(records)
    assert "checkpoint at step" in command("status", "--store", store.root).out


def test_a_newer_version_is_refused_and_left_alone(old, command):
    record = min((old / "store/evaluations").iterdir())
    for path in (record, old / "out/models/m6/seed-0/model.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    harness.load_results(old / "out").assign_attrs(format_version=2).to_netcdf(old / "out/results.nc")
    for read in (
        lambda: Store(old / "store").read(Evaluation, record.stem),
        lambda: harness.load_model(old / "out/models/m6/seed-0"),
        lambda: harness.load_results(old / "out"),
    ):
        with pytest.raises(harness.InputError, match=r"format version 2.*Upgrade"):
            read()
    assert record.exists()
