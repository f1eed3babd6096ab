import unicodedata
from pathlib import Path

import pytest

import harness


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def folder(**options):
    return harness.build("dataset", "folder", **options)


def pairs(kind="mask", **options):
    return {s.name: getattr(s, kind).relative_to(Path.cwd()).as_posix() for s in folder(**options).samples()}


def test_images_are_listed_and_the_rest_ignored():
    images = ["a.jpg", "a.png", "b.JPG", "café au lait.jpeg", "sub/a.png"]
    touch(*(f"p/{name}" for name in [*images, ".DS_Store", "._a.png", "Thumbs.db", "LICENSE.txt"]))
    assert [sample.name for sample in folder(path="p").samples()] == images


def test_masks_are_paired_by_name_not_by_order():
    touch("i/1.jpg", "i/10.jpg", "i/2.jpg", "m/1_segmentation.png", "m/10.png", "m/2_MASK.tif", "m/0.png")
    assert pairs(path="i", masks="m") == {
        "1.jpg": "m/1_segmentation.png",
        "10.jpg": "m/10.png",
        "2.jpg": "m/2_MASK.tif",
    }


def test_accents_pair_however_they_are_stored():
    touch("i/é.jpg", f"m/{unicodedata.normalize('NFD', 'é')}.png")
    assert len(pairs(path="i", masks="m")) == 1


@pytest.mark.parametrize(
    ("path", "masks", "image", "mask"),
    [
        ("d", "d", "d/a.png", "d/a_mask.png"),
        ("d", "d/masks", "d/a.png", "d/masks/a.png"),
        ("d", "d/masks", "d/images/a.png", "d/masks/a.png"),
        ("d/images", "d", "d/images/a.png", "d/a.png"),
    ],
)
def test_masks_among_the_images_are_not_images(path, masks, image, mask):
    touch(image, mask)
    assert pairs(path=path, masks=masks) == {image.removeprefix(f"{path}/"): mask}


def test_namesakes_in_subfolders_never_share_a_mask():
    touch("i/p/a.png", "i/q/a.png", "m/p/a.png")
    with pytest.raises(harness.InputError, match=r"q/a\.png: it has no mask"):
        pairs(path="i", masks="m")
    touch("m/q/a.png")
    assert pairs(path="i", masks="m") == {"p/a.png": "m/p/a.png", "q/a.png": "m/q/a.png"}


def test_two_masks_for_one_image_are_refused():
    touch("i/a.png", "m/a.png", "m/a_mask.png")
    with pytest.raises(harness.InputError, match="more than one mask"):
        pairs(path="i", masks="m")


def test_many_missing_masks_are_counted():
    touch(*(f"i/{n}.png" for n in range(25)), "m/other.png")
    with pytest.raises(harness.InputError, match="15 more images") as error:
        pairs(path="i", masks="m")
    assert len(error.value.problems) == 11


def test_noisy_shots_follow_the_format_where_names_tie():
    touch("c/a.png", "c/a.jpg", "c/b.png", "n/a.png", "n/a.jpg", "n/b_noisy.tif")
    assert pairs("noisy", path="c", noisy="n") == {"a.jpg": "n/a.jpg", "a.png": "n/a.png", "b.png": "n/b_noisy.tif"}


@pytest.mark.parametrize(("groups", "expected"), [("subfolder", ["x", "x", "y"]), (r"(p\d+)_", ["p1", "p2", "p1"])])
def test_groups(groups, expected):
    touch("i/x/p1_a.png", "i/x/p2_a.png", "i/y/p1_b.png")
    assert [sample.group for sample in folder(path="i", groups=groups).samples()] == expected


@pytest.mark.parametrize(("groups", "message"), [("subfolder", "finds no group"), ("(", "regular expression")])
def test_bad_groups(groups, message):
    touch("i/a.png")
    with pytest.raises(harness.InputError, match=message):
        folder(path="i", groups=groups).samples()


def test_names_tell_splits_apart():
    assert [folder(path=p).name for p in ("photos", "train/images", "test/images")] == [
        "photos",
        "train-images",
        "test-images",
    ]
    assert folder(path="train/images", label="scans").name == "scans"
