import pytest
import torch
from harness_plugins.models.frames.mirror import correlate
from harness_plugins.models.frames.stable import peak_gain

import harness


def untrained(**options):
    model = harness.build("model", "stable_frame", in_channels=1, out_channels=1, **options).requires_grad_(False)
    for stage in model.stages:
        stage.levels.normal_(0.5, 0.5)
    return model


def attack(model, size, steps=60):
    """The largest ‖f(a) − f(b)‖ / ‖a − b‖ that gradient ascent finds, over near and far pairs."""
    distances = torch.tensor([1e-4, 1e-2, 1e-1, 1.0]).view(-1, 1, 1, 1)
    centres = (distances * torch.randn(4, 1, *size)).double().requires_grad_()
    gaps = torch.randn_like(centres).requires_grad_()
    optimizer = torch.optim.Adam([{"params": centres, "lr": 1e-3}, {"params": gaps, "lr": 0.3}], maximize=True)
    model, largest = model.double().requires_grad_(False), 0.0
    for _ in range(steps):
        a, b = model(torch.cat([centres, centres + distances * gaps])).chunk(2)
        ratios = (a - b).flatten(1).norm(dim=1) / (distances * gaps).flatten(1).norm(dim=1)
        largest = max(largest, float(ratios.detach().max()))
        optimizer.zero_grad()
        ratios.sum().backward()
        optimizer.step()
    return largest


@pytest.mark.parametrize("size", [(1, 2), (3, 4), (13, 10)])
def test_gradient_ascent_finds_no_pair_that_moves_apart(size):
    assert 0.99 < attack(untrained(stages=2), size) <= 1 + 1e-9


def test_the_shipped_weights_withstand_it_too():
    assert 0.99 < attack(harness.load_model("stable_frame_25"), (9, 12)) <= 1 + 1e-9


def test_the_attack_breaks_a_model_whose_steps_are_a_little_too_long(monkeypatch):
    monkeypatch.setattr("harness_plugins.models.frames.stable.peak_gain", lambda bank: 0.95 * peak_gain(bank))
    assert attack(untrained(stages=1), (13, 10)) > 1.05


@pytest.mark.parametrize("size", [(1, 1), (2, 7), (6, 6), (20, 17)])
def test_a_stages_matrix_has_norm_at_most_one_with_its_borders(size):
    model = untrained(stages=1)
    kernels = model.stages[0].kernels(model.frame.kernels[:-1])
    matrix = correlate(torch.eye(size[0] * size[1]).view(-1, 1, *size), kernels).flatten(1).double()
    assert torch.linalg.eigvalsh(matrix @ matrix.T).max() <= 1


def test_the_bound_on_the_gain_holds_between_its_samples_and_is_close():
    for _ in range(3):
        half = torch.randn(1, 11, 11)
        bank = torch.cat([half, half.flip(1), half.flip(2), half.flip(1, 2)])
        finely = torch.fft.rfft2(bank, (1250, 1250)).abs().square().sum(0).max().sqrt()
        assert finely <= peak_gain(bank) < 1.002 * finely


def test_brightness_passes_through():
    model, x = untrained(), torch.rand(1, 1, 9, 14)
    torch.testing.assert_close(model(x + 0.25), model(x) + 0.25)
    torch.testing.assert_close(model(x).mean(), x.mean())
