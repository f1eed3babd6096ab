import math

import pytest
import torch

import harness

LOSSES = ["phase_tv", "phase_alignment"]


def with_bands(*bands):
    return harness.Prediction(torch.zeros(1, 1, 8, 8), bands)


def value(name, prediction):
    return harness.build("loss", name, example=prediction)(prediction, prediction.output)


def rho(angle):
    return 2 - 2 * math.cos(angle)


def wave(across, down, size=8):
    phase = across * torch.arange(size) + down * torch.arange(size)[:, None]
    return torch.polar(0.01 + torch.rand(2, 3, size, size), phase.expand(2, 3, -1, -1))


def test_total_variation_of_plane_waves_ignores_amplitude_and_wrapping():
    expected = (rho(2.5) + rho(0.3) + rho(1.0) + rho(0.0)) / 4
    assert value("phase_tv", with_bands(wave(2.5, 0.3), wave(1.0, 0.0, 4))) == pytest.approx(expected, abs=1e-5)


def test_alignment_is_the_mean_over_adjacent_scales():
    fine = wave(0.5, 0.2)
    middle = fine * complex(math.cos(1), math.sin(1))
    coarse = -middle[..., ::2, ::2]
    assert value("phase_alignment", with_bands(fine, middle, coarse)) == pytest.approx((rho(1) + 4) / 2, abs=1e-5)


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize(("scale", "size"), [(0, 4), (1e-20, 4), (0, 1)])
def test_a_black_image_costs_nothing_and_has_finite_gradients(name, scale, size):
    bands = [(scale * wave(1.0, 1.0, size)).requires_grad_() for _ in range(2)]
    loss = value(name, with_bands(*bands))
    loss.backward()
    assert loss.item() == pytest.approx(0, abs=1e-12)
    assert bands[0].grad.isfinite().all()


@pytest.mark.parametrize("name", LOSSES)
def test_there_is_a_gradient_with_learnable_wavelets_and_none_with_fixed_ones(name):
    fixed, learnable = (
        harness.build("model", "m6", in_channels=1, out_channels=1, width=2, encoder={"name": encoder, "J": 2, "L": 2})
        for encoder in ("scattering", "learnable_scattering")
    )
    x = torch.rand(2, 1, 16, 16)
    assert not value(name, harness.prediction_of(fixed, x)).requires_grad
    value(name, harness.prediction_of(learnable, x)).backward()
    assert sum(p.grad.abs().sum() for p in learnable.encoder.parameters() if p.grad is not None) > 1e-3


@pytest.mark.parametrize(
    ("name", "bands", "message"),
    [
        ("phase_tv", [], "complex bands"),
        ("phase_tv", [torch.zeros(1, 2, 4, 4)], "complex bands"),
        ("phase_alignment", [wave(1.0, 1.0)], "2 or more scales"),
        ("phase_alignment", [wave(1.0, 1.0), wave(1.0, 1.0)[:, :1]], "channel by channel"),
    ],
)
def test_an_unsuitable_model_is_refused_when_the_loss_is_built(name, bands, message):
    with pytest.raises(harness.InputError, match=message):
        harness.build("loss", name, example=with_bands(*bands))
