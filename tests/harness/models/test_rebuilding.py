"""The model that is scored, or loaded, is the model that was trained."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch

import harness

pytestmark = pytest.mark.usefixtures("without_figures")

PLUGIN = """
import numpy, torch, harness

class Mine(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mix, self.steps = torch.nn.Conv2d(8, 1, 1), 0
        self.filters = {filters}

    def forward(self, x):
        self.steps += self.training
        return self.mix(torch.nn.functional.conv2d(x, self.filters, padding=1)) * {gain}

@harness.hookimpl
def harness_models():
    return {{"mine": Mine}}
"""


@pytest.fixture
def run(run_tiny):
    def with_plugin(*overrides, filters="torch.randn(8, 1, 3, 3)", gain=1, **options):
        Path("mine.py").write_text(PLUGIN.format(filters=filters, gain=gain))
        recipe = "data.split.val=0.3", "train={steps=40, lr=0.05}", "seeds=[3]", "models.mine={}"
        return run_tiny(*recipe, *overrides, **{"only": ["mine"], "plugins": ["mine.py"]} | options)

    return with_plugin


def test_random_filters_outside_the_state_dict_are_those_of_the_training(run):
    cube = run()
    assert cube.val_psnr.item() == pytest.approx(pd.read_csv("out/models/mine/seed-3/curve.csv").val_psnr.iloc[-1])
    again = run("models.old.weights=out/models/mine/seed-3", only=["old"], out="again")
    assert (again.psnr.values == cube.psnr.values).all()
    state = torch.get_rng_state()
    model = harness.load_model("out/models/mine/seed-3", plugins=["mine.py"])
    assert torch.equal(state, torch.get_rng_state())
    clean = harness.read_image(Path("test/0.png")).pixels[None]
    assert (model(clean) - clean).square().mean() < 10 ** (-cube.psnr.min().item() / 10)


@pytest.mark.parametrize(
    "hidden",
    [
        {"filters": "torch.tensor(numpy.random.default_rng().normal(size=(8, 1, 3, 3))).float()"},
        {"gain": "(1 + self.steps // 30)"},
    ],
)
def test_state_that_cannot_be_made_again_fails_the_run(run, hidden):
    cube = run(**hidden)
    assert (cube.status.item(), cube.psnr.count().item()) == ("failed", 0)
    assert "register_buffer" in cube.reason.item()


def test_a_bare_checkpoint_does_not_say_what_the_filters_were(run):
    run()
    shutil.copy("out/models/mine/seed-3/weights.safetensors", "bare.safetensors")
    assert "register_buffer" in run("models.mine.weights=bare.safetensors").reason.item()
