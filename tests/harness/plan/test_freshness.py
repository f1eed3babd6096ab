"""After any edit to what a user's plugin runs or reads, a run gives what an empty store would give."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import harness

pytestmark = pytest.mark.usefixtures("without_figures")

PLUGIN = """
import importlib, json, sys
from pathlib import Path
import numpy, torch, harness
from safetensors.torch import load_file

HERE = Path(__file__).parent
{top}

class Blur(torch.nn.Module):
    def __init__(self, files: list[Path] = [], folder: Path | None = None, word: str = "") -> None:
        super().__init__()
        self.offset = torch.nn.Parameter(torch.zeros(()), requires_grad={trained})
        self.files, self.folder, self.word = files, folder, word
        {built}

    def forward(self, x):
        with (HERE / "calls.log").open("a") as log:
            log.write(".")
        {called}
        size = int({size})
        return torch.nn.functional.avg_pool2d(x, size, 1, size // 2, count_include_pad=False) + self.offset

@harness.hookimpl
def harness_models():
    return {{"blur": Blur}}
"""


def python(name):
    return lambda size: Path(name).write_text(f"SIZE = {size}")


def text(name):
    return lambda size: Path(name).write_text(str(size))


WAYS = {
    "a module beside it": (python("mine/sizes.py"), {"top": "import sizes", "size": "sizes.SIZE"}),
    "a module that a module imports": (
        python("mine/deep/inner.py"),
        {"top": "from deep.outer import SIZE", "size": "SIZE"},
    ),
    "a module elsewhere": (
        python("far/sizes.py"),
        {"top": "sys.path.append('far'); import sizes", "size": "sizes.SIZE"},
    ),
    "an import in forward": (python("mine/sizes.py"), {"called": "import sizes", "size": "sizes.SIZE"}),
    "an import by a computed name": (python("mine/sizes.py"), {"size": "importlib.import_module('si' + 'zes').SIZE"}),
    "a list of paths": (
        text("far/size.txt"),
        {"size": "self.files[0].read_text()", "option": "files=['far/size.txt']"},
    ),
    "a folder": (text("far/size.txt"), {"size": "(self.folder / 'size.txt').read_text()", "option": "folder='far'"}),
    "a path as text": (text("far/size.txt"), {"size": "open(self.word).read()", "option": "word='far/size.txt'"}),
    "a file read on import": (text("mine/size.json"), {"top": "S = json.load(open(HERE / 'size.json'))", "size": "S"}),
    "a file read in forward": (lambda size: np.save("mine/size.npy", size), {"size": "numpy.load(HERE / 'size.npy')"}),
    "a file read natively": (
        lambda size: save_file({"size": torch.tensor(size)}, "mine/size_1.safetensors"),
        {"built": "self.size = load_file(HERE / f'size_{1}.safetensors')['size'].clone()", "size": "self.size"},
    ),
}


@pytest.fixture
def blur(run_tiny):
    """Writes the plugin, and returns a function that runs it."""
    for folder in ("mine/deep", "far"):
        Path(folder).mkdir(parents=True)
    Path("mine/deep/outer.py").write_text("from .inner import SIZE")

    def write(option="", trained=False, **parts):
        Path("mine/plug.py").write_text(
            PLUGIN.format(**{"top": "", "built": "", "called": ""} | parts, trained=trained)
        )

        def run(**options):
            cube = run_tiny(f"models.blur={{{option}}}", only=["blur"], plugins=["mine/plug.py"], **options)
            assert cube.status.item() == "done"
            return cube

        return run

    return write


@pytest.mark.parametrize("trained", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_an_edit_behind_a_plugin_is_noticed(blur, way, trained):
    set_size, parts = WAYS[way]
    set_size(3)
    run = blur(trained=trained, **parts)
    before = run()
    set_size(9)
    after, expected = run(), run(store="empty")
    assert after.psnr.equals(expected.psnr) and not after.psnr.equals(before.psnr)
    assert after.macs.item() == expected.macs.item() > before.macs.item()
    assert after.identity.item() == expected.identity.item() != before.identity.item()


def test_what_a_plugin_writes_or_never_opens_redoes_nothing_and_its_folder_can_move(blur, run_tiny, stored):
    set_size, parts = WAYS["a file read in forward"]
    set_size(3)
    blur(trained=True, **parts)()
    before = stored("trainings"), stored("evaluations")
    Path("mine/notes.txt").write_text("unrelated")
    Path("mine/other.py").write_text("unrelated = 1")
    shutil.move("mine", "moved")
    assert run_tiny("models.blur={}", only=["blur"], plugins=["moved/plug.py"]).status.item() == "done"
    assert (stored("trainings"), stored("evaluations")) == before


def test_status_in_another_process_names_the_file_that_changed(blur):
    set_size, parts = WAYS["a file read in forward"]
    set_size(3)
    blur(**parts)(jobs=2)
    set_size(9)
    command = [sys.executable, "-m", "harness", "status", "suite.toml", "--set=models.blur={}", "--plugin=mine/plug.py"]
    assert "size.npy, which a plugin reads, changed" in subprocess.run(command, capture_output=True, text=True).stdout


def test_an_installed_plugin_and_its_helper_are_loaded_anew_after_an_edit(install, run_tiny):
    parts = {"top": "import pack_sizes", "built": "", "called": "", "size": "pack_sizes.SIZE", "trained": False}
    install("blur-pack", PLUGIN.format(**parts))
    scores = []
    for size, store in ((3, "kept"), (9, "kept"), (9, "empty")):
        python("site/pack_sizes.py")(size)
        scores.append(run_tiny("models.blur={}", only=["blur"], store=store).psnr.mean().item())
    assert scores[0] != scores[1] == scores[2]


def test_paths_in_a_list_are_relative_to_the_suite(blur, tiny_suite):
    text("far/size.txt")(3)
    blur(size="self.files[0].read_text()")
    tiny_suite.write_text(tiny_suite.read_text() + "[models.blur]\nfiles = ['far/size.txt']")
    os.chdir("train")
    assert (
        harness.run("../suite.toml", "../out", only=["blur"], plugins=["../mine/plug.py"], quiet=True).status == "done"
    )


def test_two_plugins_cannot_share_a_module_by_mistake():
    for folder in ("one", "two"):
        Path(folder).mkdir()
        python(f"{folder}/sizes.py")(3)
        source = PLUGIN.format(top="import sizes", built="", called="", size=3, trained=False)
        Path(folder, "plug.py").write_text(source.replace('"blur"', f'"{folder}"'))
    with pytest.raises(harness.InputError, match=r"import sizes. gives .*one.*Rename"):
        harness.Registry(["one/plug.py", "two/plug.py"])
