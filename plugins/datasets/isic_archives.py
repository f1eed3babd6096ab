"""The official archives of the ISIC lesion segmentation challenges, and their unpacking."""

import re
import shutil
import zipfile
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from filelock import FileLock

import harness

Split = Literal["train", "val", "test"]

ADDRESS = "https://isic-archive.s3.amazonaws.com/challenges"
PHOTO = re.compile(r"ISIC_\d+\.jpg")
MASK = re.compile(r"ISIC_\d+_segmentation\.png")


class Archives(NamedTuple):
    """One split of one challenge."""

    images: int
    photos: harness.RemoteFile
    masks: harness.RemoteFile


def _zip(year: int, name: str, megabytes: int, digest: str) -> harness.RemoteFile:
    algorithm = "md5" if year == 2017 else "sha256"
    return harness.RemoteFile(
        f"isic{year}/{name}.zip", f"{ADDRESS}/{year}/{name}.zip", f"{algorithm}:{digest}", megabytes * 10**6
    )


ISIC2017: dict[Split, Archives] = {
    "train": Archives(
        2000,
        _zip(2017, "ISIC-2017_Training_Data", 5800, "a14a7e622c67a358797ae59abb8a0b0c"),
        _zip(2017, "ISIC-2017_Training_Part1_GroundTruth", 9, "77fdbeb6fbec4139937224416b250f4c"),
    ),
    "val": Archives(
        150,
        _zip(2017, "ISIC-2017_Validation_Data", 880, "8d6419d942112f709894c0d82f6c9038"),
        _zip(2017, "ISIC-2017_Validation_Part1_GroundTruth", 1, "64d3e68fa2deeb8a5e89aa8dec2efd44"),
    ),
    "test": Archives(
        600,
        _zip(2017, "ISIC-2017_Test_v2_Data", 5400, "5f6a0b5e1f2972bd1f5ea02680489f09"),
        _zip(2017, "ISIC-2017_Test_v2_Part1_GroundTruth", 18, "b1742de6bd257faca3b2b21a4aa3b781"),
    ),
}

ISIC2018: dict[Split, Archives] = {
    "train": Archives(
        2594,
        _zip(
            2018,
            "ISIC2018_Task1-2_Training_Input",
            10400,
            "80f98572347a2d7a376227fa9eb2e4f7459d317cb619865b8b9910c81446675f",
        ),
        _zip(
            2018,
            "ISIC2018_Task1_Training_GroundTruth",
            26,
            "99f8b2bb3c4d6af483362010715f7e7d5d122d9f6c02cac0e0d15bef77c7604c",
        ),
    ),
    "val": Archives(
        100,
        _zip(
            2018,
            "ISIC2018_Task1-2_Validation_Input",
            240,
            "0ea920fcfe512d12a6e620b50b50233c059f67b10146e1479c82be58ff15a797",
        ),
        _zip(
            2018,
            "ISIC2018_Task1_Validation_GroundTruth",
            1,
            "f6911e9c0a64e6d687dd3ca466ca927dd5e82145cb2163b7a1e5b37d7a716285",
        ),
    ),
    "test": Archives(
        1000,
        _zip(
            2018,
            "ISIC2018_Task1-2_Test_Input",
            2200,
            "e59ae1f69f4ed16f09db2cb1d76c2a828487b63d28f6ab85997f5616869b127d",
        ),
        _zip(
            2018,
            "ISIC2018_Task1_Test_GroundTruth",
            9,
            "2e8f6edce454a5bdee52485e39f92bd6eddf357e81f39018d05512175238ef82",
        ),
    ),
}


def unpack(archive: Path, folder: Path) -> Path:
    """Puts the archive's photos and masks into `folder`, which appears only once it is complete."""
    partial = folder.with_name(f".partial-{folder.name}")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock")), zipfile.ZipFile(archive) as content:
            if not folder.exists():
                partial.mkdir(exist_ok=True)
                for member in content.namelist():
                    name = PurePosixPath(member).name
                    if PHOTO.fullmatch(name) or MASK.fullmatch(name):
                        with content.open(member) as source, (partial / name).open("wb") as target:
                            shutil.copyfileobj(source, target)
                partial.rename(folder)
    except OSError as error:
        raise harness.InputError(
            f"{archive} could not be unpacked into {folder} ({error.strerror}). HARNESS_CACHE moves the cache."
        ) from None
    return folder
