from pathlib import Path

import cv2
import numpy as np
import pytest
from harness_plugins.tasks.segmentation.masks import IGNORED, read_mask
from PIL import Image

import harness

DISC = cv2.circle(np.zeros((48, 64), np.uint8), (30, 22), 15, 1, -1)
THREE = DISC + cv2.circle(np.zeros_like(DISC), (30, 22), 7, 1, -1)


def saved(content, name="mask.png", **options):
    (content if isinstance(content, Image.Image) else Image.fromarray(content)).save(name, **options)
    return Path(name)


def with_palette(indices, colours):
    image = Image.fromarray(indices)
    image.putpalette(colours)
    return image


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (DISC, "m.png"),
        (DISC * 255, "m.png"),
        (DISC * 255, "m.bmp"),
        (DISC > 0, "m.png"),
        (DISC > 0, "m.tif"),
        (np.dstack([DISC] * 3), "m.png"),
        (np.dstack([DISC * 255] * 3), "m.png"),
        (np.dstack([DISC * 255] * 4), "m.png"),
        (np.dstack([DISC * 255] * 2), "m.png"),
        (DISC.astype(np.uint16) * 65535, "m.png"),
        (DISC.astype(np.int32), "m.tif"),
        (DISC.astype(np.float32), "m.tif"),
        (with_palette(DISC, [0, 0, 0, 128, 0, 0]), "m.png"),
        (with_palette(1 - DISC, [255, 255, 255, 0, 0, 0]), "m.png"),
    ],
)
def test_every_way_to_store_a_binary_mask_reads_the_same(content, name):
    np.testing.assert_array_equal(read_mask(saved(content, name), 2, None), DISC)


def test_sixteen_bit_colour_keeps_its_low_bits():
    cv2.imwrite("m.png", np.dstack([THREE.astype(np.uint16)] * 3))
    np.testing.assert_array_equal(read_mask(Path("m.png"), 3, None), THREE)


def test_a_palette_gives_its_indices():
    path = saved(with_palette(THREE, [255, 255, 255, 0, 200, 0, 10, 10, 10]))
    np.testing.assert_array_equal(read_mask(path, 3, None), THREE)


@pytest.mark.parametrize("quality", [50, 75, 95])
def test_a_jpeg_mask_is_cut_at_half(quality):
    np.testing.assert_array_equal(read_mask(saved(DISC * 255, "m.jpg", quality=quality), 2, None), DISC)


def test_an_anti_aliased_mask_is_cut_at_half():
    soft = cv2.GaussianBlur(DISC * 255, (3, 3), 0)
    np.testing.assert_array_equal(read_mask(saved(soft), 2, None), soft >= 128)


@pytest.mark.parametrize(("dtype", "ignore"), [(np.uint8, 255), (np.uint8, 7), (np.int32, -1)])
def test_the_ignore_label(dtype, ignore):
    path = saved(np.where(THREE == 2, ignore, DISC.astype(int)).astype(dtype), "m.tif")
    np.testing.assert_array_equal(read_mask(path, 2, ignore), np.where(THREE == 2, IGNORED, DISC))


@pytest.mark.parametrize(
    ("content", "name", "classes", "ignore", "message"),
    [
        (THREE, "m.png", 2, None, "values 0, 1, 2, but classes = 2"),
        (np.uint8([0, 128, 255])[THREE], "m.png", 2, None, "values 0, 128, 255"),
        (np.uint8([0, 1, 255])[THREE], "m.png", 2, None, "`ignore`"),
        (DISC * 255, "m.png", 3, None, "allows 0 to 2"),
        (DISC, "m.jpg", 2, None, "white on black"),
        (np.uint8([0, 128, 255])[THREE], "m.jpg", 2, None, "white on black"),
        (THREE, "m.jpg", 3, None, "JPEG changes class indices"),
        (np.dstack([DISC * 255, 0 * DISC, 0 * DISC]), "m.png", 2, None, "colours"),
        (np.dstack([0 * DISC] * 3 + [DISC * 255]), "m.png", 2, None, "transparency"),
        (np.full_like(DISC, 255), "m.png", 2, 255, "nothing to score"),
        (np.where(DISC, np.nan, 0).astype(np.float32), "m.tif", 2, None, "nan"),
    ],
)
def test_doubtful_masks_are_named(content, name, classes, ignore, message):
    with pytest.raises(harness.InputError, match=f"{name}: .*{message}"):
        read_mask(saved(content, name), classes, ignore)


def test_a_truncated_mask_is_named():
    path = saved(DISC)
    path.write_bytes(path.read_bytes()[:80])
    with pytest.raises(harness.InputError, match=r"mask\.png: not a readable mask"):
        read_mask(path, 2, None)
