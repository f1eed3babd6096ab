import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
import torch

import harness

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("suffix", "dtype"),
    [(suffix, np.uint8) for suffix in ("png", "tif", "bmp", "webp", "ppm")]
    + [(suffix, np.uint16) for suffix in ("png", "tif", "ppm")]
    + [("tif", np.float32)],
)
def test_colour_is_read_at_full_depth_in_rgb_order(suffix, dtype):
    levels = None if dtype == np.float32 else np.iinfo(dtype).max
    rgb = (RANDOM.random((5, 7, 3)) * (levels or 1)).astype(dtype)
    cv2.imwrite(f"x.{suffix}", rgb[..., ::-1], [cv2.IMWRITE_WEBP_QUALITY, 101] * (suffix == "webp"))
    picture = harness.read_image(Path(f"x.{suffix}"))
    assert picture.levels == levels
    np.testing.assert_allclose(picture.pixels.permute(1, 2, 0), rgb / (levels or 1), atol=1e-7)


@pytest.mark.parametrize(
    ("mode", "name"), [("L", "x.pgm"), ("L", "x.jpg"), *((m, "x.png") for m in ("RGB", "RGBA", "LA", "P"))]
)
@pytest.mark.parametrize("channels", [1, 3])
def test_every_mode_gets_the_asked_channels_and_loses_its_alpha(mode, name, channels):
    image = PIL.Image.new("L", (4, 3), 100).convert(mode)
    if "A" in mode:
        image.putalpha(7)
    image.save(name)
    assert torch.equal(harness.read_image(Path(name), channels).pixels, torch.full((channels, 3, 4), 100.0) / 255)


def test_colour_turns_grey_by_bt601():
    PIL.Image.fromarray(np.eye(3, dtype=np.uint8)[None] * 255).save("x.png")
    assert (harness.read_image(Path("x.png"), 1).pixels * 255).round().flatten().tolist() == [76, 150, 29]


def test_a_jpeg_is_upright():
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.repeat([[255] * 8 + [0] * 8], 8, 0).astype(np.uint8)).save("x.jpg", exif=exif)
    pixels = harness.read_image(Path("x.jpg")).pixels[0]
    assert pixels.shape == (16, 8)
    assert pixels[:8].mean() > 0.95 > 0.05 > pixels[8:].mean()


def test_only_images_are_listed():
    images = ["a.jpg", "a.png", "sub/Été 1.JPG", "z.jpeg"]
    for name in [*images, ".DS_Store", "._a.png", "Thumbs.db", "LICENSE.txt", ".ipynb_checkpoints/a.png"]:
        Path("f", name).parent.mkdir(parents=True, exist_ok=True)
        Path("f", name).touch()
    assert harness.list_images(Path("f")) == [Path("f", name) for name in images]


def truncated(suffix):
    content = cv2.imencode(suffix, RANDOM.integers(0, 256, (64, 64), dtype=np.uint8))[1].tobytes()
    return content[: len(content) * 2 // 3]


def huge_png(side):
    content = cv2.imencode(".png", np.zeros((1, 1), np.uint8))[1].tobytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


def tiff(value):
    return cv2.imencode(".tif", np.full((4, 4), value, np.float32))[1].tobytes()


BAD_FILES = {
    "cut.png": (truncated(".png"), "truncated"),
    "cut.jpg": (truncated(".jpg"), "truncated"),
    "cut.tif": (truncated(".tif"), "truncated"),
    "empty.png": (b"", "truncated"),
    "nan.tif": (tiff(np.nan), "NaN"),
    "unscaled.tif": (tiff(200), "Scale float images"),
    "huge.png": (huge_png(60_000), "pixels"),
    "large.png": (huge_png(20_000), "pixels"),
}


def test_bad_files_are_all_named_before_training(command, tiny_suite, stored):
    for name, (content, _) in BAD_FILES.items():
        Path("test", name).write_bytes(content)
    ended = command("run", tiny_suite)
    assert (ended.status, stored("trainings")) == (2, {})
    for name, (_, cause) in BAD_FILES.items():
        assert any(name in line and cause in line for line in ended.err.splitlines()), name


def test_an_empty_folder_is_named(command, tiny_suite):
    Path("empty").mkdir()
    ended = command("run", tiny_suite, "--set", "data.test.path=empty")
    assert ended.status == 2
    assert "empty: the folder holds no image" in ended.err


@pytest.mark.real_data
def test_sample_files_of_every_format(real_data):
    files = {path.name: harness.read_image(path) for path in harness.list_images(real_data / "formats")}
    assert len(files) == 31
    for name, picture in files.items():
        deep = "16" in name
        assert picture.levels == (None if "float" in name or "predictor3" in name else 65535 if deep else 255), name
        assert not deep or (picture.pixels * 65535).round().remainder(257).any(), name
    for one, other in [
        ("basi0g16.png", "basn0g16.png"),
        ("basi2c08.png", "basn2c08.png"),
        ("shapes_lzw.tif", "shapes_uncompressed.tif"),
    ]:
        assert torch.equal(files[one].pixels, files[other].pixels)
    assert (files["shapes_lzw_predictor3.tif"].pixels - files["shapes_lzw.tif"].pixels).abs().mean() < 0.01
    for number in range(3, 9):
        assert (files[f"Portrait_{number}.jpg"].pixels - files["Portrait_2.jpg"].pixels).abs().mean() < 4 / 255
    for path in (real_data / "formats/pngsuite").glob("*0[148].png"):
        expected = np.array(PIL.Image.open(path).convert("RGBA"))[..., :3] / 255
        np.testing.assert_allclose(
            harness.read_image(path, 3).pixels.permute(1, 2, 0), expected, atol=1e-6, err_msg=path.name
        )


def test_links_never_repeat_an_image_or_lead_back_up(write_photos):
    for folder, count in (("data/photos", 3), ("data/photos/sub", 1), ("data/masks", 2), ("elsewhere", 2)):
        write_photos(folder, count)
    links = {"up": "..", "sub/top": "../../..", "self": ".", "a_sub": "sub", "far": "../../elsewhere", "too": "far"}
    for name, target in links.items():
        Path("data/photos", name).symlink_to(target)
    found = [path.relative_to("data/photos").as_posix() for path in harness.list_images(Path("data/photos"))]
    assert found == ["0.png", "1.png", "2.png", "far/0.png", "far/1.png", "sub/0.png"]
