"""Runs the examples in the docs, with short trainings in place of long ones."""

import importlib
import re
import shlex
from pathlib import Path

import cv2
import pandas as pd
import pytest

import harness

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHORT = ["--set", "train={steps=2, batch=2, crop=24, validations=1}", "--set", "profile_size=[16, 16]"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.S | re.M)


def commands(page):
    return [shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings], anchor


def test_the_measured_tables_are_those_of_the_shipped_cubes(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    generate = importlib.import_module("generate")
    texts = {page.name: page.read_text("utf-8") for page in PAGES}
    assert {name for text in texts.values() for name in re.findall(r"<!-- /(\w+) -->", text)} == set(generate.TABLES)
    stale = [name for name, text in texts.items() if generate.regenerated(text) != text]
    assert stale == [], "run python docs/generate.py"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text("utf-8")] == []


def test_the_shipped_denoisers(command, write_photos):
    write_photos("photos", 2)
    assert [command(*arguments[1:]).status for arguments in commands("frames.md")] == [0, 0]
    assert {"cleaned/1.png", "gains/gains.png"} <= {path.as_posix() for path in Path().glob("*/*.png")}


def test_the_shipped_m6(command, write_photos):
    write_photos("photos", 2)
    assert [command(*arguments[1:]).status for arguments in commands("m6.md")] == [0]
    assert len(list(Path("cleaned").iterdir())) == 2


@pytest.mark.real_data
def test_merging_with_the_shipped_results(command):
    run, report = (arguments[1:] for arguments in commands("results.md"))
    small = ["--set", "models.mine.encoder={J=1, L=2, order=1}", "--set", "models.mine.width=1", "--set", "seeds=[1]"]
    assert (command(*run, *SHORT, *small).status, command(*report).status) == (0, 0)
    rows = pd.read_csv("results/merged/table.csv").set_index("model")
    assert (rows.baseline["mine"], rows.group["m6"], rows.group["mine"]) == ("m6", "trained", "trained differently")
    assert rows.seeds["m6"] == 3


def test_the_ratio_example():
    names = {}
    exec(blocks("reports.md", "python")[0], names)
    phase, amplitude = (names["penalty"].sel(model=f"tested_{part}").mean().item() for part in ("phase", "amplitude"))
    assert names["value"] == pytest.approx(phase / amplitude)
    assert names["low"] < names["value"] < names["high"]


def test_the_encoder_tutorial(command, install):
    Path("blur.py").write_text(*blocks("own-encoder.md", "python"))
    for program, *arguments in commands("own-encoder.md"):
        if program == "pip":
            install("harness-pyramid-encoder", Path("pyramid/harness_pyramid_encoder.py").read_text())
            continue
        if arguments[0] == "run":
            arguments += ["--budget", "smoke", *SHORT]
        if "bsd68_sigma25" in arguments:
            arguments += [f'--set=data.{role}={{name="photos", split="{role}"}}' for role in ("train", "test")]
        ended = command(*arguments)
        assert ended.status == 0, ended.err
    assert "pyramid" in Path("results/paper/table.tex").read_text("utf-8")


@pytest.mark.usefixtures("without_figures")
def test_the_tutorial_on_own_images(command, write_photos):
    write_photos("photos", 10)
    write_photos("noisy", 10)
    Path("masks").mkdir()
    for path in Path("photos").iterdir():
        cv2.imwrite(f"masks/{path.name}", (cv2.imread(str(path)) > 128).astype("uint8"))
    suite, real, segmentation = blocks("own-data.md", "toml")
    Path("mine.toml").write_text(suite)
    run, predict = (arguments[1:] for arguments in commands("own-data.md"))
    assert (command(*run, *SHORT).status, command(*predict).status) == (0, 0)
    assert len(list(Path("cleaned").iterdir())) == 10
    exec(*blocks("own-data.md", "python"), {})
    for lines in (real, segmentation):
        ended = command(*run, *SHORT, *(f"--set={line}" for line in lines.splitlines()))
        assert ended.status == 0, ended.err + ended.out


@pytest.mark.usefixtures("without_figures")
def test_the_suite_reference():
    Path("example.toml").write_text(*blocks("suites.md", "toml"), "utf-8")
    assert (harness.run("example.toml", budget="smoke", quiet=True).status == "done").all()


@pytest.mark.usefixtures("without_figures")
def test_the_python_calls_and_the_store_commands(command):
    from harness.execution.slurm import read_cluster

    exec(*blocks("commands.md", "python"), {})
    assert [command(*arguments[1:]).status for arguments in commands("long-studies.md")] == [0] * 4
    assert len(list(Path("elsewhere/trainings").iterdir())) == 1
    Path("cluster.toml").write_text(*blocks("long-studies.md", "toml"))
    assert read_cluster(Path("cluster.toml")).device.type == "cuda"
