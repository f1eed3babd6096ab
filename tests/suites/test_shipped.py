"""The results and weights that come with the package."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data

import harness
from harness.registry.overlay import parse_override
from harness.results.folder import shipped_results
from harness.suite.files import find_suite, read_toml
from harness.suite.loading import load_suite

REGISTRY = harness.Registry()
WEIGHTS = {plugin.name: plugin.target for plugin in REGISTRY.plugins("weights") if isinstance(plugin.target, Path)}
RECIPES = {
    "frame_gain_25": ("frames_training", "full", "frame_gain"),
    "frame_gain_blind": ("frames_training", "blind", "frame_gain"),
    "stable_frame_25": ("frames_training", "full", "stable_frame"),
    "m6_25": ("m6_training", "full", "m6"),
}
SCORED_IN = dict.fromkeys(RECIPES, "frames") | {"m6_25": "bsd68_sigma25"}


def loaded(name, budget, *overrides):
    return load_suite(path := find_suite(name), read_toml(path), REGISTRY, budget, list(map(parse_override, overrides)))


def as_json(value):
    return json.loads(json.dumps(value))


def psnr(a, b):
    return 10 * np.log10(255**2 / np.mean((a.astype(float) - b) ** 2))


@pytest.mark.parametrize("name", WEIGHTS)
def test_weights_are_small_and_come_from_the_suite_that_retrains_them(name):
    suite, budget, label = RECIPES[name]
    about, (setting,) = json.loads((WEIGHTS[name] / "model.json").read_text()), loaded(suite, budget).settings
    model = setting.models[label]
    assert [about["model"], about["task"]] == as_json([model.spec.table, setting.task.table])
    assert about["train"] == as_json(vars(model.recipe.train))
    assert (about["trained_on"], len(about["seen"])) == ("bsd400", 400)
    assert (WEIGHTS[name] / "weights.safetensors").stat().st_size < 4e6


@pytest.mark.parametrize(
    ("name", "sigma", "known"),
    [
        ("frame_gain_25", 25, [29.59, 27.79]),
        ("stable_frame_25", 25, [28.81, 27.13]),
        ("m6_25", 25, [28.44, 27.07]),
        ("frame_gain_blind", 10, [34.08, 32.22]),
        ("frame_gain_blind", 45, [25.73, 24.87]),
    ],
)
def test_predict_cleans_grey_and_colour_photos_with_no_download(command, name, sigma, known):
    """The known scores guard the models' revisions."""
    photos = {
        "grey.png": skimage.data.camera()[60:157, 180:291],
        "colour.png": skimage.data.astronaut()[40:120, 170:270],
    }
    for file, clean in photos.items():
        cv2.imwrite(
            file, (clean + np.random.default_rng(0).normal(0, sigma, clean.shape)).round().clip(0, 255).astype("uint8")
        )
    assert command("predict", name, *photos, "--out", "out").status == 0
    cleaned = {file: cv2.imread(f"out/{file}", cv2.IMREAD_UNCHANGED) for file in photos}
    assert [psnr(cleaned[file], clean) for file, clean in photos.items()] == pytest.approx(known, abs=0.01)


@pytest.mark.usefixtures("without_figures")
def test_at_another_noise_level_each_row_says_what_it_was_trained_for(run_tiny):
    models = [f"models.{name}.weights={name}" for name in ("frame_gain_25", "frame_gain_blind")]
    fixed, blind = run_tiny("task.sigma=15", *models, only=["frame_gain_25", "frame_gain_blind"]).note.values
    assert "trained for sigma = 25" in fixed
    assert "trained for train_sigma = [5" in blind


@pytest.mark.real_data
@pytest.mark.usefixtures("without_figures")
@pytest.mark.parametrize("name", WEIGHTS)
def test_the_weights_give_the_shipped_scores(name):
    overrides = ["data.limit.test=2", 'metrics=["psnr"]', "profile_size=[16, 16]"]
    suite = SCORED_IN[name]
    psnr = harness.run(suite, budget="quick", only=[name], overrides=overrides, quiet=True).psnr.sel(model=name)
    shipped = harness.load_results(f"shipped:{suite}-quick").psnr.sel(model=name, image=psnr.image)
    np.testing.assert_allclose(psnr, shipped, atol=1e-3)


@pytest.mark.parametrize("name", shipped_results())
def test_a_cube_is_the_run_that_its_name_gives_and_holds_no_path(name):
    cube = harness.load_results(f"shipped:{name}")
    suite, budget, *seeds = name.split("-")
    overrides = [f"seeds=[{','.join(part.split('_')[1:])}]" for part in seeds]
    assert json.loads(cube.attrs["suite"]) == as_json(loaded(suite, budget, *overrides).table)
    assert set(cube.status.values.flat) <= {"done", "left out"}
    assert not any('"/' in str(value) for value in cube.attrs.values())


def test_the_commands_know_the_shipped_results(command):
    assert "shipped:ablation-quick" in command("list", "results").out
    assert "frame_gain_25: frame_gain for denoising" in command("list", "weights").out
    misspelt = command("report", "shipped:ablation-quik")
    assert misspelt.status == 2
    assert "ablation-quick" in misspelt.err


def test_unusable_weights_of_a_plugin_do_not_stop_the_list(command):
    hook = "@harness.hookimpl\ndef harness_weights():\n    return {'lost': pathlib.Path('nowhere')}\n"
    Path("mine.py").write_text(f"import pathlib, harness\n{hook}")
    listed = command("list", "weights", "--plugin", "mine.py")
    assert listed.status == 0
    assert "cannot be used" in listed.out
    assert "stable_frame_25: stable_frame" in listed.out
