import json
import shutil
from pathlib import Path

import cv2
import harness_suites
import numpy as np
import pytest
from harness_plugins.datasets.isic_archives import ISIC2017, ISIC2018

import harness

SUITES = Path(harness_suites.__file__).parent


def draw(image, mask, seed):
    """A bright disc on noise."""
    chance = np.random.default_rng(seed)
    disc = cv2.circle(np.zeros((36, 48), np.uint8), chance.integers(12, 26, 2).tolist(), 9, 255, -1)
    for path, pixels in ((image, disc // 2 + chance.integers(60, size=disc.shape, dtype=np.uint8)), (mask, disc)):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), pixels)


def run(suite, *overrides, **options):
    return harness.run(suite, out="out", budget="smoke", overrides=overrides, quiet=True, **options)


@pytest.fixture
def own():
    for number in range(12):
        name = f"patient{number // 2}/{number % 2}"
        draw(f"scans/images/{name}.jpg", f"scans/masks/{name}_mask.png", number)
    return shutil.copy(SUITES / "own_segmentation.toml", "mine.toml")


@pytest.mark.parametrize("suite", sorted(path.stem for path in SUITES.glob("isic*.toml")))
def test_the_isic_suites_run_on_stand_ins(suite, monkeypatch):
    if suite in ("isic2017", "isic2018"):
        pytest.importorskip("monai")
    for first, split in ((0, "train"), (10, "val"), (20, "test")):
        places = [[file.path.removesuffix(".zip") for file in year[split][1:]] for year in (ISIC2017, ISIC2018)]
        for photos, masks in [*places, (f"isic2017_256/{split}/images", f"isic2017_256/{split}/masks")]:
            for number in range(first, first + 5):
                draw(f"data/{photos}/ISIC_{number:07}.jpg", f"data/{masks}/ISIC_{number:07}_segmentation.png", number)
    monkeypatch.setenv("HARNESS_DATA", "data")
    cube = run(suite)
    assert set(cube.status.values.flat) <= {"done", "left out"}
    done = cube.sel(model=(cube.status == "done").all([dim for dim in cube.status.dims if dim != "model"]))
    assert (done.hd95.count([dim for dim in cube.hd95.dims if dim != "model"]) == cube.sizes["image"]).all()
    assert done.train_dice.drop_sel(model="all object", errors="ignore").notnull().all()
    assert json.loads(cube.attrs["reported"]) == []


def test_the_template_learns_and_follows_a_moved_mask(own):
    cube = run(
        own,
        "train = { steps = 60, batch = 4, lr = 0.02, validations = 2, precision = 'float32' }",
        "models.m6.encoder = { J = 1, L = 2 }",
        "perturbations = [{ name = 'translate', pixels = 6 }]",
        only=["m6"],
    ).sel(model="m6")
    still, unmoved, moved = cube.dice.mean(["seed", "image"]).values
    assert min(still, moved, cube.train_dice.item()) > 0.9
    assert unmoved < 0.6


def test_a_patient_is_held_out_whole(own):
    cube = run(own, "data.train.groups = 'subfolder'", "data.split.test = 0", "data.folds = 2", only=["m6"])
    fold_of = cube.dice.sel(model="m6", seed=0).notnull().argmax("fold").to_series()
    assert set(fold_of) == {0, 1}
    assert (fold_of.groupby(lambda label: label.split("/")[1]).nunique() == 1).all()


def test_a_bad_mask_stops_the_run_before_training(own):
    cv2.imwrite("scans/masks/patient3/0_mask.png", np.full((36, 48), 2, np.uint8))
    with pytest.raises(harness.InputError, match=r"patient3/0_mask\.png: it holds the values 2"):
        run(own)


@pytest.mark.real_data
def test_the_copies_in_the_resized_set_are_found():
    everything = "data.limit = { train = 2000, val = 150, test = 600 }"
    cube = run("isic2017_256", everything, "task.size = 8", "metrics = ['dice']", "train.validations = 1", only=["m6"])
    assert {tuple(Path(label).stem for label in pair) for pair in json.loads(cube.attrs["duplicates"])} == {
        ("train_0360", "val_0073"),
        ("train_0087", "test_0465"),
        ("train_0126", "test_0504"),
        ("val_0084", "test_0487"),
        ("test_0035", "test_0486"),
        ("test_0462", "test_0579"),
    }
