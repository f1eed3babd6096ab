from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
import torch

import harness

RANDOM = np.random.default_rng(0)


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


@pytest.mark.parametrize(
    ("channels", "dtype", "suffix"),
    [(n, dtype, ".png") for n in (1, 3, 4) for dtype in (np.uint8, np.uint16)]
    + [(n, np.float32, ".tif") for n in (1, 3)],
)
def test_size_depth_and_alpha_are_kept(command, channels, dtype, suffix):
    pixels = (RANDOM.random((5, 9, channels)) * (1 if dtype == np.float32 else np.iinfo(dtype).max)).astype(dtype)
    cv2.imwrite(f"x{suffix}", pixels)
    assert command("predict", "identity", f"x{suffix}", "--out", "out").status == 0
    np.testing.assert_array_equal(read(f"out/x{suffix}"), pixels.squeeze(), strict=True)


def test_alpha_turns_upright_with_the_image(command):
    rgba, exif = RANDOM.integers(0, 256, (4, 6, 4), dtype=np.uint8), PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(rgba).save("x.png", exif=exif)
    command("predict", "identity", "x.png", "--out", "out")
    np.testing.assert_array_equal(PIL.Image.open("out/x.png"), np.rot90(rgba, -1))


def test_equal_names_get_outputs_of_their_own(command):
    names = ["in/a.png", "in/a.jpg", "in/a.jpg.png", "in/sub/a.bmp", "in/Été 1.JPG", "more/in/a.png"]
    for value, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.new("L", (8, 8), 40 * value).save(name)
    assert command("predict", "identity", "in", "more/in", "--out", "out").status == 0
    assert sorted(read(path).mean() for path in Path("out").rglob("*.png")) == [40 * n for n in range(len(names))]
    assert read("out/in/sub/a.png").mean() == 120


def test_an_input_is_never_overwritten(command, write_photos):
    write_photos("in", 2)
    Path("link").symlink_to("in")
    for out in ("in", "link"):
        ended = command("predict", "identity", "in", "--out", out)
        assert ended.status == 2
        assert "would be overwritten" in ended.err


def test_it_goes_on_past_a_bad_file(command, write_photos):
    write_photos("in", 3)
    Path("in/1.png").write_bytes(b"not an image")
    ended = command("predict", "identity", "in", "--out", "out")
    assert (ended.status, sorted(path.name for path in Path("out").iterdir())) == (1, ["0.png", "2.png"])
    assert "1.png: not a whole image" in ended.err


@pytest.mark.parametrize(
    ("model", "message"), [("m6", "must be trained first"), ("dncnn25", "Did you mean"), ("in", "model.json")]
)
def test_a_model_that_cannot_predict_is_refused(command, write_photos, model, message):
    write_photos("in", 1)
    ended = command("predict", model, "in", "--out", "out")
    assert ended.status == 2
    assert message in ended.err


@pytest.mark.usefixtures("without_figures")
def test_the_command_and_the_loaded_module_agree(command, run_tiny):
    run_tiny()
    command("predict", "out/models/net/seed-0", "test/0.png", "--out", "clean")
    with torch.no_grad():
        expected = harness.load_model("out/models/net/seed-0")(harness.read_image(Path("test/0.png")).pixels[None])
    np.testing.assert_array_equal(read("clean/0.png"), expected[0, 0].clamp(0, 1).mul(255).round())


@pytest.mark.usefixtures("without_figures")
def test_a_segmenter_writes_masks_at_the_size_of_the_input(command, write_photos):
    write_photos("scans", 12)
    Path("masks").mkdir()
    for path in Path("scans").iterdir():
        cv2.imwrite(f"masks/{path.name}", (read(path) > 128).astype(np.uint8))
    Path("suite.toml").write_text("""
        task = { name = "segmentation", size = 16, augment = "none" }
        data = { train = { name = "folder", path = "scans", masks = "masks" }, split.test = 0.2 }
        train = { steps = 150, batch = 4, lr = 0.02 }
        models.m6 = { width = 8, encoder = { J = 1, L = 2 } }
    """)
    harness.run("suite.toml", "out", quiet=True)
    assert command("predict", "out/models/m6/seed-0", "scans", "--out", "found").status == 0
    assert set(np.unique(read("found/0.png"))) == {0, 255}
    assert (read("found/0.png") // 255 == read("masks/0.png")).mean() > 0.8


def test_a_file_that_the_harness_did_not_write_is_never_replaced(command, write_photos):
    write_photos("album", 2)
    PIL.Image.new("L", (8, 8)).save("album/0.jpg")
    original = Path("album/0.png").read_bytes()
    ended = command("predict", "identity", "album/0.jpg", "--out", "album")
    assert (ended.status, Path("album/0.png").read_bytes()) == (2, original)
    assert "0.png would be overwritten" in ended.err


@pytest.mark.parametrize(("name", "dtype"), [("x.png", np.uint8), ("x.tif", np.float32)])
def test_its_own_results_are_replaced_unless_they_were_edited(command, name, dtype):
    cv2.imwrite(name, np.ones((4, 4), dtype))
    assert [command("predict", "identity", name, "--out", "out").status for _ in range(2)] == [0, 0]
    assert np.asarray(PIL.Image.open(f"out/{name}")).tolist() == [[1] * 4] * 4
    Path("out", name).write_bytes(Path("out", name).read_bytes().replace(b"\4", b"\5", 1))
    assert command("predict", "identity", name, "--out", "out").status == 2


def test_results_within_the_inputs_are_no_inputs(command, write_photos):
    write_photos("album", 2)
    for _ in range(2):
        assert "Wrote 2 of 2" in command("predict", "identity", "album", "--out", "album/clean").out
    assert len(harness.list_images(Path("album/clean"))) == 2
