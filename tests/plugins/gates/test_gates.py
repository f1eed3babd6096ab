import pytest
import torch

import harness


def build(name, in_channels=2, **options):
    return harness.build("gate", name, in_channels=in_channels, out_channels=3, **options)


def test_constant_gates():
    skip, gate = torch.rand(1, 2, 4, 4), build("per_scale")
    assert (build("none")(skip).item(), gate(skip).item()) == (1, 0.5)
    gate(skip).backward()
    assert [p.grad.item() for p in gate.parameters()] == [0.25]


@pytest.mark.parametrize(("activation", "hidden_value"), [("relu", 0), ("leaky_relu", -0.02), ("sigmoid", 0.119203)])
def test_learned_gate_on_one_pixel(activation, hidden_value):
    gate = build("learned", hidden=5, activation=activation).eval()
    for weight in gate.parameters():
        torch.nn.init.constant_(weight, 1 if weight.ndim == 4 else weight[0].item())
    expected = torch.full((1, 3, 1, 1), 5.0 * hidden_value).sigmoid()
    torch.testing.assert_close(gate(-torch.ones(1, 2, 1, 1)), expected)


def test_learned_gate_needs_a_skip():
    with pytest.raises(harness.InputError, match='gate = "none"'):
        build("learned", in_channels=0)
