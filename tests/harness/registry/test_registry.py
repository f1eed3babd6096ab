import copy
from pathlib import Path

import pytest
import torch

import harness
from harness.registry.hooks import PLURALS, Specifications, hook_name

BLUR = '''
import torch
import harness


class Blur(torch.nn.Module):
    """Box blurs of growing size."""

    def __init__(self, in_channels: int, levels: int = 2) -> None:
        super().__init__()
        self.sizes = [2 * level + 3 for level in range(levels)]

    def forward(self, x: torch.Tensor) -> harness.Encoding:
        blurs = [torch.nn.functional.avg_pool2d(x, k, 1, k // 2) for k in self.sizes]
        return harness.Encoding(features=torch.cat([x, *blurs], 1), bands=[x - b for b in blurs])


@harness.hookimpl
def harness_encoders():
    return {"blur": Blur}
'''
MINE = 'models.mine={name="m6", width=4, encoder={name="blur", levels=3}}'
pytestmark = pytest.mark.usefixtures("without_figures")


def test_every_built_in_loads_and_has_a_summary_and_a_revision():
    registry = harness.Registry()
    plugins = [
        plugin for kind in ("encoder", "model", "loss", "metric", "dataset") for plugin in registry.plugins(kind)
    ]
    assert registry.broken == []
    assert all(plugin.summary and plugin.code >= 1 for plugin in plugins if not plugin.is_foreign)


def test_build_validates_options():
    assert (
        harness.build("encoder", "scattering", in_channels=1, J=1, L=2)(torch.rand(1, 1, 8, 8)).features.shape[1] == 7
    )
    with pytest.raises(harness.InputError, match=r"scattering\.J = 0"):
        harness.build("encoder", "scattering", in_channels=1, J=0)
    with pytest.raises(harness.InputError, match="needs in_channels"):
        harness.build("encoder", "scattering")
    with pytest.raises(harness.InputError, match="Did you mean 'encoder'"):
        harness.build("encoders", "scattering")


def test_a_loose_plugin_runs_and_only_its_runs_are_redone_after_an_edit(run_tiny, stored, command, caplog):
    Path("blur.py").write_text(BLUR)
    first, before = run_tiny(MINE, plugins=["blur.py"]), stored("trainings")
    assert (first.status == "done").all()
    Path("blur.py").write_text(BLUR + "# A remark.")
    harness.load_model("out/models/mine/seed-0", plugins=["blur.py"])
    assert "the code of the encoder 'blur' changed after training" in caplog.text
    Path("blur.py").write_text(BLUR.replace("level + 3", "level + 5"))
    with pytest.raises(harness.InputError, match="no longer gives the results"):
        harness.load_model("out/models/mine/seed-0", plugins=["blur.py"])
    told = command("status", "suite.toml", "--set", MINE, "--plugin", "blur.py").out
    assert "the code of model.encoder changed" in told
    second, after = run_tiny(MINE, plugins=["blur.py"]), stored("trainings")
    assert before.items() < after.items()
    assert len(after) == 3
    assert second.psnr.sel(model="net").equals(first.psnr.sel(model="net"))
    assert not second.psnr.sel(model="mine").equals(first.psnr.sel(model="mine"))


def test_an_installed_plugin_is_listed_with_its_options(install, command):
    install("blur-pack", BLUR)
    listing = command("list", "encoders").out
    assert "blur [blur-pack]: Box blurs of growing size." in listing
    assert "levels = 2" in listing


def test_a_broken_package_stops_only_the_suites_that_need_it(install, command, tiny_suite):
    install("blur-pack", "import no_such_library\n" + BLUR)
    assert command("run", tiny_suite).status == 0
    needing = command("run", tiny_suite, "--set", MINE)
    assert needing.status == 2
    assert all(text in needing.err for text in ("blur-pack", "no_such_library", "blur_pack.py, line 1"))


def test_two_plugins_with_one_name_are_both_named(install):
    install("pack-one", BLUR)
    install("pack-two", BLUR)
    with pytest.raises(harness.InputError, match=r"both pack-\w+ and pack-\w+"):
        harness.Registry().build("encoder", "blur", in_channels=1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("harness_encoders", "harness_encoder", "Did you mean 'harness_encoders'"),
        ("@harness.hookimpl", "", "it has no hook"),
        ('{"blur": Blur}', "[Blur]", "must return a dict"),
        ('{"blur": Blur}', '{"blur": Blur(1)}', "not as an instance"),
        ("levels: int = 2", "name: int = 2", "which suites use"),
        ("import torch\n", "import torch(\n", "line 2"),
        ("self.sizes = [2", "self.sizes = [two", "blur.py, line 11"),
        ("avg_pool2d(x, k", "avg_pool2d(x, -k", "blur.py, line 14"),
        ("levels: int", "levels: 'Unknown'", "Unknown"),
    ],
)
def test_a_mistake_in_a_plugin_is_shown_where_it_is(command, tiny_suite, old, new, message):
    Path("blur.py").write_text(BLUR.replace(old, new))
    ended = command("run", tiny_suite, "--plugin", "blur.py", "--set", MINE)
    assert ended.status == 2
    assert message in ended.err


SCALED = """
import torch, harness
from harness_plugins.tasks.denoising.task import Denoising

class Scaled(Denoising):
    def __init__(self) -> None:
        super().__init__()
        self.model_arguments |= {"scale": 4}

class Mine(torch.nn.Module):
    def __init__(self, scale: int = 1) -> None:
        super().__init__()
        self.scale = scale

    def forward(self, x):
        return x * 0 + self.scale / 10

@harness.hookimpl
def harness_tasks():
    return {"scaled": Scaled}

@harness.hookimpl
def harness_models():
    return {"mine": Mine}
"""


def test_what_a_task_supplies_beats_a_default_but_not_the_suite(run_tiny):
    Path("scaled.py").write_text(SCALED)
    models = "models.mine={}", "models.four={name='mine', scale=4}", "models.one={name='mine', scale=1}"
    mine, four, one = run_tiny("task=scaled", *models, only=["mine", "four", "one"], plugins=["scaled.py"]).psnr.values
    assert (mine == four).all() and (mine != one).all()


def test_every_hook_has_a_documented_specification():
    assert all(getattr(Specifications, hook_name(kind)).__doc__ for kind in PLURALS)


def test_details_come_by_way_of_forward_so_that_wrappers_and_hooks_see_the_call():
    model, x = (
        harness.build("model", "m6", in_channels=1, out_channels=1, encoder={"J": 1, "L": 2}),
        torch.rand(1, 1, 8, 8),
    )
    graphs, calls = [], []
    model.eval().register_forward_hook(lambda *_: calls.append(1))
    plain = harness.prediction_of(model, x)
    assert (len(calls), len(plain.gates)) == (1, 1)
    assert torch.equal(model(x), plain.output) and torch.equal(copy.deepcopy(model)(x), plain.output)
    compiled = torch.compile(model, backend=lambda graph, inputs: graphs.append(graph) or graph.forward)
    torch.testing.assert_close(harness.prediction_of(compiled, x).gates, plain.gates)
    assert graphs
