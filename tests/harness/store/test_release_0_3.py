"""`release_0_3/` is version 0.3.0's `harness run suite.toml --plugin mine.py --store store --out out`."""

import os
import shutil
import time
from pathlib import Path

import pytest
import torch
import xarray as xr
from safetensors.torch import load_file

import harness
from harness.execution.training.learner import Learner

pytestmark = pytest.mark.usefixtures("without_figures")


@pytest.fixture(autouse=True)
def release():
    shutil.copytree(Path(__file__).parent / "release_0_3", ".", dirs_exist_ok=True)
    shutil.copytree("out", "old")
    stamp_store(time.time() + 60)  # The work was done after its plugin was written.


def stamp_store(moment):
    for path in Path("store/trainings").iterdir():
        os.utime(path, (moment, moment))


@pytest.fixture
def trained(monkeypatch):
    """Runs the suite, and tells which models took a step."""
    names, step = set(), Learner.step
    monkeypatch.setattr(Learner, "step", lambda self, index: names.add(self.training.model.name) or step(self, index))

    def run(*overrides):
        names.clear()
        cube = harness.run("suite.toml", "out", store="store", plugins=["mine.py"], overrides=overrides, quiet=True)
        assert (cube.status == "done").all()
        return names

    return run


def test_its_trainings_are_reused_but_for_the_one_that_was_told_the_wrong_level(trained):
    assert trained() == {"told"}
    for label in ("net", "helped"):
        old, new = (load_file(f"{folder}/models/{label}/seed-0/weights.safetensors") for folder in ("old", "out"))
        assert all(torch.equal(old[name], new[name]) for name in old)
    old, new = (harness.load_results(folder).sel(model=["net", "helped"]) for folder in ("old", "out"))
    xr.testing.assert_allclose(old.psnr, new.psnr, atol=1e-3)
    assert set(new.training_device.values.flat) == {"not recorded"}
    assert trained("data.val.label=renamed", "task.sigma=15") == set()


@pytest.mark.parametrize("file", ["blur_size.py", "gain.txt"])
def test_a_training_is_not_reused_if_a_file_behind_its_plugin_is_newer(trained, file):
    os.utime(file, (time.time() + 120,) * 2)
    assert trained() == {"told", "helped"}


def test_what_a_reused_training_reads_is_watched_from_then_on(trained):
    trained()
    Path("gain.txt").write_text("0.5")
    assert "helped" in trained()


def test_its_cube_opens_whole_and_is_ranked_with_a_new_one(trained):
    stored, opened = xr.load_dataset("old/results.nc"), harness.load_results("old")
    assert all(opened[name].variable.equals(variable) for name, variable in stored.variables.items())
    trained("seeds=[1]")
    rows = harness.compare("old", "out").set_index("model")
    assert rows.seeds["net"] == 2
    assert set(rows.group) == {"trained"}


def test_its_models_load_with_no_warning(caplog):
    for label in ("net", "helped"):
        model = harness.load_model(f"old/models/{label}/seed-0", plugins=["mine.py"])
        weights = load_file(f"old/models/{label}/seed-0/weights.safetensors")
        assert all(torch.equal(tensor, weights[name]) for name, tensor in model.state_dict().items())
    assert caplog.text == ""


def test_only_keeps_the_other_rows_of_its_folder():
    harness.run("suite.toml", "out", store="store", plugins=["mine.py"], only=["told"], quiet=True)
    old, new = (harness.load_results(folder).psnr.sel(model=["net", "helped"]) for folder in ("old", "out"))
    assert (old.values == new.values).all()
    assert set(harness.compare("out").group) == {"trained"}
