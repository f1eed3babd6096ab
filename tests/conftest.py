import functools
import http.server
import os
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import harness.commands

# After harness, which sets the limits that OpenCV reads when it loads.
import cv2  # isort: skip

REAL_DATA = os.environ.get("HARNESS_DATA")


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not REAL_DATA:
        pytest.skip("HARNESS_DATA is not set")
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("no GPU")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Only a test that is marked `cuda` sees a GPU, since the others pin values of the CPU."""
    with pytest.MonkeyPatch.context() as patch:
        if torch.cuda.is_available() and not item.get_closest_marker("cuda"):
            torch.cuda.init()  # Or this process would be left without it for good.
            patch.setenv("CUDA_VISIBLE_DEVICES", "")
            patch.setattr(torch.cuda, "is_available", lambda: False)
            patch.setattr(torch.cuda, "device_count", lambda: 0)
        return (yield)


@pytest.fixture(autouse=True)
def isolated(request, tmp_path, tmp_path_factory, monkeypatch):
    """Each test works in its own folder and cache, offline, and sees real data only if it is marked so."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("HARNESS_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.delenv("HARNESS_STORE", raising=False)
    if request.node.get_closest_marker("real_data"):
        monkeypatch.setenv("HARNESS_DATA", str(request.config.invocation_params.dir / REAL_DATA))
    else:
        monkeypatch.delenv("HARNESS_DATA", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))  # A loose plugin adds its folder.
    torch.manual_seed(0)


@pytest.fixture
def real_data():
    return Path(os.environ["HARNESS_DATA"])


@pytest.fixture
def write_photos():
    """Fills a folder with smooth random images, which differ from folder to folder."""

    def write(folder, count, size=(24, 32)):
        Path(folder).mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(list(str(folder).encode()))
        for index in range(count):
            coarse = random.integers(0, 256, (4, 4), dtype=np.uint8)
            cv2.imwrite(f"{folder}/{index}.png", cv2.resize(coarse, size[::-1]))

    return write


@pytest.fixture
def write_scans():
    """Fills `FOLDER/images` and `FOLDER/masks`: each mask is given, and its image is that mask under noise."""

    def write(folder, masks):
        random = np.random.default_rng(list(str(folder).encode()))
        for index, mask in enumerate(masks):
            image = 60 * np.asarray(mask, np.uint8) + random.integers(0, 70, np.shape(mask), dtype=np.uint8)
            for kind, pixels in (("images", image), ("masks", np.asarray(mask, np.uint8))):
                Path(folder, kind).mkdir(parents=True, exist_ok=True)
                cv2.imwrite(f"{folder}/{kind}/{index}.png", pixels)
        return f'{{name="folder", path="{folder}/images", masks="{folder}/masks", label="{folder}"}}'

    return write


TINY_SUITE = """
task = { name = "denoising", sigma = 25 }
profile_size = [16, 16]

[data]
train = { name = "folder", path = "train", label = "train" }
test = { name = "folder", path = "test", label = "test" }

[train]
steps = 6
batch = 2
crop = 16
precision = "float32"

[models.net]
name = "dncnn"
depth = 3
width = 4

[models.identity]
"""


@pytest.fixture
def tiny_suite(write_photos):
    """`suite.toml` and its images, in the working folder."""
    write_photos("train", 6)
    write_photos("test", 3)
    Path("suite.toml").write_text(TINY_SUITE)
    return Path("suite.toml")


@pytest.fixture
def run_tiny(tiny_suite):
    def run(*overrides, out="out", **options):
        return harness.run(tiny_suite, out, overrides=overrides, quiet=True, **options)

    return run


@pytest.fixture
def without_figures(monkeypatch):
    """Drawing takes longer than a tiny run, and has tests of its own."""
    monkeypatch.setattr("harness.running.write_report", lambda *arguments: None)
    monkeypatch.setattr("harness.running.print_table", lambda *arguments: None)


@pytest.fixture
def stored():
    """The files of one kind in the store, with the times at which they were written."""
    return lambda kind: {path.name: path.stat().st_mtime_ns for path in Path("results/store", kind).glob("*")}


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `harness …` in this process."""

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["harness", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            harness.commands.main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=ended.value.code, out=out, err=err)

    return run


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a module look like an installed package with an entry point."""
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    modules = []

    def add(package, source, module=None):
        modules.append(module := module or package.replace("-", "_"))
        (site / f"{module}.py").write_text(source)
        (info := site / f"{module}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[harness]\nplugin = {module}\n")
        monkeypatch.syspath_prepend(site)

    yield add
    for module in modules:
        sys.modules.pop(module, None)


@pytest.fixture
def loopback(tmp_path, monkeypatch):
    """Serves a folder on loopback, and allows downloads."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            served.requests.append(self.path)

    (folder := tmp_path / "served").mkdir()
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
    served = SimpleNamespace(folder=folder, url=f"http://127.0.0.1:{server.server_port}", requests=[])
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.delenv("HARNESS_OFFLINE")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield served
    server.shutdown()
    server.server_close()
