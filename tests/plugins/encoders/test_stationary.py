import numpy as np
import pytest
import pywt
import torch

import harness


def build(**options):
    return harness.build("encoder", "stationary_wavelet", in_channels=1, **options)


@pytest.mark.parametrize("wavelet", ["haar", "db2", "db4"])
def test_equals_pywavelets_up_to_a_shift_and_keeps_the_energy(wavelet):
    x = torch.zeros(1, 1, 128, 128)
    x[..., 60:68, 60:68] = torch.rand(8, 8)
    features = build(wavelet=wavelet)(x).features[0].numpy()
    approximation, *details = pywt.swt2(x[0, 0].numpy(), wavelet, 3, trim_approx=True, norm=True)
    expected = np.stack([approximation, *(maps for level in reversed(details) for maps in level)])
    np.testing.assert_allclose(np.sort(features.reshape(10, -1)), np.sort(expected.reshape(10, -1)), atol=1e-6)
    assert np.square(features).sum() == pytest.approx(x.square().sum().item(), rel=1e-5)


def test_bands_lie_over_the_detail_that_causes_them():
    x = torch.zeros(1, 1, 129, 129)
    x[..., 64, 64] = 1
    energy = build(wavelet="db8")(x).features[0].square()
    for profile in (energy.sum(1), energy.sum(2)):
        assert ((profile * torch.arange(129)).sum(1) / profile.sum(1) - 64).abs().max() < 1
