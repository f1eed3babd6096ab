"""Models that take the noise level."""

import json
from pathlib import Path

import pytest
import torch

import harness

pytestmark = pytest.mark.usefixtures("without_figures")

PLUGIN = """
import json, torch, harness

class Told(torch.nn.Conv2d):
    def __init__(self) -> None:
        super().__init__(1, 1, 1)

    def forward(self, x, noise_level):
        if not torch.jit.is_tracing():
            with open("told.log", "a") as log:
                print(json.dumps([self.training, noise_level.tolist(), (255 * x.std((1, 2, 3))).tolist()]), file=log)
        return super().forward(x) * 0 + noise_level.view(-1, 1, 1, 1) / 255

class Detailed(Told):
    def detailed(self, x):
        raise AssertionError("this would not be told")

class Built(torch.nn.Conv2d):
    def __init__(self, noise_level: float) -> None:
        super().__init__(1, 1, 1)

@harness.hookimpl
def harness_models():
    return {"told": Told, "built": Built, "detailed": Detailed}
"""
RANGE = "task.train_sigma=[5, 75]"


@pytest.fixture
def run(run_tiny):
    Path("told.py").write_text(PLUGIN)
    for number, path in enumerate(Path("train").iterdir()):  # Flat, so that a crop's deviation is that of its noise.
        path.write_bytes(b"P5 24 24 255 " + bytes([100 + number] * 576))
    return lambda name, *more: run_tiny(f"models.{name}={{}}", *more, only=[name], plugins=["told.py"])


def calls(in_training):
    lines = [json.loads(line) for line in Path("told.log").read_text().splitlines()]
    return [pair for training, *values in lines if training == in_training for pair in zip(*values, strict=True)]


@pytest.mark.parametrize("name", ["told", "detailed"])
def test_each_crop_comes_with_its_own_level(run, name):
    assert run(name, RANGE).status.item() == "done"
    told, measured = zip(*calls(in_training=True), strict=True)
    assert told == pytest.approx(measured, rel=0.2)
    assert max(told) - min(told) > 30


def test_it_trains_once_for_all_test_levels_and_is_told_each(run, stored):
    cube = run("told", RANGE, "data.split.val=0.3", 'sweep."task.sigma"=[15, 50]', 'metrics=["psnr", "lipschitz"]')
    assert (cube.status == "done").all() and cube.macs.notnull().all()
    assert len(stored("trainings")) == 1
    assert {told for told, _ in calls(in_training=False)} == {15, 40, 50}  # Validation is at the middle of the range.


def test_a_model_built_for_one_level_is_refused_under_a_range(run):
    with pytest.raises(harness.InputError, match=r"train_sigma.*Give its `forward` the keyword noise_level"):
        run("built", RANGE)
    assert run("built").status.item() == "done"


def test_predict_takes_the_level_and_asks_for_it(run, command):
    run("told", RANGE)
    predict = "predict", "out/models/told/seed-0", "test", "--out", "clean", "--plugin", "told.py"
    assert "Add --sigma" in command(*predict).err
    assert command(*predict, "--sigma", 60).status == 0
    assert harness.read_image(Path("clean/0.png")).pixels.mean() * 255 == pytest.approx(60)
    assert "is not told" in command("predict", "identity", "test", "--out", "other", "--sigma", 60).err
    model, x = harness.load_model("out/models/told/seed-0", plugins=["told.py"]), torch.zeros(1, 1, 2, 2)
    assert [float(255 * it.mean()) for it in (model(x), model(x, torch.tensor([9.0])))] == pytest.approx([25, 9])


def test_a_model_that_is_built_by_name_is_told_too():
    Path("told.py").write_text(PLUGIN.replace(', "built": Built, "detailed": Detailed', ""))
    registry = harness.Registry(["told.py"])
    assert registry.build("model", "told", noise_level=51)(torch.zeros(2, 1, 3, 3)).mean().item() == pytest.approx(0.2)


def test_drunet_gets_a_level_per_image():
    pytest.importorskip("spandrel")

    def drunet(level):
        torch.manual_seed(0)
        return harness.build("model", "drunet", in_channels=1, out_channels=1, noise_level=level, width=2, blocks=2)

    x = torch.rand(2, 1, 8, 8)
    apart = torch.cat([drunet(10)(x[:1]), drunet(70)(x[1:])])
    torch.testing.assert_close(harness.prediction_of(drunet(25), x, noise_level=torch.tensor([10.0, 70])).output, apart)
