import hashlib
import os
from pathlib import Path

import pytest

import harness

HASH = "sha256:" + hashlib.sha256(b"content").hexdigest()


@pytest.fixture
def remote(loopback):
    (loopback.folder / "a.bin").write_bytes(b"content")
    return harness.RemoteFile("set/a.bin", f"{loopback.url}/a.bin", HASH)


def test_a_file_is_downloaded_once_into_the_cache(loopback, remote):
    Path("data").mkdir()
    for _ in range(2):
        (path,) = harness.DataFiles("data").fetch("set", [remote])
    assert (path, path.read_bytes()) == (Path(os.environ["HARNESS_CACHE"], "set/a.bin"), b"content")
    assert loopback.requests == ["/a.bin"]
    assert not any(Path("data").iterdir())


def test_the_data_folder_comes_first_and_is_checked(loopback, remote):
    Path("data/set").mkdir(parents=True)
    Path("data/set/a.bin").write_bytes(b"content")
    assert harness.DataFiles("data").fetch("set", [remote]) == [Path("data/set/a.bin").resolve()]
    Path("data/set/a.bin").write_bytes(b"changed")
    with pytest.raises(harness.InputError, match="the hash differs"):
        harness.DataFiles("data").fetch("set", [remote])
    assert loopback.requests == []


def test_a_wrong_download_is_not_kept(loopback, remote):
    (loopback.folder / "a.bin").write_bytes(b"changed")
    with pytest.raises(harness.Unavailable, match="wrong hash"):
        harness.DataFiles().fetch("set", [remote])
    assert harness.DataFiles().existing("set/a.bin") is None


def test_a_failed_download_says_which_files_to_put_where(loopback, remote):
    (loopback.folder / "a.bin").unlink()
    with pytest.raises(harness.Unavailable) as raised:
        harness.DataFiles().fetch("set", [remote])
    assert f"Put set/a.bin under {os.environ['HARNESS_CACHE']}" in str(raised.value)
    assert remote.url in str(raised.value)


def test_gigabytes_need_a_yes(loopback, remote):
    large = harness.RemoteFile(remote.path, remote.url, HASH, size=2_500_000_000)
    with pytest.raises(harness.Unavailable, match=r"2\.5 GB.*harness data download set"):
        harness.DataFiles().fetch("set", [large])
    assert loopback.requests == []
    assert harness.DataFiles(confirm=lambda question: True).fetch("set", [large])[0].read_bytes() == b"content"


def test_the_data_command_lists_downloads_and_verifies(loopback, remote, install, command):
    weights = f"harness.Weights('dncnn', harness.{remote!r}, {{'name': 'denoising'}}, 'x')"
    install("pack", f"import harness\n@harness.hookimpl\ndef harness_weights():\n    return {{'mine': {weights}}}")
    assert "0 of 68 files here" in command("data").out
    assert command("data", "verify", "mine").status == 2
    assert command("data", "download", "mine").status == 0
    assert command("data", "verify").out == "mine: 1 of 1 files have a published hash, and match it\n"
    assert "Did you mean 'bsd68'" in command("data", "download", "bsd86").err
