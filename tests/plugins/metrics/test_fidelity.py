import pytest
import torch
from skimage.metrics import structural_similarity

import harness

psnr, ssim, mse = (harness.build("metric", name) for name in ("psnr", "ssim", "mse"))


def test_psnr_of_a_noisy_black_image():
    black = torch.zeros(1, 512, 512)
    noisy = torch.randn_like(black) * 25 / 255
    assert psnr(noisy, black, None) == pytest.approx(20.17, abs=0.04)
    assert psnr(noisy.clamp(0, 1), black, None) == pytest.approx(23.18, abs=0.06)


def test_constant_errors():
    black = torch.zeros(1, 4, 4)
    assert [psnr(black + error, black, None) for error in (0.1, 0.01, 0)] == pytest.approx([20, 40, 200])
    assert mse(black + 0.1, black, None) == pytest.approx(0.01)


@pytest.mark.parametrize("channels", [1, 3])
def test_ssim_equals_that_of_scikit_image(channels):
    ramp = torch.linspace(0, 1, 50).expand(channels, 37, 50)
    noisy = ramp + 0.1 * torch.randn(ramp.shape)
    settings = {
        "gaussian_weights": True,
        "sigma": 1.5,
        "use_sample_covariance": False,
        "data_range": 1,
        "channel_axis": 0,
    }
    assert ssim(noisy, ramp, None) == pytest.approx(
        structural_similarity(noisy.numpy(), ramp.numpy(), **settings), abs=1e-5
    )


@pytest.mark.parametrize("metric", [psnr, ssim])
def test_a_valid_rectangle_scores_as_its_crop(metric):
    x, y, valid = torch.rand(1, 30, 30), torch.rand(1, 30, 30), torch.zeros(30, 30, dtype=torch.bool)
    valid[4:, :20] = True
    assert metric(x, y, valid) == pytest.approx(metric(x[:, 4:, :20], y[:, 4:, :20], None))


@pytest.mark.parametrize("size", [(1, 1), (2, 40), (10, 10)])
def test_ssim_of_tiny_images(size):
    x = torch.rand(1, *size)
    assert ssim(x, x, None) == pytest.approx(1)
    assert ssim(x / 2, x, None) < 0.9
