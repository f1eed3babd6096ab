import json
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data

import harness
from harness.data.likeness import NearCopies, likeness_of

pytestmark = pytest.mark.usefixtures("without_figures")
PHOTO = skimage.data.camera()[40:240, 130:390]
COPIES = {
    "mirrored.png": PHOTO[:, ::-1],
    "turned.png": np.rot90(PHOTO),
    "smaller.png": cv2.resize(PHOTO, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA),
    "larger.png": cv2.resize(PHOTO, (400, 400)),
    "compressed.jpg": PHOTO,
    "deep.png": PHOTO.astype(np.uint16) * 256,
    "all at once.jpg": cv2.resize(PHOTO.T, None, fx=0.7, fy=0.7),
}


def marked(cube):
    return {image: of for image, of in zip(cube.image.values, cube.duplicate_of.values, strict=True) if of}


def test_near_copies_of_a_training_image_are_named_and_left_out(run_tiny):
    cv2.imwrite("train/photo.png", PHOTO)
    for name, pixels in (COPIES | {"another part.png": skimage.data.camera()[90:290, 170:430]}).items():
        cv2.imwrite(f"test/{name}", pixels)
    expected = dict.fromkeys((f"test/{name}" for name in COPIES), "train/photo.png")
    assert marked(run_tiny()) == expected
    assert harness.compare("out").images.tolist() == [4, 4]
    reused = run_tiny("models.old.weights=out/models/net/seed-0", only=["old"], out="reused")
    assert marked(reused) == dict.fromkeys(expected, "a training image of net/seed-0")


def test_under_cross_validation_a_near_copy_counts_only_if_its_twin_is_held_out_with_it(run_tiny):
    for name, pixels in COPIES.items():
        cv2.imwrite(f"train/{name}", pixels)
    assert set(marked(run_tiny("data.folds=3"))) == {f"train/{name}" for name in COPIES}
    for name in COPIES:
        Path(f"train/{name}").rename(f"train/photo_{name}")
    assert marked(run_tiny("data.folds=3", "data.train.groups='^([^_]+)'")) == {}


def test_images_that_share_only_their_frame_are_no_copies():
    """As in photos of the retina, where a black frame is far stronger than anything within it."""
    chance, disc = np.random.default_rng(0), cv2.circle(np.zeros((192, 192), np.float32), (96, 96), 90, 1, -1)
    textures = (cv2.resize(chance.normal(0.5, 0.02, (24, 24)).astype(np.float32), disc.shape) for _ in range(50))
    likenesses = [likeness_of(disc * texture) for texture in textures]
    index = NearCopies([*likenesses, likeness_of(disc * 0), likeness_of(disc * 0 + 1)])
    assert [index.of(each) for each in [*likenesses, ""]] == [*([number] for number in range(50)), []]


@pytest.mark.real_data
@pytest.mark.parametrize("weights", ["dncnn_25", "frame_gain_25"])
def test_weights_are_not_tested_on_the_published_set_that_they_were_trained_on(weights, real_data, tiny_suite):
    def run(*overrides):
        return harness.run(
            tiny_suite, only=["old"], overrides=[f"models.old.weights={weights}", *overrides], quiet=True
        )

    cv2.imwrite("test/mirrored.jpg", cv2.imread(str(min((real_data / "bsd400").iterdir())))[::-1])
    assert marked(run()) == {"test/mirrored.jpg": f"a training image of {weights}"}
    with pytest.raises(harness.InputError, match=f"every image of bsd400.*a training image of {weights}"):
        run("data.test=bsd400")


@pytest.mark.real_data
def test_the_published_sets_share_no_image_and_the_shipped_marks_are_bsd400s(real_data):
    def likenesses(*names):
        paths = (path for name in names for path in harness.list_images(real_data / name))
        return [likeness_of(harness.read_image(path, 1).pixels[0].numpy()) for path in paths]

    index = NearCopies(likenesses("bsd400", "bsds500"))
    assert not any(map(index.of, likenesses("bsd68", "set12", "cbsd68")))
    pixels, shipped = zip(*harness.build("dataset", "bsd400", files=harness.DataFiles()).marks, strict=True)
    assert [index.of(likeness)[0] for likeness in shipped] == list(range(400))
    assert sorted(pixels) == json.loads((files("harness_plugins") / "weights/m6_25/model.json").read_text())["seen"]
