import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import harness
from harness.data.survey import Image, ImageSet
from harness.plan.splits import divide, subset
from harness.suite.suite import DataChoice
from harness.suite.tables import Limit, Split


def images(count, group=lambda n: None, pixels=str):
    samples = [harness.Sample(str(n), Path(str(n)), group=group(n)) for n in range(count)]
    return ImageSet("set", [Image(f"set/{n}", sample, pixels(n), str(n)) for n, sample in enumerate(samples)])


def divided(train, folds=None, tested=(), **split):
    return divide({"train": [train], "val": [], "test": list(tested)}, DataChoice({}, folds, Split(**split), Limit()))


def labels(each):
    return {image.label for image in each.images}


def test_a_split_is_a_seeded_partition():
    division = divided(images(50), val=0.1, test=0.2)
    parts = [labels(each) for each in (division.train, division.val, division.sets["test"][0])]
    assert [len(part) for part in parts] == [35, 5, 10]
    assert len(set.union(*parts)) == 50
    assert labels(divided(images(50), val=0.1, test=0.2).val) == parts[1]
    assert labels(divided(images(50), val=0.1, test=0.2, seed=1).val) != parts[1]


def test_folds_keep_groups_and_copies_on_one_side():
    everything = images(40, group=lambda n: f"patient {n // 4}", pixels=lambda n: str(n % 39))
    folds = divided(everything, folds=3).folds
    assert sorted(label for fold in folds for label in labels(fold.held_out)) == sorted(labels(everything))
    for fold in folds:
        for mark in (lambda image: image.sample.group, lambda image: image.pixels):
            assert not set(map(mark, fold.train.images)) & set(map(mark, fold.held_out.images))


def test_a_group_in_both_train_and_test_is_refused():
    with pytest.raises(harness.InputError, match="share 1 groups"):
        divided(images(4, lambda n: "a"), tested=[images(2, lambda n: "a", lambda n: f"other {n}")])


def test_fractions_are_nested():
    small, large = (labels(subset(images(100), fraction, seed=3)) for fraction in (0.1, 0.5))
    assert (len(small), len(large)) == (10, 50)
    assert small < large


def test_a_training_image_in_the_test_set_is_named_and_not_scored(run_tiny):
    cv2.imwrite("test/copy.bmp", cv2.imread("train/2.png"))
    shutil.copy("test/0.png", "test/again.png")
    cube = run_tiny()
    marked = dict(zip(cube.image.values, cube.duplicate_of.values, strict=True))
    assert {k: v for k, v in marked.items() if v} == {"test/copy.bmp": "train/2.png", "test/again.png": "test/0.png"}
    honest = float(cube.psnr.sel(model="identity").where(cube.duplicate_of == "").mean())
    table = Path("out/table.md").read_text("utf-8")
    assert f"{honest:.2f}" in table
    assert "copy.bmp" in Path("out/report.html").read_text("utf-8")


@pytest.mark.usefixtures("without_figures")
def test_cross_validation_scores_each_image_once(run_tiny, stored):
    cube = run_tiny("data.folds=3").sel(model="net", seed=0)
    scored = np.isfinite(cube.psnr).sum("fold")
    assert scored.where(cube.split == "cv", drop=True).values.tolist() == [1] * 6
    assert scored.where(cube.split == "test", drop=True).values.tolist() == [3] * 3
    assert len(stored("trainings")) == 3
    assert (cube.duplicate_of == "").all()
