import itertools

import pytest
import torch
from harness_plugins.encoders import filters
from harness_plugins.models.frames.frame import TightFrame

BANKS = [*itertools.product((1, 2), range(3, 9)), (3, 4)]
SIZES = [(1, 1), (1, 7), (2, 3), (5, 40), (97, 211)]


@pytest.mark.parametrize(("J", "L"), BANKS)
def test_the_adjoint_reconstructs_any_image_and_energy_is_kept(J, L):
    frame = TightFrame(J, L)
    for size in SIZES:
        bands = frame.analyse(x := torch.rand(2, 1, *size))
        assert (frame.synthesise(bands) - x).abs().max() < 1e-5
        assert float(bands.double().norm()) == pytest.approx(float(x.double().norm()), rel=1e-5)


@pytest.mark.parametrize("size", SIZES)
def test_synthesis_is_the_adjoint_of_analysis(size):
    frame, x = TightFrame(2, 4), torch.rand(2, 1, *size, requires_grad=True)
    bands = frame.analyse(x)
    (expected,) = torch.autograd.grad(bands, x, maps := torch.randn(bands.shape))
    torch.testing.assert_close(frame.synthesise(maps), expected)


def test_only_the_low_pass_sees_brightness():
    bands = TightFrame(2, 4).analyse(torch.ones(1, 1, 6, 5))
    assert bands[:, :-1].abs().max() < 1e-6
    torch.testing.assert_close(bands[:, -1], torch.ones(1, 6, 5))


@pytest.mark.parametrize("j", [0, 1])
def test_the_wavelets_are_still_kymatios_morlets(j):
    frame, morlets = TightFrame(2, 4), torch.from_numpy(filters.wavelets(j, 4, 1.0))
    cut = morlets.shape[-1] // 2 - frame.radius
    morlets = torch.nn.functional.pad(morlets, [-cut] * 4)
    ours = frame.to_complex(frame.kernels[None])[0, 4 * j : 4 * j + 4]
    likeness = torch.cosine_similarity(*(torch.view_as_real(each).flatten(1) for each in (ours, morlets)))
    assert likeness.min() > 0.95


def test_a_wave_shows_in_the_band_that_is_labelled_with_its_scale_and_direction():
    frame, places = TightFrame(2, 4), torch.arange(32.0)
    up, right = -places[:, None], places
    for degrees in (0, 45, 90, 135):
        angle = torch.tensor(degrees).deg2rad()
        wave = (filters.frequency(1) * (right * angle.cos() + up * angle.sin())).cos()
        maps = frame.labelled(frame.powers(frame.analyse(wave[None, None])))
        energies = {(row, name): float(power.sum()) for row in maps for name, power in maps[row].items()}
        assert max(energies, key=energies.get) == ("j = 1", f"θ = {degrees}°")
