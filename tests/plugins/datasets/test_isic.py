import dataclasses
import hashlib
import io
import shutil
import zipfile
from pathlib import Path

import pytest
import torch
from harness_plugins.datasets import isic_archives
from PIL import Image

import harness

OFFICIAL = {"isic2017": isic_archives.ISIC2017, "isic2018": isic_archives.ISIC2018}


def encoded(value, kind):
    content = io.BytesIO()
    image = Image.new("L", (12, 8))
    image.paste(value, (0, 0, 6, 8))
    image.save(content, kind)
    return content.getvalue()


def write_archive(path, numbers):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{path.stem}/LICENSE.txt", "CC0")
        for number in numbers:
            stem = f"{path.stem}/ISIC_{number:07}"
            if "GroundTruth" in path.name:
                archive.writestr(f"{stem}_segmentation.png", encoded(255, "PNG"))
            else:
                archive.writestr(f"{stem}.jpg", encoded(100, "JPEG"))
                archive.writestr(f"{stem}_superpixels.png", encoded(7, "PNG"))


@pytest.fixture
def requests(loopback, monkeypatch):
    """Serves small archives in the official layout on loopback. Gives the paths that were asked for."""

    def stand_in(file, numbers):
        place = file.url.removeprefix(isic_archives.ADDRESS)
        write_archive(Path(f"served{place}"), numbers)
        algorithm = file.hash.partition(":")[0]
        digest = hashlib.new(algorithm, Path(f"served{place}").read_bytes()).hexdigest()
        url = loopback.url + place
        return dataclasses.replace(file, url=url, hash=f"{algorithm}:{digest}")

    for table in OFFICIAL.values():
        for first, (split, real) in zip((0, 10, 20), list(table.items()), strict=True):
            files = [stand_in(file, [first, first + 1]) for file in (real.photos, real.masks)]
            monkeypatch.setitem(table, split, isic_archives.Archives(2, *files))
    return loopback.requests


def dataset(name="isic2018", folder=None, confirm=None, **options):
    return harness.build("dataset", name, files=harness.DataFiles(folder, confirm), **options)


@pytest.mark.parametrize("name", OFFICIAL)
@pytest.mark.parametrize(("split", "first"), [("train", 0), ("val", 10), ("test", 20)])
def test_official_archives_are_downloaded_once_and_paired(requests, name, split, first):
    samples = dataset(name, split=split, confirm=lambda question: True).samples()
    assert [(sample.name, sample.mask.name) for sample in samples] == [
        (f"ISIC_{number:07}.jpg", f"ISIC_{number:07}_segmentation.png") for number in (first, first + 1)
    ]
    task = harness.build("task", "segmentation", cache=Path("cache"), size=8)
    assert task.case(samples[0], torch.Generator()).target.sum() == 48

    again = dataset(name, split=split)
    assert (again.samples(), again.name, again.note) == (samples, f"{name}-{split}", "")
    assert len(requests) == 2


def test_gigabytes_need_a_yes(requests):
    with pytest.raises(harness.Unavailable, match=r"10\.4 GB.*harness data download isic2018"):
        dataset(split="train").samples()
    assert requests == []


def test_without_a_split_there_are_downloads_but_no_samples():
    assert len(dataset().downloads) == 6
    assert dataset().downloads[0].url.endswith("/challenges/2018/ISIC2018_Task1-2_Training_Input.zip")
    with pytest.raises(harness.InputError, match="needs a split"):
        dataset().samples()


@pytest.mark.parametrize("where", [{"path": "served/2018"}, {"folder": "served/2018"}])
def test_a_users_archives_are_used_and_left_alone(requests, where):
    before = sorted(Path("served").rglob("*"))
    assert len(dataset(split="train", **where).samples()) == 2
    assert (requests, sorted(Path("served").rglob("*"))) == ([], before)


def test_a_damaged_archive_is_refused(requests):
    write_archive(Path("served/2018/ISIC2018_Task1-2_Training_Input.zip"), [0])
    with pytest.raises(harness.InputError, match="hash differs"):
        dataset(split="train", path="served/2018").samples()


def test_a_partial_copy_does_not_pass_for_the_published_split():
    for name in ("ISIC-2017_Test_v2_Data", "ISIC-2017_Test_v2_Part1_GroundTruth"):
        write_archive(Path(f"{name}.zip"), range(3))
        shutil.unpack_archive(f"{name}.zip", "mine")
    mine = dataset("isic2017", split="test", path="mine")
    assert (len(mine.samples()), mine.name) == (3, "isic2017-test-altered")
    assert "has 3 images, and the published split has 600" in mine.note
    with pytest.raises(harness.InputError, match="should hold ISIC-2017_Training_Data and"):
        dataset("isic2017", split="train", path="mine").samples()


def test_the_resized_copy_says_where_to_put_it():
    with pytest.raises(harness.Unavailable, match="has no download"):
        dataset("isic2017_256", split="val").samples()


@pytest.mark.real_data
@pytest.mark.parametrize(("split", "count"), [("train", 2000), ("val", 150), ("test", 600)])
def test_the_resized_copy_carries_its_caveat(real_data, split, count):
    copy = dataset("isic2017_256", real_data, split=split)
    assert (len(copy.samples()), copy.name) == (count, f"isic2017_256-{split}")
    assert "thresholded again from JPEG" in copy.note
