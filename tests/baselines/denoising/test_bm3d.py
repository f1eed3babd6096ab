import sys

import pytest
import skimage.data
import torch

import harness

pytest.importorskip("deepinv")
pytest.importorskip("ptwt")


def bm3d(channels=1, noise_level=25):
    return harness.build("model", "bm3d", in_channels=channels, out_channels=channels, noise_level=noise_level)


def psnr(output, clean):
    return float(-10 * (output - clean).square().mean().log10())


def noisy(clean):
    return clean + torch.randn(clean.shape, generator=torch.Generator().manual_seed(0)) * 25 / 255


def test_known_score_on_a_photo():
    clean = torch.from_numpy(skimage.data.camera()[None, None, 100:164, 200:264]) / 255
    assert psnr(bm3d()(noisy(clean)), clean) == pytest.approx(28.91, abs=0.02)


def test_colour_beats_filtering_each_channel_alone():
    clean = torch.from_numpy(skimage.data.astronaut()[80:128, 180:228]).permute(2, 0, 1)[None] / 255
    apart = bm3d()(noisy(clean).transpose(0, 1)).transpose(0, 1)
    assert psnr(bm3d(3)(noisy(clean)), clean) > psnr(apart, clean) + 1


@pytest.mark.parametrize("channels", [1, 3])
def test_a_saturated_region_gets_no_black_holes(channels):
    x = torch.cat([torch.rand(1, channels, 64, 32), torch.ones(1, channels, 64, 32)], 3)
    assert bm3d(channels)(x)[..., 40:].min() > 0.98


def test_noise_on_black_is_not_mistaken_for_holes():
    assert bm3d()(noisy(torch.zeros(1, 1, 48, 48))).std() < 0.005


@pytest.mark.parametrize("size", [(1, 1), (3, 20)])
def test_an_image_smaller_than_a_patch(size):
    x = torch.full((2, 1, *size), 0.5)
    torch.testing.assert_close(bm3d()(x), x, atol=1e-2, rtol=0)


def test_it_is_not_trained_and_needs_noise():
    assert not list(bm3d().parameters())
    with pytest.raises(harness.InputError, match="above 0"):
        bm3d(noise_level=0)


@pytest.mark.parametrize("missing", ["deepinv.models", "ptwt"])
def test_a_missing_extra_names_its_remedy(monkeypatch, missing):
    monkeypatch.delitem(sys.modules, "harness_baselines.denoising.bm3d_filter", raising=False)
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(harness.Unavailable, match=r'pip install "\.\[bm3d\]"'):
        bm3d()


@pytest.mark.cuda
def test_a_gpu_scores_as_the_cpu_does():
    clean = torch.from_numpy(skimage.data.camera()[None, None, 100:164, 200:264]) / 255
    on_gpu = bm3d().cuda()(noisy(clean).cuda()).cpu()
    assert psnr(on_gpu, clean) == pytest.approx(psnr(bm3d()(noisy(clean)), clean), abs=0.05)
