import tomllib
from pathlib import Path

import pytest

import harness
from harness.registry.hooks import KINDS

REGISTRY = harness.Registry()
SMALL = {
    "model:m6": {"width": 4, "encoder": {"J": 2, "L": 2}},
    "model:dncnn": {"depth": 4, "width": 8},
    "model:stable_frame": {"stages": 2},
    "model:dswn": {"width": 4},
    "model:swinir": {"width": 8, "groups": 1, "blocks": 2, "heads": 2},
    "model:drunet": {"width": 4, "blocks": 2},
    "model:nnunet": {"width": 4, "stages": 3},
    "model:swin_unet": {"width": 32, "window": 2},
    "encoder:scattering": {"L": 4},
    "encoder:learnable_scattering": {"J": 2, "L": 2},
    "perturbation:affine": {"strain": 0.05},
    "perturbation:elastic": {"pixels": 1},
    "perturbation:noise": {"sigma": 50},
    "perturbation:rotate": {"degrees": 5},
    "perturbation:translate": {"pixels": 2},
    "dataset:photos": {"split": "test"},
    "dataset:folder": {"path": "images"},
    **{f"dataset:{name}": {"split": "val"} for name in ("isic2017", "isic2017_256", "isic2018")},
}
BUILT_IN = [f"{kind}:{plugin.name}" for kind in KINDS for plugin in REGISTRY.plugins(kind) if not plugin.is_foreign]


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_keeps_its_contract(name, write_photos):
    write_photos("images", 2)
    findings = harness.check(name, **SMALL.get(name, {}))
    if all(finding.outcome == "skipped" for finding in findings):
        pytest.skip(findings[0].detail)
    assert not any("INCOMPLETE" in finding.detail for finding in findings)


ENCODER = """
import torch, harness
import torch.nn.functional as F

class Mine(torch.nn.Module):
    def __init__(self, in_channels: int):
        super().__init__()
        self.gain, self.halo = torch.rand(1), 1

    def forward(self, x):
        return harness.Encoding({features}, [x])

@harness.hookimpl
def harness_encoders():
    return {{"mine": Mine}}
"""


@pytest.mark.parametrize(
    ("features", "clause"),
    [
        ("F.pad(x, [1] * 4, 'reflect')[..., 1:-1, 1:-1]", "odd and tiny sizes"),
        ("F.conv2d(x, torch.ones(1, 1, 1, 1))", "grey and colour"),
        ("x.detach().mul_(2)", "leaves its input alone"),
        ("x - x.mean()", "batch independence"),
        ("x.sqrt()", "finite values and gradients"),
        ("x * self.gain", "saving and loading"),
        ("F.avg_pool2d(F.pad(x, [7] * 4), 15, 1)", "stated halo"),
    ],
)
def test_each_fault_is_found_with_a_way_to_mend_it(command, features, clause):
    Path("mine.py").write_text(ENCODER.format(features=features))
    ended = command("check", "mine.py")
    assert ended.status == 1
    assert f"FAILED   encoder mine: {clause}" in ended.out
    assert "To mend it" in ended.out
    with pytest.raises(AssertionError, match=clause):
        harness.check("mine.py")


def test_equivariance_and_uncounted_operations_are_reported():
    def details(features):
        Path("mine.py").write_text(ENCODER.format(features=features).replace(", 1\n", ", None\n"))
        return {finding.clause: finding.detail for finding in harness.check("mine.py")}

    assert "error 0.0e+00" in details("x * 2")["shift equivariance"]
    assert "error 0.0e+00" not in details("x[..., ::2, ::2]")["shift equivariance"]
    assert "INCOMPLETE" in details("torch.special.bessel_j0(x)")["cost"]


@pytest.mark.usefixtures("without_figures")
@pytest.mark.parametrize("kind", KINDS)
def test_a_new_package_passes_its_test_and_runs_its_suite(command, install, kind):
    assert command("new", kind, "my-idea").status == 0
    project = tomllib.loads(Path("my-idea/pyproject.toml").read_text())["project"]
    (module,) = project["entry-points"]["harness"].values()
    install(project["name"], Path(f"my-idea/{module}.py").read_text(), module)
    assert "my-idea [" in command("list", kind).out
    exec(Path(f"my-idea/test_{module}.py").read_text() + "test_keeps_the_contract()", {})
    assert (harness.run("my-idea/suite.toml", budget="smoke", quiet=True).status == "done").all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.usefixtures("without_figures")
def test_a_package_that_version_0_3_wrote_runs_unchanged(install, kind):
    folder, module = Path(__file__).parent / "release_0_3", f"harness_old_{kind}"
    install(f"old-{kind}", (folder / f"{module}.py").read_text("utf-8"), module)
    harness.check(f"{kind}:old")
    assert (harness.run(folder / f"{kind}.toml", budget="smoke", quiet=True).status == "done").all()


@pytest.mark.parametrize(
    ("name", "message"), [("../x", "starts with a letter"), ("timm", "already has"), ("here", "exists")]
)
def test_new_refuses_a_name_that_would_do_harm(command, name, message):
    Path("here").mkdir()
    ended = command("new", "encoder", name)
    assert ended.status == 2
    assert message in ended.err
