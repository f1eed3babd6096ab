from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import harness

CPU = torch.device("cpu")


def sample(pixels, name="x.png", **others):
    cv2.imwrite(name, pixels)
    return harness.Sample(name, Path(name), **others)


def case(pixels, **options):
    return harness.build("task", "denoising", **options).case(sample(pixels), torch.Generator().manual_seed(0))


def test_the_standard_protocol_leaves_noise_unclipped_and_rounds_the_output():
    black = case(np.zeros((300, 200), np.uint8))
    assert black.input.shape == (1, 300, 200)
    assert black.input.std() == pytest.approx(25 / 255, rel=0.01)
    finish, output = harness.build("task", "denoising").finish, torch.tensor([-1, 0.501, 2])
    assert (finish(output, black) * 255).tolist() == [0, 128, 255]
    assert finish(output, case(np.zeros((2, 2), np.uint16)))[1] == pytest.approx(0.501, abs=1e-5)


def test_the_paper_protocol_takes_the_centre_of_a_resize_and_clips_the_noise():
    ramp = case(np.tile(np.linspace(0, 65535, 960).astype(np.uint16), (50, 1)), protocol="paper", sigma=100)
    assert ramp.target.shape == (1, 128, 128)
    assert ramp.target[0, 0, [0, -1]].tolist() == pytest.approx([176 / 479, 303 / 479], abs=1e-3)
    assert (ramp.input.min(), ramp.input.max()) == (0, 1)


@pytest.mark.parametrize("level", [0.2, 0.8])
def test_noise_that_depends_on_the_signal(level):
    flat = np.full((300, 300), round(level * 255), np.uint8)
    assert case(flat, noise="speckle", sigma=51).input.std() == pytest.approx(0.2 * level, rel=0.02)
    shot = case(flat, noise="poisson_gaussian", photons=50, sigma=25.5).input
    assert (shot.mean(), shot.var()) == pytest.approx((level, level / 50 + 0.01), rel=0.02)


def test_crops_come_in_all_eight_symmetries():
    batches = harness.build("task", "denoising").batches([sample(np.arange(4, dtype=np.uint8).reshape(2, 2))], 2, CPU)
    assert len(batches([0] * 200, torch.Generator())[1].unique(dim=0)) == 8


def test_a_small_image_is_mirrored_up_to_the_crop_and_noise_levels_span_their_range():
    batches = harness.build("task", "denoising", train_sigma=[10, 50]).batches(
        [sample(np.zeros((1, 3), np.uint8))], 64, CPU
    )
    inputs, targets = batches([0] * 100, torch.Generator())
    levels = inputs.std((1, 2, 3)) * 255
    assert targets.shape == (100, 1, 64, 64)
    assert 9 < levels.min() < 14 < 46 < levels.max() < 52


def test_real_pairs_are_cropped_together_and_get_no_more_noise():
    clean = np.random.default_rng(0).integers(0, 200, (20, 20), dtype=np.uint8)
    pair, task = (
        sample(clean, noisy=sample(clean + 51, "noisy.png").image),
        harness.build("task", "denoising", noise="real"),
    )
    inputs, targets = task.batches([pair], 8, CPU)([0] * 4, torch.Generator())
    torch.testing.assert_close(inputs, targets + 0.2)
    with pytest.raises(harness.InputError, match='set noise = "real"'):
        harness.build("task", "denoising").check(pair)


@pytest.mark.real_data
@pytest.mark.usefixtures("without_figures")
@pytest.mark.parametrize(
    ("overrides", "psnr", "tolerance"), [(["data.test=set12"], 30.42, 0.05), (["task.protocol=paper"], 29.5, 0.15)]
)
def test_the_published_dncnn_scores_what_is_reported(overrides, psnr, tolerance):
    cube = harness.run("bsd68_sigma25", budget="quick", only=["dncnn"], overrides=overrides, quiet=True)
    score = -10 * np.log10((10 ** (-cube.psnr / 10)).mean()) if cube.pooled.item() else cube.psnr.mean()
    assert float(score) == pytest.approx(psnr, abs=tolerance)


@pytest.mark.parametrize(("dtype", "suffix"), [(np.uint8, ".jpg"), (np.uint16, ".png"), (np.float32, ".tif")])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_large_photo_is_decoded_once_and_gives_the_same_crops(monkeypatch, dtype, suffix, channels):
    pixels = np.random.default_rng(0).random((1030, 1040, 3)) * (1 if dtype == np.float32 else np.iinfo(dtype).max)
    photo = sample(pixels.astype(dtype), f"x{suffix}")

    def crops(**cache):
        task = harness.build("task", "denoising", channels=channels, **cache)
        return task.batches([photo], 32, CPU)([0] * 8, torch.Generator().manual_seed(0)).target

    expected = crops()
    harness.build("task", "denoising", channels=channels, cache=Path("cache")).check(photo)
    monkeypatch.setattr(harness, "read_image", None)
    assert torch.equal(crops(cache=Path("cache")), expected)
