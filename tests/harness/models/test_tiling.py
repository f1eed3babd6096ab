import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import harness
from harness.models.tiling import apply_tiled, apply_whole

CPU = torch.device("cpu")
seeded = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck), max_examples=25
)


def build(name, **options):
    return harness.build("model", name, in_channels=1, out_channels=1, **options).eval().requires_grad_(False)


def gaps(model, x, tile):
    return (apply_tiled(model, x, CPU, tile) - apply_whole(model, x, CPU)).abs()


@seeded
@given(st.integers(1, 90), st.integers(1, 90), st.integers(4, 40))
def test_tiles_equal_the_whole_image_at_any_size(height, width, tile):
    model = build("dncnn", depth=4, width=4)
    model.model[-1].weight.normal_(0, 0.1)
    assert gaps(model, torch.rand(1, height, width), tile).max() < 1e-5


@seeded
@given(st.integers(1, 70), st.integers(1, 70))
def test_m6_keeps_any_size(height, width):
    assert apply_whole(build("m6", width=4, encoder={"L": 2}), torch.rand(1, height, width), CPU).shape == (
        1,
        height,
        width,
    )


def test_tiles_of_m6_share_the_normalisation():
    model = build("m6", width=8, encoder={"L": 2})
    model.bottleneck.weight *= 100
    model.head.weight *= 100
    x = torch.rand(1, 24, 400) * torch.linspace(1, 0.05, 400) + torch.linspace(0, 0.9, 400)
    shared = gaps(model, x, 100)
    assert shared.quantile(0.99) < 1e-4
    model.statistics = lambda *region: None
    assert gaps(model, x, 100).median() > 5 * shared.median()


def test_tiles_of_a_model_without_a_halo_fade_into_each_other():
    output = apply_tiled(lambda x: x.mean().expand_as(x), torch.linspace(0, 1, 1000).expand(1, 2, 1000), CPU, 256)
    assert output.max() - output.min() > 0.5
    assert output.diff().abs().max() < 0.01


@pytest.mark.real_data
def test_tiles_of_the_published_dncnn(real_data):
    x = harness.read_image(real_data / "set12/01.png").pixels[:, :64] + 0.1 * torch.randn(1, 64, 256)
    assert gaps(harness.load_model("dncnn_25").requires_grad_(False), x, 64).max() < 1e-4
