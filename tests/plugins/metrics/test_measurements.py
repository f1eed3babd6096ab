import pytest
import torch

import harness


class Model(torch.nn.Module):
    def __init__(self, function, encoder=None):
        super().__init__()
        self.forward, self.encoder = function, encoder


def measure(name, model, inputs=None, **options):
    return harness.build("metric", name, **options).measure(model, inputs or [torch.rand(1, 1, 16, 16)])


def m6(**options):
    small = {"width": 2, "encoder": {"J": 2, "L": 4}} | options
    return harness.build("model", "m6", in_channels=1, out_channels=1, **small).eval()


def test_gate_variance_is_over_pixels_and_not_over_channels_or_images():
    def gated(x):
        return harness.Prediction(x, gates=[torch.cat([x, x + 5], 1), torch.tensor([0.2, 0.9]).view(1, 2, 1, 1)])

    stripes = torch.tensor([0.0, 1.0]).repeat(1, 1, 4, 2)
    result = measure("gate_variance", Model(gated), [stripes, torch.full((1, 1, 4, 4), 3.0)])
    assert result == {"gate_variance_0": 0.125, "gate_variance_1": 0}


def test_measurements_take_centres_spread_over_the_test_set():
    seen = []
    inputs = [torch.nn.functional.pad(torch.full((1, 1, 2, 2), float(n)), (3, 3, 1, 1), value=-1) for n in range(6)]
    model = Model(lambda x: harness.Prediction(x, gates=[seen.append(x.flatten().tolist()) or x]))
    measure("gate_variance", model, inputs, images=3, size=2)
    assert seen == [[0] * 4, [2] * 4, [4] * 4]


def test_only_a_learned_gate_varies():
    assert min(measure("gate_variance", m6()).values()) > 0
    assert measure("gate_variance", m6(gate="per_scale")) == {"gate_variance_0": 0, "gate_variance_1": 0}


def test_order_energy_gives_shares_of_summed_squares():
    def encoder(x):
        return harness.Encoding(torch.cat([3 * x, x, 2 * x, x], 1), [])

    encoder.order_channels = [[0], [1, 2], [3]]
    shares = measure("order_energy", Model(None, encoder))
    assert shares == pytest.approx({"order_energy_0": 9 / 15, "order_energy_1": 5 / 15, "order_energy_2": 1 / 15})


def test_scattering_energy_decays_with_the_order():
    first, second, third = measure("order_energy", m6()).values()
    assert first > second > third > 0
    assert first + second + third == pytest.approx(1)
    assert set(measure("order_energy", m6(), [torch.zeros(1, 1, 8, 8)]).values()) == {0}


@pytest.mark.parametrize("name", ["gate_variance", "order_energy"])
def test_what_does_not_apply_is_left_out(name):
    assert measure(name, torch.nn.Identity()) == {}


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_lipschitz_finds_the_largest_singular_value_of_a_linear_map(mode):
    layer = torch.nn.Linear(16, 16)
    with mode():
        found = measure("lipschitz", layer, steps=100)
    exact = torch.linalg.matrix_norm(layer.weight, 2).item()
    assert found == pytest.approx({"power_iteration_model": exact, "lipschitz_lower_bound_model": exact}, rel=2e-3)
    assert layer.weight.grad is None


def test_lipschitz_tells_the_parts_apart():
    def encoder(x):
        return harness.Encoding(2 * x, [])

    model = Model(lambda x: harness.Prediction(0 * x, skips=[3 * x, 4 * x]), encoder)
    found = measure("lipschitz", model)
    bounds = [found[f"lipschitz_lower_bound_{part}"] for part in ("features", "skips", "model")]
    assert bounds == pytest.approx([2, 5, 0], rel=1e-3)


def test_lipschitz_needs_no_gradient():
    gains = torch.ones(16, 16).index_fill(0, torch.tensor([3]), 3.0)
    assert measure("lipschitz", Model(lambda x: x.detach() * gains))["power_iteration_model"] == pytest.approx(3, 1e-3)


def test_a_models_own_randomness_is_not_counted():
    found = measure("lipschitz", Model(lambda x: x + torch.rand_like(x)))
    assert found["lipschitz_lower_bound_model"] == pytest.approx(1, 1e-3)


def test_the_search_exposes_the_jump_of_the_phase_and_not_of_smooth_skips():
    polar, cartesian = (measure("lipschitz", m6(skip=skip), steps=10) for skip in ("polar", "cartesian"))
    assert polar["lipschitz_lower_bound_skips"] > 6 / 0.002
    assert polar["lipschitz_lower_bound_features"] < 2
    assert cartesian["lipschitz_lower_bound_skips"] == pytest.approx(cartesian["power_iteration_skips"], rel=0.01)


@pytest.mark.cuda
def test_lipschitz_on_a_gpu_agrees_with_the_cpu():
    model, x = m6(skip="cartesian"), torch.rand(1, 1, 16, 16)
    on_cpu = measure("lipschitz", model, [x])
    assert measure("lipschitz", model.cuda(), [x.cuda()]) == pytest.approx(on_cpu, rel=0.05)
