import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import harness

CPU = torch.device("cpu")


def task(**options):
    return harness.build("task", "segmentation", cache=Path("cache"), **{"size": 32} | options)


def corner(height=60, width=90, value=255):
    mask = np.zeros((height, width), np.uint8)
    mask[height // 6 : height // 2, width // 6 : width // 2] = value
    return mask


def sample(mask=None, image=None):
    mask = corner() if mask is None else mask
    Image.fromarray(np.where(mask > 0, 200, 40).astype(np.uint8) if image is None else image).save("image.png")
    Image.fromarray(mask).save("mask.png")
    return harness.Sample("image.png", Path("image.png"), Path("mask.png"))


def bright_is_object(image):
    return torch.cat([torch.zeros_like(image[:1]), image[:1] - 120 / 255])


def batch(chosen, one, count=16, crop=None, seed=0, device=CPU):
    return chosen.batches([one], crop, device)([0] * count, torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("channels", [1, 3])
def test_the_network_sees_one_size_and_is_scored_at_the_masks(channels):
    chosen, one = task(channels=channels), sample()
    case = chosen.case(one, torch.Generator())
    assert (case.input.shape, case.valid) == ((channels, 32, 32), None)
    assert torch.equal(case.target[0], torch.from_numpy(corner(value=1)).long())
    finished = chosen.finish(bright_is_object(case.input), case)
    assert (finished.shape, finished.dtype) == (case.target.shape, torch.int64)
    assert (finished != case.target).sum() < 30
    for stored_channels in (1, 3):
        image = harness.read_image(one.image, stored_channels).pixels
        assert torch.equal(chosen.predict(bright_is_object, image), finished)


def test_finishing_is_the_argmax_of_the_resized_logits():
    logits = torch.randn(5, 8, 8)
    expected = torch.nn.functional.interpolate(logits[None], (21, 34), mode="bilinear").argmax(1)
    assert torch.equal(task(classes=5).finish(logits, harness.Case(logits, expected)), expected)


def test_a_single_pixel():
    case = task().case(sample(np.uint8([[255]])), torch.Generator())
    assert task().finish(bright_is_object(case.input), case).tolist() == case.target.tolist() == [[[1]]]


def test_a_turned_photo_lines_up_with_its_upright_mask():
    one = sample()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(one.image).transpose(Image.Transpose.ROTATE_90).save("turned.jpg", exif=exif, quality=100)
    turned = task().case(harness.Sample("turned.jpg", Path("turned.jpg"), one.mask), torch.Generator())
    torch.testing.assert_close(turned.input, task().case(one, torch.Generator()).input, atol=0.01, rtol=0)


def test_ignored_pixels_are_marked_in_cases_and_batches():
    mask = corner(32, 32, value=2)
    mask[:4] = 9
    chosen, one = task(classes=3, ignore=9, augment="none"), sample(mask)
    case = chosen.case(one, torch.Generator())
    assert np.array_equal(case.valid, mask != 9) and np.array_equal(case.target[0], mask * (mask != 9))
    assert np.array_equal(batch(chosen, one)[1][0, 0], np.where(mask == 9, -1, mask.astype(int)))
    assert batch(task(classes=3, ignore=9), one)[1].unique().tolist() == [-1, 0, 2]


@pytest.mark.parametrize("augment", ["full", "upright", "none"])
@pytest.mark.parametrize(("crop", "side"), [(None, 64), (40, 40), (100, 64)])
def test_image_and_mask_move_together(augment, crop, side):
    images, masks = batch(task(size=64, augment=augment), sample(corner(64, 64)), crop=crop)
    assert (images.shape, masks.shape, masks.dtype) == ((16, 1, side, side),) * 2 + (torch.int64,)
    middle = (images.amin((2, 3), keepdim=True) + images.amax((2, 3), keepdim=True)) / 2
    assert ((images > middle) != masks)[masks.any((1, 2, 3))].float().mean() < 0.002
    assert images.min() >= 0 and images.max() <= 1


def test_upright_keeps_left_and_right():
    mask = np.ones((32, 32), np.uint8)
    mask[:, 16:] = 2
    left = {how: batch(task(classes=3, augment=how), sample(mask), 64)[1][:, 0, 16, 8] for how in ("upright", "full")}
    assert (left["upright"].unique().tolist(), left["full"].unique().tolist()) == ([1], [1, 2])


def test_known_values_of_a_batch_whatever_the_global_seed_and_precision():
    images, masks = batch(task(channels=3), sample())
    torch.manual_seed(5)
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(batch(task(channels=3), sample())[0], images)
    assert (images.mean().item(), masks.sum().item()) == pytest.approx((0.22878, 2019), rel=1e-3)


def test_a_photo_is_resized_once_and_again_when_it_changes(monkeypatch):
    one = sample()
    task().check(one)
    with monkeypatch.context() as patch:
        patch.setattr(harness, "read_image", None)
        assert batch(task(augment="none"), one)[0].max() == pytest.approx(200 / 255)
    changed = sample(image=np.full((60, 90), 51, np.uint8))
    assert task().case(changed, torch.Generator()).input.max() == pytest.approx(0.2)


def test_bad_samples_are_named():
    with pytest.raises(harness.InputError, match=r"mask\.png: the mask is 90×60, but image\.png is 45×30"):
        task().check(sample(image=corner(30, 45)))
    with pytest.raises(harness.InputError, match=r"image\.png: segmentation needs a mask"):
        task().check(harness.Sample("image.png", Path("image.png")))


def test_ignoring_the_object_is_refused():
    with pytest.raises(harness.InputError, match="If 255 marks the object"):
        batch(task(ignore=255), sample())
    with pytest.raises(harness.InputError, match="one of the classes"):
        task(ignore=1)


def test_another_device_gets_its_next_batch_loaded_by_another_thread(monkeypatch):
    readers = []
    monkeypatch.setattr(
        "harness_plugins.tasks.segmentation.batches.load_file",
        lambda path: (readers.append(threading.current_thread()), load_file(path))[1],
    )
    batches = task().batches([sample()], None, torch.device("meta"))
    batches.prepare([0, 0])
    for _ in range(2):
        images, masks = batches([0, 0], torch.Generator())
    assert (len(images), masks.device.type) == (2, "meta")
    assert len(readers) == 2
    assert threading.current_thread() not in readers


@pytest.mark.cuda
def test_batches_on_a_gpu_are_the_same():
    images, masks = batch(task(), sample())
    gpu_images, gpu_masks = batch(task(), sample(), device=torch.device("cuda"))
    torch.testing.assert_close(gpu_images.cpu(), images, atol=1e-4, rtol=0)
    assert (gpu_masks.cpu() != masks).float().mean() < 1e-3


@pytest.mark.parametrize("encoder", [plugin.name for plugin in harness.Registry().plugins("encoder")])
def test_every_encoder_can_be_trained_to_segment(encoder):
    chosen = task(classes=3, size=64)
    images, masks = batch(chosen, sample(corner(value=2)), count=2)
    model = harness.build("model", "m6", **chosen.model_arguments, encoder=encoder, width=4)
    harness.build("loss", "dice")(harness.prediction_of(model, images), masks).backward()
    assert 0 < model.head.weight.grad.abs().sum() < torch.inf


@pytest.mark.usefixtures("without_figures")
@pytest.mark.parametrize("damage", [lambda old: old[:-9], lambda old: b"", lambda old: old[:-1] + b"\7"])
def test_a_damaged_copy_is_named_set_aside_and_made_again(write_scans, caplog, damage):
    Path("masks.toml").write_text(f"""
        task = {{ name = "segmentation", size = 16 }}
        data = {{ train = {write_scans("scans", [np.tri(16)] * 4)}, split.test = 0.3 }}
        train = {{ steps = 2, batch = 4 }}
        models.m6 = {{ width = 2, encoder = {{ J = 1, L = 2 }} }}
    """)
    expected = harness.run("masks.toml", quiet=True).dice
    for kind in ("trainings", "evaluations"):
        shutil.rmtree(f"results/store/{kind}")
    for path in (copies := list(Path("results/store/cache").rglob("*.safetensors"))):
        path.write_bytes(damage(path.read_bytes()))
    assert harness.run("masks.toml", quiet=True).dice.equals(expected)
    assert all(f"{path.name} is damaged" in caplog.text and path.with_suffix(".damaged").exists() for path in copies)
